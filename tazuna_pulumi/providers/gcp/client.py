"""Reads Secret Manager's REST API."""

import base64

import google_crc32c

from ...contract import Cause, Failure, Run, quote
from ...contract.http import Api, Reply
from . import LATEST, GcpConfig, Version
from .sign_in import SIGN_IN_HINT, headers_for


class Client:
    def __init__(self, config: GcpConfig, run: Run) -> None:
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

    def read(self, wanted: Version) -> tuple[str, bytes]:
        """Return what messages call the secret, and its bytes."""
        secret, version = wanted
        which = "" if version == LATEST else f" (version {version})"
        origin = f"the Google secret {quote(secret)}{which} of the project {self._project}"
        reply = self._api.get(f"{self._parent}/secrets/{secret}/versions/{version}:access")
        if reply.status != 200:
            raise self._refusal(reply, origin)
        try:
            payload = reply.json("payload")
            data = base64.b64decode(payload.get("data", ""), validate=True)
        except (AttributeError, TypeError, ValueError):
            raise self._api.unusable(reply, origin) from None
        if "dataCrc32c" in payload and str(payload["dataCrc32c"]) != str(google_crc32c.value(data)):
            message = f"{origin} arrived damaged: its CRC32C checksum does not match"
            raise Failure(Cause.UNREADABLE, message, "run again, and check any proxy on the way")
        return origin, data

    def _refusal(self, reply: Reply, origin: str) -> Failure:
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
            hint = "grant roles/secretmanager.secretAccessor on it, and check its name and project"
            return Failure(Cause.DENIED, f"access to {origin} is denied", hint)
        if reply.status == 404 and reply.json("error"):
            hint = 'check its name, and that it has a version; a regional secret needs "location"'
            return Failure(Cause.NOT_FOUND, f"{origin} does not exist", hint)
        if reply.json("error", "status") == "FAILED_PRECONDITION":
            hint = "enable it, or name another with ?version=N: the newest counts, even if disabled"
            return Failure(Cause.UNREADABLE, f"{origin} is disabled or destroyed", hint)
        return self._api.unusable(reply, origin)
