"""The self-contained page of pictures that comes with each result."""
