"""Measurements against peers. Each module runs alone too: `python -m benchmarks.NAME`."""
