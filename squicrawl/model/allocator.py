"""Make glibc give back the memory of large pages, and keep that of ordinary ones for the next."""

import ctypes
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_OPTIONS = {_M_TRIM_THRESHOLD: 16 << 20, _M_MMAP_THRESHOLD: 2 << 20, _M_ARENA_MAX: 2}


def tune_allocator() -> None:
    """Left alone, it raises these to suit the largest block yet, and keeps a heap for each thread."""
    with suppress(AttributeError):  # another C library
        for option, value in _OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
