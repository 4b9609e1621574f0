"""Values that are stored in one cell."""

import json
import struct
from collections.abc import Sequence

compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def pack_ids(ids: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(ids)}q", *ids)


def unpack_ids(packed: bytes | None) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed) if packed else ()
