"""Keep a merge of the index from filling memory. `follower` runs this beside its writer.

tantivy maps the segments that it merges, and reads each once from start to end. Left alone, all of them would stay
resident until the merge is done, which for a large index is several times the memory of the rest of a crawl.
"""

import ctypes
import mmap
import sys
import threading
import time
from functools import cache
from pathlib import Path
from typing import NoReturn

MAX_MAPPED = 8 << 20  # bytes of the index that may stay resident; a judgement
_INTERVAL = 0.1
_MADV_PAGEOUT = 21  # Linux 5.4; it loses no data, even if the range has been mapped anew meanwhile


@cache
def limit_mapped_files(folder: Path) -> None:
    """From now on. Only Linux offers the means."""
    if sys.platform == "linux":
        threading.Thread(target=_watch, args=(folder,), daemon=True).start()


def _watch(folder: Path) -> NoReturn:
    libraries = _resident_files()
    while True:
        time.sleep(_INTERVAL)
        if _resident_files() > libraries + MAX_MAPPED:
            page_out(folder)


def _resident_files() -> int:
    """The bytes of mapped files that this process has in memory."""
    _, _, pages, *_ = Path("/proc/self/statm").read_bytes().split()
    return int(pages) * mmap.PAGESIZE


def page_out(folder: Path) -> None:
    """Give back what this process has read of the folder's mapped files."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    name = bytes(folder.resolve())
    for mapping in Path("/proc/self/maps").read_bytes().splitlines():
        if name in mapping:
            start, end = (int(address, 16) for address in mapping.split()[0].split(b"-"))
            madvise(start, end - start, _MADV_PAGEOUT)
