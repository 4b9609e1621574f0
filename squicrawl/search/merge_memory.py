"""Keep a merge of the index from filling memory. `follower` runs this beside its writer.

tantivy maps the segments that it merges, and reads each once from start to end. Left alone, all of them would stay
resident until the merge is done, which for a large index is several times the memory of the rest of a crawl.
"""

import ctypes
import sys
import threading
import time
from functools import cache
from pathlib import Path
from typing import NoReturn

import psutil

MAX_MAPPED = 48 << 20  # bytes of resident files, of which the program's own libraries are about 20 MB
_INTERVAL = 0.2
_MADV_PAGEOUT = 21  # Linux 5.4; it loses no data, even if the range has been mapped anew meanwhile


@cache
def limit_mapped_files(folder: Path) -> None:
    """From now on. Only Linux offers the means."""
    if sys.platform == "linux":
        threading.Thread(target=_watch, args=(folder,), daemon=True).start()


def _watch(folder: Path) -> NoReturn:
    process = psutil.Process()
    while True:
        time.sleep(_INTERVAL)
        if process.memory_info().shared > MAX_MAPPED:
            page_out(folder)


def page_out(folder: Path) -> None:
    """Give back what this process has read of the folder's mapped files."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    name = bytes(folder.resolve())
    for mapping in Path("/proc/self/maps").read_bytes().splitlines():
        if name in mapping:
            start, end = (int(address, 16) for address in mapping.split()[0].split(b"-"))
            madvise(start, end - start, _MADV_PAGEOUT)
