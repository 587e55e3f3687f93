"""Benchmarks. Run each alone, on a quiet machine: `python -m bench.compare`."""
