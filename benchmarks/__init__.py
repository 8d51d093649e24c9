"""Timings of every feature through each interface. Run `python -m benchmarks [AREA ...]`."""
