"""Benchmarks on made-up webs on loopback. `__main__.py` lists them, and docs/performance.md has their figures."""
