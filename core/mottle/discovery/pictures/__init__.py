"""Discovery in photos and video."""
