"""An HTTP proxy on loopback that records, delays or refuses the requests to a local server."""

import http.client
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit


class Seen(NamedTuple):
    path: str
    action: str
    """The AWS action, where there is one."""


Reply = tuple[int, bytes]


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, target: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.target = urlsplit(target).netloc
        self.seen: list[Seen] = []
        self.delay = 0.0
        self.intercept: Callable[[Seen], Reply | None] = lambda _: None
        """May answer a request in the server's place."""


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._upstream = http.client.HTTPConnection(self.server.target, timeout=30)
        with closing(self._upstream), suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.path, self.headers.get("X-Amz-Target", "").rpartition(".")[2])
        self.server.seen.append(seen)
        time.sleep(self.server.delay)
        status, content = self.server.intercept(seen) or self._forward(body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def _forward(self, body: bytes) -> Reply:
        self._upstream.request(self.command, self.path, body, dict(self.headers))
        reply = self._upstream.getresponse()
        return reply.status, reply.read()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def proxy_for(target: str) -> Iterator[Proxy]:
    with Proxy(target) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
