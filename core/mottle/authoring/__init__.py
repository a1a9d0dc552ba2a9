"""Tools for those who write plugins: a package to start from, and a picture of a prior."""
