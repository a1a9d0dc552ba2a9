"""The `mottle` command."""
