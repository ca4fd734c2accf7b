"""Benchmarks. Each is run with `python -m`, and none is part of the package."""
