"""Find topics in data that has positions, and label all of it."""
