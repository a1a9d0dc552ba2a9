"""Turn users' files into arrays. Every interface reads through these."""
