"""The standard library's Zstandard module, or its backport before Python 3.14. The store and the HTTP client use it."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["zstd"]
