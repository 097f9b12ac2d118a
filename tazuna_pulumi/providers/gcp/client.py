"""Reads Secret Manager's REST API."""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

import google_crc32c

from ...contract import Cause, Failure, Run, Version, quote
from ...contract.http import Api, Reply
from ..versions import (
    COUNTED,
    MAX_PAGES,
    Locking,
    Metadata,
    expiry_not_examined,
    parse_time,
    parse_version,
    required,
    too_many_versions,
)
from . import LATEST, GcpConfig, SecretId
from .sign_in import SIGN_IN_HINT, headers_for

_ACCESSOR_HINT = "grant roles/secretmanager.secretAccessor on it, and check its name and project"
_VIEWER_HINT = "grant roles/secretmanager.viewer on it, beside roles/secretmanager.secretAccessor"


class Secret(NamedTuple):
    origin: str
    """What messages call the secret."""
    data: bytes
    metadata: Metadata

    def __repr__(self) -> str:
        return f"Secret({self.origin!r})"


class Client:
    def __init__(self, config: GcpConfig, run: Run, locking: Locking) -> None:
        self._locking = locking
        self._wants_expiries = run.wants_expiries
        self._project = quote(config.project)
        self._parent = f"/v1/projects/{config.project.reveal()}"
        address = "https://secretmanager.googleapis.com"
        if (location := config.location.reveal()) not in ("", "global"):
            self._parent += f"/locations/{location}"
            address = f"https://secretmanager.{location}.rep.googleapis.com"
        address = config.endpoint.reveal().rstrip("/").removesuffix("/v1") or address
        hint = 'check the network, and the provider\'s "location" and "endpoint"'
        headers = headers_for(config.impersonate, run)
        self._api = Api("Google Secret Manager", address, timeout=run.timeout, hint=hint)
        self._api.headers.update(headers)

    def read(self, wanted: SecretId) -> Secret:
        origin, item = self._origin(wanted), wanted.item
        path = f"{self._parent}/secrets/{wanted.secret}"
        locked = self._locking.locked_id(item, COUNTED)
        reply = self._api.get(f"{path}/versions/{locked or wanted.version}:access")
        if reply.status != 200:
            refusal = self._refusal(reply, origin, _ACCESSOR_HINT)
            is_gone = locked and refusal.cause in (Cause.NOT_FOUND, Cause.UNREADABLE)
            raise self._locking.gone(item) if is_gone else refusal
        data = self._payload(reply, origin)
        metadata = self._expiry(path, origin) if self._wants_expiries else Metadata()
        if self._locking.needs_version(item):
            served = required(self._version(path, _number(reply.json("name")), origin), item)
            metadata = metadata._replace(versions={item: served})
        return Secret(origin, data, metadata)

    def history(self, wanted: SecretId) -> Iterator[Version]:
        """Yield the enabled versions of the secret. Google lists the newest first."""
        what = f"the versions of {self._origin(wanted._replace(version=LATEST))}"
        path, query = f"{self._parent}/secrets/{wanted.secret}/versions", {"pageSize": "100"}
        for _ in range(MAX_PAGES):
            reply = self._api.get(f"{path}?{urlencode(query)}")
            if reply.status == 404 and reply.json("error"):
                return
            page = self._document(reply, what)
            for each in page.get("versions", ()):
                if each.get("state") == "ENABLED":
                    yield required(_version(each), wanted.item)
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]
        raise too_many_versions(wanted.item)

    def _origin(self, wanted: SecretId) -> str:
        which = "" if wanted.version == LATEST else f" (version {wanted.version})"
        return f"the Google secret {quote(wanted.secret)}{which} of the project {self._project}"

    def _version(self, path: str, number: str, origin: str) -> Version | None:
        """Ask for the date of a version, which does not come with its value."""
        if not number:
            return None
        reply = self._api.get(f"{path}/versions/{number}")
        return _version(self._document(reply, f"the date of {origin}, which the lock needs,"))

    def _expiry(self, path: str, origin: str) -> Metadata:
        reply = self._api.get(path)
        if reply.status == 403:
            denial = expiry_not_examined("access is denied", _VIEWER_HINT)
            return Metadata(expiries={origin: None}, warnings=[denial])
        if not (stated := self._document(reply, origin).get("expireTime")):
            return Metadata()
        if not (expiry := parse_time(stated)):
            raise self._api.unusable(reply, f"the expiry date of {origin}")
        return Metadata(expiries={origin: expiry})

    def _document(self, reply: Reply, what: str) -> dict[str, Any]:
        """Return what a reply says about a secret. The role that reads values may not ask that."""
        if reply.status != 200 or not isinstance(document := reply.json(), dict):
            raise self._refusal(reply, what, _VIEWER_HINT)
        return document

    def _payload(self, reply: Reply, origin: str) -> bytes:
        try:
            payload = reply.json("payload")
            data = base64.b64decode(payload.get("data", ""), validate=True)
        except (AttributeError, TypeError, ValueError):
            raise self._api.unusable(reply, origin) from None
        if "dataCrc32c" in payload and str(payload["dataCrc32c"]) != str(google_crc32c.value(data)):
            message = f"{origin} arrived damaged: its CRC32C checksum does not match"
            raise Failure(Cause.UNREADABLE, message, "run again, and check any proxy on the way")
        return data

    def _refusal(self, reply: Reply, origin: str, grant: str) -> Failure:
        if reply.status == 401:
            return Failure(Cause.NOT_SIGNED_IN, "Google refused the credentials", SIGN_IN_HINT)
        if reply.status == 403 and b"SERVICE_DISABLED" in reply.body:
            message = "the Secret Manager API is turned off in the project or in the quota project"
            hint = "run `gcloud services enable secretmanager.googleapis.com`"
            return Failure(Cause.DENIED, message, hint)
        if reply.status == 403 and b"USER_PROJECT_DENIED" in reply.body:
            hint = (
                "run `gcloud auth application-default set-quota-project` with one that they may use"
            )
            return Failure(Cause.DENIED, "the credentials may not use their quota project", hint)
        if reply.status == 403:
            return Failure(Cause.DENIED, f"access to {origin} is denied", grant)
        if reply.status == 404 and reply.json("error"):
            hint = 'check its name, and that it has a version; a regional secret needs "location"'
            return Failure(Cause.NOT_FOUND, f"{origin} does not exist", hint)
        if reply.json("error", "status") == "FAILED_PRECONDITION":
            hint = "enable it, or name another with ?version=N: the newest counts, even if disabled"
            return Failure(Cause.UNREADABLE, f"{origin} is disabled or destroyed", hint)
        return self._api.unusable(reply, origin)


def _number(name: object) -> str:
    """Return the number at the end of a version's resource name, or ""."""
    found = re.search(rf"/versions/({COUNTED})\Z", str(name))
    return found[1] if found else ""


def _version(described: dict[str, Any]) -> Version | None:
    return parse_version(_number(described.get("name")), described.get("createTime"))
