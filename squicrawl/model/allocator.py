"""Make glibc give back the memory of large pages, and keep that of ordinary ones for the next."""

import ctypes
from contextlib import suppress

# The numbers of mallopt's options.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8

_LARGEST_KEPT = 8 << 20  # bytes; the parser takes up to four for each byte of a page, and fresh memory is slow


def tune_allocator(largest_kept: int = _LARGEST_KEPT) -> None:
    """Call it as a process starts. Left alone, glibc keeps blocks as large as any so far, in a heap for each thread."""
    options = {_M_TRIM_THRESHOLD: 16 << 20, _M_MMAP_THRESHOLD: largest_kept, _M_ARENA_MAX: 2}
    with suppress(AttributeError):  # another C library
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
