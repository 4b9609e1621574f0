"""Unpack compressed bodies, never past a limit."""

import sys
from collections.abc import Callable
from typing import Any

import brotli
from isal import isal_zlib

from squicrawl.extract.markup import Unreadable
from squicrawl.model.reasons import Reason

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["GZIP_MAGIC", "unpack", "zstd"]

GZIP_MAGIC = b"\x1f\x8b"
_GZIP, _ZLIB, _RAW_DEFLATE = 31, 15, -15  # zlib's `wbits`
_PIECE_SIZE = 64 * 1024
_MOST_MEMBERS = 20_000
_ERRORS: Any = (isal_zlib.error, brotli.error, zstd.ZstdError)


def unpack(body: bytes, coding: str, limit: int) -> bytes:
    """At most `limit` + 1 bytes, so that the caller can tell a body that goes on. A cut body gives what it has."""
    try:
        if coding in ("gzip", "x-gzip") and body.startswith(GZIP_MAGIC):
            return _unpack_members(body, lambda: isal_zlib.decompressobj(_GZIP), limit)
        if coding == "zstd":
            return _unpack_members(body, zstd.ZstdDecompressor, limit)
        if coding == "deflate":
            has_header = int.from_bytes(body[:2]) % 31 == 0 and body[:1].hex().endswith("8")
            return isal_zlib.decompressobj(_ZLIB if has_header else _RAW_DEFLATE).decompress(body, limit + 1)
        if coding == "br":
            return bytes(brotli.Decompressor().process(body, output_buffer_limit=limit + 1)[: limit + 1])
    except _ERRORS as error:
        raise Unreadable(Reason.BAD_COMPRESSION) from error
    return body


def _unpack_members(body: bytes, new_decompressor: Callable[[], Any], limit: int) -> bytes:
    """Several gzip members or zstd frames are one body; anything else after them is ignored, as by browsers.

    The body is fed in pieces, since what is left over is copied at the end of each member.
    """
    view, parts, room, at = memoryview(body), [], limit + 1, 0
    for member in range(_MOST_MEMBERS):
        decompressor = new_decompressor()
        try:
            while at < len(body) and room and not decompressor.eof:
                parts.append(decompressor.decompress(view[at : at + _PIECE_SIZE], room))
                at, room = min(at + _PIECE_SIZE, len(body)), room - len(parts[-1])
        except _ERRORS:
            if not member:
                raise
            break
        at -= len(decompressor.unused_data)
        if at >= len(body) or not room:
            break
    return b"".join(parts)
