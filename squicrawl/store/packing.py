"""How the store packs a list of ids, a page's links or a JSON value into one cell."""

import json
import struct
from collections.abc import Mapping, Sequence

compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def pack_ids(ids: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(ids)}q", *ids)


def unpack_ids(packed: bytes | None) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed) if packed else ()


def pack_links(links: Mapping[int, int]) -> bytes:
    """The ids of some URLs, and then the id of the site of each."""
    return pack_ids([*links, *links.values()])


def unpack_links(packed: bytes | None) -> dict[int, int]:
    ids = unpack_ids(packed)
    middle = len(ids) // 2
    return dict(zip(ids[:middle], ids[middle:], strict=True))
