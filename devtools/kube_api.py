"""A minimal client for the local API server, independent of the code under test."""

import base64
import http.client
import json
import re
import ssl
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit


def _escaped(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


class _Connection(http.client.HTTPConnection):
    """Is HTTPS, with a certificate that may be for another name than the host's."""

    default_port = 443

    def __init__(self, host: str, tls: ssl.SSLContext, server_name: str | None) -> None:
        super().__init__(host, timeout=30)
        self._tls, self._server_name = tls, server_name or self.host

    def connect(self) -> None:
        super().connect()
        self.sock = self._tls.wrap_socket(self.sock, server_hostname=self._server_name)


class KubeApi:
    """Takes the `cluster` and `user` entries of a kubeconfig; the user needs a token."""

    def __init__(self, cluster: Mapping[str, Any], user: Mapping[str, Any]) -> None:
        self._host = urlsplit(cluster["server"]).netloc
        self._server_name = cluster.get("tls-server-name")
        authority = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.load_verify_locations(
            cluster.get("certificate-authority"), None, authority or None
        )
        self._headers = {"Authorization": f"Bearer {user['token']}"}
        if "as" in user:
            self._headers["Impersonate-User"] = user["as"]
        self._local = threading.local()

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> tuple[int, Any]:
        """The status, and the reply as parsed JSON or as text. Raises OSError."""
        # Escaped as Go does it: the server reads an apply as YAML, to which that matters.
        text = re.sub("[\u2028\u2029]", _escaped, json.dumps(body, ensure_ascii=False))
        payload = None if body is None else text.encode()
        headers = {**self._headers, "Content-Type": content_type}
        reused = getattr(self._local, "connection", None)
        connection = reused or _Connection(self._host, self._tls, self._server_name)
        self._local.connection = None
        try:
            connection.request(method, path, payload, headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        except (OSError, http.client.HTTPException) as failure:
            connection.close()
            if reused:
                return self.request(method, path, body, content_type)
            raise OSError(f"{self._host}: {failure}") from None
        self._local.connection = connection
        is_json = "json" in reply.getheader("Content-Type", "") and "watch=" not in path
        return reply.status, json.loads(text) if is_json else text
