"""Benchmarks. `scripts/bench` runs them all; README.md here has the methods and the figures."""
