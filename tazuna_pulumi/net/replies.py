"""Limits the size and duration of HTTP replies, which urllib3 would read without an end."""

import http.client
import io
import socket
import time
import zlib
from functools import cache
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection

from .limits import read_within
from .threads import in_background

MAX_REPLY_BYTES = 16 * 1024 * 1024
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class _TimedReader(io.RawIOBase):
    """Applies a socket's timeout to all reads together, so that a reply cannot trickle for ever."""

    def __init__(self, stream: Any, connected: socket.socket, seconds: float) -> None:
        self._stream = stream
        self._socket = connected
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _LimitedResponse(http.client.HTTPResponse):
    """Reads and unpacks its body at once, and then looks like a reply that was sent that way.

    urllib3 reads a body in several places, as when it drains one before a retry. All end here.
    """

    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        if seconds := sock.gettimeout():
            self.fp = io.BufferedReader(_TimedReader(self.fp.detach(), sock, seconds))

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
    """A urllib3 connection that limits the time to connect, and its replies' size and duration."""

    response_class = _LimitedResponse

    def connect(self) -> None:
        # No socket's timeout covers the look-up of the host's name.
        connecting = in_background(super().connect)
        if not connecting.wait(self.timeout):
            raise urllib3.exceptions.ConnectTimeoutError(self)
        connecting.raise_failure()


@cache
def _limited(pool_class: Any) -> Any:
    """Derive a class of pools that limits its replies, and connects in the same way."""
    plain = pool_class.ConnectionCls
    if issubclass(plain, LimitedConnection):
        return pool_class
    limited = type(plain.__name__, (LimitedConnection, plain), {})
    return type(pool_class.__name__, (pool_class,), {"ConnectionCls": limited})


def limit_replies(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    """Make the manager's requests raise TooLarge for a reply that passes the limit."""
    pools = manager.pool_classes_by_scheme
    manager.pool_classes_by_scheme = {scheme: _limited(pool) for scheme, pool in pools.items()}
    return manager
