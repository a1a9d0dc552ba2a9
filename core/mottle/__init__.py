"""Find the recurring things in photos, video, tissue and text, without training labels."""

__version__ = "0.1.0"
