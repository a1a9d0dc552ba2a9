"""What each kind of plugin receives and must return."""
