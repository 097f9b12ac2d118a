"""Signs in with the application default credentials, and reads Secret Manager's REST API."""

import base64
import os
import warnings

import google.auth
import google_crc32c
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
from google.auth.transport.requests import Request

from ...contract import Cause, Failure, Run, quote
from ...contract.http import Api, Reply, requests_session
from ...contract.tools import within
from . import LATEST, GcpConfig, Version

_SIGN_IN_HINT = (
    "run `gcloud auth application-default login`, or name a credentials file in "
    "GOOGLE_APPLICATION_CREDENTIALS"
)
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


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
        headers = run.once(_sign_in, lambda: within(run.timeout, "Google's sign-in", _sign_in))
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
            return Failure(Cause.NOT_SIGNED_IN, "Google refused the credentials", _SIGN_IN_HINT)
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


def _sign_in() -> dict[str, str]:
    """Return the headers for requests. Raises Failure, without the library's text."""
    # Pulumi's own Google provider takes this too, and Pulumi ESC sets it.
    if token := os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN", "").strip():
        return {"Authorization": f"Bearer {token}"}
    # Secret Manager charges the secret's own project.
    warnings.filterwarnings("ignore", ".* without a quota project")
    headers: dict[str, str] = {}
    try:
        credentials, _ = google.auth.default(scopes=[_SCOPE])
        credentials.refresh(Request(requests_session()))
        credentials.apply(headers)
    except TransportError:
        message = "Google's sign-in cannot be reached"
        raise Failure(Cause.UNAVAILABLE, message, "check the network and HTTPS_PROXY") from None
    except (DefaultCredentialsError, ValueError):
        message = "there are no Google Cloud credentials"
        if os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
            message = "GOOGLE_APPLICATION_CREDENTIALS is not the path of a valid credentials file"
        raise Failure(Cause.NOT_SIGNED_IN, message, _SIGN_IN_HINT) from None
    except GoogleAuthError as failure:
        message = f"Google gave no token for the credentials ({type(failure).__name__})"
        hint = f"they may have expired: {_SIGN_IN_HINT}"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint) from None
    return headers
