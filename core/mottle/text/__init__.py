"""Topics and semantic search for text."""
