"""Conformance checks for plugins. The built-in ones pass them too."""
