"""Stand-ins for the proxies that a kubeconfig's `proxy-url` names. They lead only to loopback."""

import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Tunnel(ThreadingTCPServer):
    """Speaks SOCKS5, or HTTP's CONNECT if it has `tls`. Every host's name stands for 127.0.0.1."""

    daemon_threads = True

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.tls = tls
        self.port = self.server_address[1]
        self.seen: list[tuple[str, str]] = []
        """Each connection adds its SOCKS login, and the host that it asked for."""


class _Handler(StreamRequestHandler):
    server: Tunnel

    def handle(self) -> None:
        with suppress(OSError):
            login, host, port = self._connect() if self.server.tls else self._socks()
            self.server.seen.append((login, host))
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                other = {self.connection: upstream, upstream: self.connection}
                while True:
                    ready = select.select(list(other), [], [])[0][0]
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(data)

    def _connect(self) -> tuple[str, str, int]:
        host, _, port = self.rfile.readline().decode().split()[1].rpartition(":")
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return "", host, int(port)

    def _socks(self) -> tuple[str, str, int]:
        read, login = self.rfile.read, ""
        read(1)
        if 2 in self._counted():  # The client offers a name and a password.
            self.wfile.write(b"\5\2")
            read(1)
            login = f"{self._counted().decode()}:{self._counted().decode()}"
            self.wfile.write(b"\1\0")
        else:
            self.wfile.write(b"\5\0")
        is_name = read(4)[3] == 3
        host = self._counted().decode() if is_name else socket.inet_ntoa(read(4))
        port = int.from_bytes(read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return login, host, port

    def _counted(self) -> bytes:
        return self.rfile.read(self.rfile.read(1)[0])


@contextmanager
def tunnel(tls: ssl.SSLContext | None = None) -> Iterator[Tunnel]:
    with Tunnel(tls) as running:
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield running
        finally:
            running.shutdown()
