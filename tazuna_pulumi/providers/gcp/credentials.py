"""Signs in to Google Cloud with the application default credentials."""

import os
import warnings

import google.auth
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
from google.auth.transport.requests import Request

from ...contract import Cause, Failure
from ...contract.http import requests_session

SIGN_IN_HINT = (
    "run `gcloud auth application-default login`, or name a credentials file in "
    "GOOGLE_APPLICATION_CREDENTIALS"
)
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def sign_in() -> dict[str, str]:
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
        raise Failure(Cause.NOT_SIGNED_IN, message, SIGN_IN_HINT) from None
    except GoogleAuthError as failure:
        message = f"Google gave no token for the credentials ({type(failure).__name__})"
        hint = f"they may have expired: {SIGN_IN_HINT}"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint) from None
    return headers
