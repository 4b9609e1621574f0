"""Unpack compressed bodies, never past a limit."""

import sys
import zlib

import brotli

from squicrawl.extract.markup import Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["GZIP_MAGIC", "unpack", "zstd"]

GZIP_MAGIC = b"\x1f\x8b"


def unpack(body: bytes, coding: str, limit: int) -> bytes:
    """At most `limit` + 1 bytes, so that the caller can tell a body that goes on. A cut body gives what it has."""
    try:
        if coding in ("gzip", "x-gzip"):
            return zlib.decompressobj(31).decompress(body, limit + 1) if body.startswith(GZIP_MAGIC) else body
        if coding == "deflate":
            has_header = int.from_bytes(body[:2]) % 31 == 0 and body[:1] == b"\x78"
            return zlib.decompressobj(15 if has_header else -15).decompress(body, limit + 1)
        if coding == "br":
            return bytes(brotli.Decompressor().process(body, output_buffer_limit=limit + 1)[: limit + 1])
        if coding == "zstd":
            return zstd.ZstdDecompressor().decompress(body, limit + 1)
    except (zlib.error, brotli.error, zstd.ZstdError) as error:
        raise Unreadable("bad compression") from error
    return body
