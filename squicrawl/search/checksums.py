"""Check the index's files against the checksums that tantivy writes at their ends, but never reads by itself."""

import json
import os
import struct
from contextlib import suppress
from pathlib import Path

from isal.isal_zlib import crc32

_TRAILER = struct.Struct("<II")  # the length of a footer of JSON, which stands before it, and a magic number
_MAX_FOOTER = 1000
_CHUNK = 1 << 20


def verify(folder: Path, names: list[str], only_changed: bool = True) -> dict[str, int]:
    """Raise a ValueError if one of these files is damaged. Returns when each was last changed.

    Those that pass are noted in the folder, so that each is read only once unless it changes.
    """
    notes = folder / "verified.json"
    passed: dict[str, int] = {}
    if only_changed:
        with suppress(OSError, ValueError, TypeError):
            passed = dict(json.loads(notes.read_bytes()))
    changed_at: dict[str, int] = {}
    for name in names:
        with suppress(FileNotFoundError):  # it was merged away meanwhile, or else opening the index will fail
            changed_at[name] = os.stat(f"{folder}/{name}").st_ctime_ns  # noqa: PTH116
            if passed.get(name) != changed_at[name] and not _has_right_checksum(folder / name):
                raise ValueError(f"{name} is damaged")
    if changed_at != passed:
        with suppress(OSError):
            notes.write_text(json.dumps(changed_at))
    return changed_at


def _has_right_checksum(path: Path) -> bool:
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _MAX_FOOTER, 0))
        ending = file.read()
        try:
            footer_length, _ = _TRAILER.unpack(ending[-_TRAILER.size :])
            stated = json.loads(ending[-_TRAILER.size - footer_length : -_TRAILER.size])["crc"]
        except (struct.error, ValueError, KeyError, TypeError):
            return False
        file.seek(0)
        checksum = 0
        unread = size - _TRAILER.size - footer_length
        while unread > 0 and (chunk := file.read(min(unread, _CHUNK))):
            checksum = crc32(chunk, checksum)
            unread -= len(chunk)
    return bool(checksum == stated)
