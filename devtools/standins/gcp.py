"""A stand-in for Google's Secret Manager and sign-in, built from their documentation."""

import base64
import json
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl

from cryptography.hazmat.primitives.asymmetric import rsa

from ..certificates import self_signed
from ..proxy import Proxy, Reply, Seen, json_reply, proxy_for

PROJECT = "shop"
_RESOURCE = re.compile(
    r"/v1/(?P<secret>projects/[^/]+(?:/locations/[^/]+)?/secrets/[^/]+)"
    r"(?P<versions>/versions(?:/(?P<version>[^/:]+)(?P<access>:access)?)?)?"
)
# A server may send fewer than were asked for.
_PAGE_SIZE = 2
_CASTAGNOLI = 0x82F63B78


@dataclass
class StoredVersion:
    data: bytes
    state: str
    created: int = field(default_factory=time.time_ns)

    def described(self, name: str) -> dict[str, str]:
        seconds, nanoseconds = divmod(self.created, 10**9)
        created = f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{nanoseconds:09}Z"
        return {"name": name, "createTime": created, "state": self.state}


@dataclass
class StoredSecret:
    versions: list[StoredVersion] = field(default_factory=list)
    aliases: dict[str, int] = field(default_factory=dict)
    expire_time: str = ""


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
        self.is_viewer = False
        """Whether the account has roles/secretmanager.viewer, beside the role that reads values."""
        self._secrets: dict[str, StoredSecret] = defaultdict(StoredSecret)

    def secret(self, secret: str, location: str = "") -> StoredSecret:
        """The secret of this name, which is made if there is none."""
        return self._secrets[_name(secret, location)]

    def add(self, secret: str, data: bytes, *, location: str = "", enabled: bool = True) -> None:
        """A new version."""
        version = StoredVersion(data, "ENABLED" if enabled else "DISABLED")
        self.secret(secret, location).versions.append(version)

    def delete(self, secret: str) -> None:
        del self._secrets[_name(secret, "")]

    def answer(self, seen: Seen) -> Reply:
        path, _, query = seen.path.partition("?")
        if not (found := _RESOURCE.fullmatch(path)):
            return 404, b"<title>Not Found (stand-in)</title>"
        token = seen.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in (self.token, self._readers_token):
            return _error(401, "UNAUTHENTICATED", "The request has no valid credentials.")
        name = found["secret"]
        if name.rpartition("/")[2] in self.denied or (self.reader and token == self.token):
            return _error(403, "PERMISSION_DENIED", "secretmanager.versions.access is denied.")
        if not (found["access"] or self.is_viewer):
            return _error(403, "PERMISSION_DENIED", "The account may not view secrets.")
        if not (secret := self._secrets.get(name)):
            return _error(404, "NOT_FOUND", f"{name} is not found.")
        if found["version"]:
            return _version(name, secret, found["version"], with_payload=bool(found["access"]))
        if found["versions"]:
            return _page(name, secret, int(dict(parse_qsl(query)).get("pageToken", 0)))
        expiry = {"expireTime": secret.expire_time} if secret.expire_time else {}
        return json_reply(200, {"name": name, **expiry})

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


def _name(secret: str, location: str) -> str:
    return f"projects/{PROJECT}{location and f'/locations/{location}'}/secrets/{secret}"


def _version(parent: str, secret: StoredSecret, wanted: str, *, with_payload: bool) -> Reply:
    aliases = secret.aliases | {"latest": len(secret.versions)}
    number = int(wanted) if wanted.isdecimal() else aliases.get(wanted, 0)
    if not 0 < number <= len(secret.versions):
        return _error(404, "NOT_FOUND", f"{parent}/versions/{wanted} is not found.")
    name, version = f"{parent}/versions/{number}", secret.versions[number - 1]
    if not with_payload:
        return json_reply(200, version.described(name))
    if version.state != "ENABLED":
        return _error(400, "FAILED_PRECONDITION", f"{name} is in {version.state} state.")
    data, checksum = base64.b64encode(version.data).decode(), str(_crc32c(version.data))
    return json_reply(200, {"name": name, "payload": {"data": data, "dataCrc32c": checksum}})


def _page(parent: str, secret: StoredSecret, start: int) -> Reply:
    listed = [each.described(f"{parent}/versions/{n}") for n, each in enumerate(secret.versions, 1)]
    end = start + _PAGE_SIZE
    more = {"nextPageToken": str(end)} if end < len(listed) else {}
    return json_reply(200, {"versions": listed[::-1][start:end], **more})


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
