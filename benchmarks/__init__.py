"""Benchmarks on a simulated web on loopback. docs/performance.md has the figures and the method."""
