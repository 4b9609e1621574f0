"""How format 2 codes the values in its cells. The other modules of this step use these, never today's."""

import json
import struct
from collections.abc import Sequence
from typing import Any

from squicrawl.model.zstd import zstd

# Format 1 kept the wording of a reason, and format 2 keeps its code.
REASONS = {
    "nofollow": 1,
    "found on a page that does not match": 2,
    "no longer listed": 3,
    "listed by another site's sitemap": 6,
    "too many lists within lists": 7,
    "out of scope": 10,
    "matches deny": 11,
    "does not match allow": 12,
    "too deep": 13,
    "URL too long": 14,
    "not a page": 15,
    "not an http(s) URL": 19,
    "trap: nothing new": 20,
    "trap: endless filters": 21,
    "trap: URL keeps growing": 22,
    "too many redirects": 23,
    "redirect loop": 24,
    "forbidden by robots.txt": 30,
    "private address": 31,
    "blocked": 32,
    "request was not storable": 33,
    "dropped by a middleware": 34,
    "no such host": 40,
    "DNS failure": 41,
    "connection refused": 42,
    "cannot connect": 43,
    "network unreachable": 44,
    "TLS failure": 45,
    "bad certificate": 46,
    "timeout": 47,
    "connection lost": 48,
    "malformed response": 49,
    "robots.txt redirects out of reach": 50,
    "redirect": 60,
    "bad redirect": 61,
    "too large": 62,
    "incomplete body": 63,
    "bad compression": 64,
    "not rendered": 65,
    "malformed XML": 66,
    "malformed JSON": 67,
    "XML entities": 68,
    "not a feed": 69,
    "cut at 50,000 entries": 70,
}
WORDINGS = {code: wording for wording, code in REASONS.items()}
DOWNLOAD_ERROR = 51  # for the name of an exception, which format 1 kept in place of a wording
# `links.kind` and `outlinks.kind`
LINK = 0
REDIRECT = 1


def wording_of(reason: int) -> str:
    """An HTTP status is its own code."""
    if reason == DOWNLOAD_ERROR:
        return "download error"
    return WORDINGS.get(reason, f"HTTP {reason}")


def compact_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def pack_ids(ids: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(ids)}q", *ids)


def unpack_ids(packed: bytes | None) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed) if packed else ()


def main_text(packed: bytes) -> str:
    """From `documents.text`, whose last line holds the rest of the page."""
    return zstd.decompress(packed).decode().rpartition("\n")[0]
