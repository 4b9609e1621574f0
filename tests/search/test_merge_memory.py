"""What a merge has read is given back."""

import mmap
import os

import psutil

from squicrawl.search.merge_memory import page_out

SIZE = 4 << 20


def resident(path):
    return sum(mapping.rss for mapping in psutil.Process().memory_maps() if mapping.path == str(path))


def test_a_mapped_file_leaves_memory_and_keeps_its_content(tmp_path):
    path = tmp_path / "segment"
    content = os.urandom(SIZE)
    path.write_bytes(content)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        os.fsync(file.fileno())
        assert mapped[:] == content
        page_out(tmp_path)
        assert resident(path) < SIZE
        assert mapped[:] == content
