"""An HTTP proxy on loopback that records, delays or refuses requests to a server or a stand-in."""

import http.client
import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit


class Seen(NamedTuple):
    path: str
    action: str
    """The AWS action, where there is one."""
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes
    method: str


Reply = tuple[int, bytes] | tuple[int, bytes, Mapping[str, str]]
"""A status, a body and perhaps headers."""
Target = str | Callable[[Seen], Reply]
"""A local server's address, or a stand-in that answers in this process."""


def json_reply(status: int, body: object, **headers: str) -> Reply:
    return status, json.dumps(body).encode(), {"Content-Type": "application/json", **headers}


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, target: Target, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            # The handshake is left to each connection's thread.
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.target = target
        self.seen: list[Seen] = []
        self.delay = 0.0
        self.trickle = 0.0
        """Seconds between the bytes of a body."""
        self.intercept: Callable[[Seen], Reply | None] = lambda _: None
        """May answer a request in the server's place, or hang up by raising ConnectionError."""


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._upstream: http.client.HTTPConnection | None = None
        with suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def finish(self) -> None:
        super().finish()
        if self._upstream:
            self._upstream.close()

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): text for name, text in self.headers.items()}
        action = headers.get("x-amz-target", "").rpartition(".")[2]
        seen = Seen(self.path, action, headers, body, self.command)
        self.server.seen.append(seen)
        time.sleep(self.server.delay)
        reply = self.server.intercept(seen) or self._forward(seen)
        content, more = reply[1], reply[2] if len(reply) == 3 else {}
        self.send_response(reply[0])
        for name, text in {"Content-Length": str(len(content)), **more}.items():
            self.send_header(name, text)
        self.end_headers()
        while self.server.trickle and content:
            self.wfile.write(content[:1])
            content = content[1:]
            time.sleep(self.server.trickle)
        self.wfile.write(content)

    do_PATCH = do_POST = do_PUT = do_GET

    def _forward(self, seen: Seen) -> Reply:
        if callable(target := self.server.target):
            return target(seen)
        if not self._upstream:
            self._upstream = http.client.HTTPConnection(urlsplit(target).netloc, timeout=30)
        self._upstream.request(self.command, self.path, seen.body, dict(self.headers))
        reply = self._upstream.getresponse()
        return reply.status, reply.read()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def proxy_for(target: Target, tls: ssl.SSLContext | None = None) -> Iterator[Proxy]:
    with Proxy(target, tls) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
