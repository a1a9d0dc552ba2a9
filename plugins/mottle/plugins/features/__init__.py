"""Extractors: what each patch of an input looks like."""
