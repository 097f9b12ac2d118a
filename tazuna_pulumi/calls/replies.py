"""Limits the size of HTTP replies, which urllib3 would read and unpack without an end."""

import http.client
import io
import zlib

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from .size_limit import read_within

MAX_REPLY_BYTES = 16 * 1024 * 1024
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class _LimitedResponse(http.client.HTTPResponse):
    """Reads and unpacks its body at once, and then looks like a reply that was sent that way.

    urllib3 reads a body in several places, as when it drains one before a retry. All end here.
    """

    def begin(self) -> None:
        super().begin()
        what = "the server's reply"
        body = read_within(self.read, MAX_REPLY_BYTES, what)
        if self.length:
            raise http.client.IncompleteRead(b"", self.length)
        if self.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
            body = read_within(io.BytesIO(_unpacked(body)).read, MAX_REPLY_BYTES, what)
        for name in ("Content-Encoding", "Content-Length", "Transfer-Encoding"):
            del self.headers[name]
        self.fp = io.BufferedReader(io.BytesIO(body))
        self.chunked, self.length = False, len(body)


def _unpacked(body: bytes) -> bytes:
    """Unpack at most one byte more than the limit."""
    try:
        return zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, MAX_REPLY_BYTES + 1)
    except zlib.error:
        raise http.client.HTTPException("the reply cannot be unpacked") from None


class LimitedConnection(HTTPConnection):
    response_class = _LimitedResponse


class _LimitedTlsConnection(HTTPSConnection):
    response_class = _LimitedResponse


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = LimitedConnection


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _LimitedTlsConnection


def limit_replies(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    """Make the manager's requests raise TooLarge for a reply that passes the limit."""
    manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
    return manager
