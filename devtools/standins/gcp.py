"""A stand-in for Google's Secret Manager and sign-in, built from their documentation."""

import base64
import json
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs

from cryptography.hazmat.primitives.asymmetric import rsa

from ..certificates import self_signed
from ..proxy import Proxy, Reply, Seen, json_reply, proxy_for

PROJECT = "shop"
_ACCESS = re.compile(
    r"/v1/(projects/[^/]+(?:/locations/[^/]+)?/secrets/[^/]+)/versions/(.+):access"
)
_CASTAGNOLI = 0x82F63B78


class SecretManager:
    api: Proxy
    sign_in: Proxy
    settings: dict[str, str]
    """The provider's block."""
    variables: dict[str, str]
    """They sign in as a service account."""

    def __init__(self) -> None:
        self.token = secrets.token_hex()
        self.reader = ""
        """If set, only this service account may read, and the signed-in one may impersonate it."""
        self._readers_token = secrets.token_hex()
        self.denied: set[str] = set()
        self._versions: dict[str, list[Reply]] = defaultdict(list)

    def add(self, secret: str, data: bytes, *, location: str = "", enabled: bool = True) -> None:
        """A new version."""
        parent = f"projects/{PROJECT}" + (location and f"/locations/{location}")
        versions = self._versions[f"{parent}/secrets/{secret}"]
        name = f"{parent}/secrets/{secret}/versions/{len(versions) + 1}"
        payload = {"data": base64.b64encode(data).decode(), "dataCrc32c": str(_crc32c(data))}
        disabled = _error(400, "FAILED_PRECONDITION", f"{name} is in DISABLED state.")
        versions.append(
            json_reply(200, {"name": name, "payload": payload}) if enabled else disabled
        )

    def answer(self, seen: Seen) -> Reply:
        if not (found := _ACCESS.fullmatch(seen.path.partition("?")[0])):
            return 404, b"<title>Not Found (stand-in)</title>"
        token = seen.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in (self.token, self._readers_token):
            return _error(401, "UNAUTHENTICATED", "The request has no valid credentials.")
        if found[1].rpartition("/")[2] in self.denied or (self.reader and token == self.token):
            return _error(403, "PERMISSION_DENIED", "secretmanager.versions.access is denied.")
        versions = {str(n): each for n, each in enumerate(self._versions.get(found[1], ()), 1)}
        wanted = str(len(versions)) if found[2] == "latest" else found[2]
        return versions.get(wanted) or _error(404, "NOT_FOUND", f"{found[0]} is not found.")

    def grant(self, seen: Seen) -> Reply:
        if seen.path.endswith(":generateAccessToken"):
            return self._impersonate(seen)
        claims = parse_qs(seen.body.decode())["assertion"][0].split(".")[1]
        scope = json.loads(base64.urlsafe_b64decode(claims + "==")).get("scope")
        if scope != "https://www.googleapis.com/auth/cloud-platform":
            return json_reply(400, {"error": "invalid_scope"})
        return json_reply(200, {"access_token": self.token, "expires_in": 3599})

    def _impersonate(self, seen: Seen) -> Reply:
        if seen.headers.get("authorization") != f"Bearer {self.token}":
            return _error(401, "UNAUTHENTICATED", "The request has no valid credentials.")
        if seen.path != f"/v1/projects/-/serviceAccounts/{self.reader}:generateAccessToken":
            return _error(403, "PERMISSION_DENIED", "iam.serviceAccounts.getAccessToken is denied.")
        if not json.loads(seen.body).get("scope"):
            return _error(400, "INVALID_ARGUMENT", "A scope is required.")
        return json_reply(200, {"accessToken": self._readers_token})


@contextmanager
def secret_manager(folder: Path) -> Iterator[SecretManager]:
    stand_in = SecretManager()
    with proxy_for(stand_in.answer) as stand_in.api, proxy_for(stand_in.grant) as stand_in.sign_in:
        account = {
            "type": "service_account",
            "project_id": PROJECT,
            "client_email": "stand-in@example.com",
            "private_key": _private_key(),
            "token_uri": f"{stand_in.sign_in.address}/token",
        }
        (file := folder / "service-account.json").write_text(json.dumps(account))
        stand_in.settings = {"project": PROJECT, "endpoint": stand_in.api.address}
        stand_in.variables = {
            "GOOGLE_APPLICATION_CREDENTIALS": str(file),
            "GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT": f"{stand_in.sign_in.address}/v1/",
        }
        yield stand_in


def _error(code: int, status: str, message: str) -> Reply:
    return json_reply(code, {"error": {"code": code, "status": status, "message": message}})


def _crc32c(data: bytes) -> int:
    """By its definition, so that it does not share a mistake with the provider's library."""
    rest = 0xFFFFFFFF
    for byte in data:
        rest ^= byte
        for _ in range(8):
            rest = (rest >> 1) ^ (_CASTAGNOLI * (rest & 1))
    return rest ^ 0xFFFFFFFF


@cache
def _private_key() -> str:
    return self_signed(key=rsa.generate_private_key(65537, 2048))[1]
