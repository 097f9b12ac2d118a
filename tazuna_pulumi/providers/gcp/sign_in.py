"""Gets a token for Google Cloud from where Pulumi's own Google provider gets one."""

import json
import os
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import quote as escape

import google.auth
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
from google.auth.transport.requests import Request

from ...contract import Cause, Failure, Run, Text, quote
from ...contract.config import is_secure_address
from ...contract.http import Api, requests_session
from ...contract.tools import within

SIGN_IN_HINT = (
    "run `gcloud auth application-default login`, or name a credentials file in "
    "GOOGLE_APPLICATION_CREDENTIALS"
)
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_DEFAULT_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_PULUMI_VARIABLES = ("GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON")
_IAM_ENDPOINT = "GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT"


def headers_for(impersonate: Text, run: Run) -> dict[str, str]:
    """Return the headers for requests. Raises Failure, without the library's text."""
    own = run.once(_sign_in, lambda: within(run.timeout, "Google's sign-in", _sign_in))
    account = impersonate or Text.of(os.environ.get("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", ""))
    if not account or account == own.account:
        return own.headers
    return run.once((_impersonate, account), lambda: _impersonate(account, own.headers, run))


class _SignedIn:
    def __init__(self, headers: dict[str, str], account: str = "") -> None:
        self.headers = headers
        self.account = account
        """The address of the service account, if the credentials are known to be one's."""


def _sign_in() -> _SignedIn:
    # Pulumi ESC sets this one.
    if token := os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN", "").strip():
        return _SignedIn({"Authorization": f"Bearer {token}"})
    # Secret Manager charges the secret's own project.
    warnings.filterwarnings("ignore", ".* without a quota project")
    variable = next(filter(os.environ.get, (_DEFAULT_FILE, *_PULUMI_VARIABLES)), "")
    headers: dict[str, str] = {}
    try:
        credentials = _credentials(variable)
        credentials.refresh(Request(requests_session()))
        credentials.apply(headers)
    except TransportError:
        message = "Google's sign-in cannot be reached"
        raise Failure(Cause.UNAVAILABLE, message, "check the network and HTTPS_PROXY") from None
    except (DefaultCredentialsError, OSError, ValueError):
        message = "there are no Google Cloud credentials"
        if variable == _DEFAULT_FILE:
            message = f"{variable} is not the path of a valid credentials file"
        elif variable:
            message = f"{variable} holds neither valid credentials nor the path of such a file"
        raise Failure(Cause.NOT_SIGNED_IN, message, SIGN_IN_HINT) from None
    except GoogleAuthError as failure:
        message = f"Google gave no token for the credentials ({type(failure).__name__})"
        hint = f"they may have expired: {SIGN_IN_HINT}"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint) from None
    return _SignedIn(headers, getattr(credentials, "service_account_email", "") or "")


def _credentials(variable: str) -> Any:
    if variable not in _PULUMI_VARIABLES:
        return google.auth.default(scopes=[_SCOPE])[0]
    text = os.environ[variable].strip()
    info = json.loads(text if text.startswith("{") else Path(text).expanduser().read_bytes())
    # Its warning is about credentials from strangers, and these are the user's own.
    warnings.filterwarnings("ignore", ".*load_credentials_from_dict")
    return google.auth.load_credentials_from_dict(info, scopes=[_SCOPE])[0]


def _impersonate(account: Text, headers: dict[str, str], run: Run) -> dict[str, str]:
    address = os.environ.get(_IAM_ENDPOINT) or "https://iamcredentials.googleapis.com/v1"
    if not is_secure_address(address):
        raise Failure(Cause.INVALID, f"{_IAM_ENDPOINT} must start with https://")
    api = Api("Google's IAM Credentials API", address, timeout=run.timeout)
    api.headers.update(headers)
    path = f"/projects/-/serviceAccounts/{escape(account.reveal(), safe='@')}:generateAccessToken"
    reply = api.post(path, {"scope": [_SCOPE]})
    if reply.status == 200 and isinstance(token := reply.json("accessToken"), str):
        return {"Authorization": f"Bearer {token}"}
    if reply.status == 401:
        raise Failure(Cause.NOT_SIGNED_IN, "Google refused the credentials", SIGN_IN_HINT)
    if not reply.json("error"):
        raise api.unusable(reply, quote(account))
    hint = "check its address, and grant your identity roles/iam.serviceAccountTokenCreator on it"
    if b"SERVICE_DISABLED" in reply.body:
        hint = "run `gcloud services enable iamcredentials.googleapis.com`"
    raise Failure(Cause.DENIED, f"Google refused to let you impersonate {quote(account)}", hint)
