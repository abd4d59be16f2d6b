"""Replies' bodies within a cap. httpx would decompress without one, so they are read as they were sent."""

import zlib
from collections.abc import AsyncIterator, Mapping


async def read_up_to(limit: int, pieces: AsyncIterator[bytes], body: bytearray) -> None:
    """Add to *body* until it has *limit* bytes or more, or ends. What came stays there after a failure."""
    while len(body) < limit and (piece := await anext(pieces, None)) is not None:
        body += piece


def is_compressed(headers: Mapping[str, str]) -> bool:
    return headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")


def decompress(raw: bytes | bytearray, limit: int) -> tuple[bytes, bool]:
    """At most *limit* bytes, and whether that is all of it. Raises ``zlib.error``."""
    try:
        return _inflate(raw, limit, zlib.MAX_WBITS | 32)  # gzip or zlib
    except zlib.error:
        return _inflate(raw, limit, -zlib.MAX_WBITS)  # Some servers send "deflate" with no header.


def _inflate(raw: bytes | bytearray, limit: int, framing: int) -> tuple[bytes, bool]:
    inflater = zlib.decompressobj(framing)
    return inflater.decompress(raw, limit), inflater.eof
