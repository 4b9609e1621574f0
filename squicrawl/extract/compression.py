"""Decompress the body of a response, never past a limit. The HTTP client calls it."""

from collections.abc import Callable
from typing import Any

import brotli
from isal import isal_zlib

from squicrawl.extract.markup import Unreadable
from squicrawl.model.reasons import Reason
from squicrawl.model.zstd import zstd

GZIP_MAGIC = b"\x1f\x8b"
# The values of zlib's `wbits` for each format.
_GZIP = 31
_ZLIB = 15
_RAW_DEFLATE = -15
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
            decompressor = isal_zlib.decompressobj(_ZLIB if _has_zlib_header(body) else _RAW_DEFLATE)
            return decompressor.decompress(body, limit + 1)
        if coding == "br":
            return bytes(brotli.Decompressor().process(body, output_buffer_limit=limit + 1)[: limit + 1])
    except _ERRORS as error:
        raise Unreadable(Reason.BAD_COMPRESSION) from error
    return body


def _has_zlib_header(body: bytes) -> bool:
    """Some servers leave it out. By RFC 1950 its first byte names method 8, and its two are a multiple of 31."""
    return bool(body) and body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0


def _unpack_members(body: bytes, new_decompressor: Callable[[], Any], limit: int) -> bytes:
    """Several gzip members or zstd frames are one body; anything else after them is ignored, as by browsers.

    The body is fed in pieces, since what is left over is copied at the end of each member.
    """
    view = memoryview(body)
    parts = []
    room = limit + 1
    at = 0
    for member in range(_MOST_MEMBERS):
        decompressor = new_decompressor()
        try:
            while at < len(body) and room and not decompressor.eof:
                parts.append(decompressor.decompress(view[at : at + _PIECE_SIZE], room))
                at = min(at + _PIECE_SIZE, len(body))
                room -= len(parts[-1])
        except _ERRORS:
            if not member:
                raise
            break
        at -= len(decompressor.unused_data)
        if at >= len(body) or not room:
            break
    return b"".join(parts)
