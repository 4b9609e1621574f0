"""Check a file of the index against the checksum that tantivy writes at its end, but never reads by itself."""

import json
import struct
from pathlib import Path

from isal.isal_zlib import crc32

_TRAILER = struct.Struct("<II")  # the length of a footer of JSON, which stands before it, and a magic number
_MAX_FOOTER = 1000
_CHUNK = 1 << 20


def has_right_checksum(path: Path) -> bool:
    with path.open("rb") as file:
        size = file.seek(0, 2)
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
