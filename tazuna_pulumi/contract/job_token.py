"""Gets the OIDC token with which a CI job or a pod proves who it is."""

import os
import re
from typing import Annotated
from urllib.parse import urlencode, urlsplit

from pydantic import AfterValidator, Field

from ..core.problems import quote
from ..core.tree import EMPTY, Text
from ..files.text.models import Model, VariableName, is_secure_address
from ..net.failure import Cause, Failure
from ._provider import Run

__all__ = ["JobToken", "TokenFile"]

_GITHUB_URL = "ACTIONS_ID_TOKEN_REQUEST_URL"
_GITHUB_BEARER = "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
_GITHUB_HINT = 'on GitHub Actions, give the job "id-token: write" under "permissions"'
_JWT = re.compile(r"ey[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)
_LONGEST_LIKELY_NAME = 64


def _not_a_token(path: Text) -> Text:
    if _JWT.fullmatch(path) and len(path) > _LONGEST_LIKELY_NAME:
        raise ValueError("must be the path of a file, and not the token itself")
    return path


TokenFile = Annotated[Text, AfterValidator(_not_a_token)]


class JobToken(Model):
    """The settings that say where a job's token is. A block that takes one inherits from this."""

    audience: Text = Field(EMPTY, description="What to ask GitHub Actions to put in the token.")
    token_variable: VariableName = Field(EMPTY, description="The variable with the job's token.")
    token_file: TokenFile = Field(EMPTY, description="The file that holds the job's token.")

    def named_token(self, run: Run) -> str:
        """Return the token in the variable or else in the file, or "" if neither has one."""
        if token := os.environ.get(self.token_variable.reveal(), "").strip():
            return _checked(token, f"the variable {quote(self.token_variable)}")
        if self.token_file and os.path.exists((file := run.file(self.token_file)).path):
            # It is read anew for each login, as the kubelet replaces a pod's token.
            token = run.read_bytes(file).decode("utf-8-sig", "replace").strip()
            return _checked(token, file.name)
        return ""

    def job_token(self, run: Run, default_audience: str = "") -> str:
        """Return the named token, or else a new one from GitHub Actions, or else ""."""
        audience = self.audience.reveal() or default_audience
        return self.named_token(run) or _from_github(audience, run.timeout)

    def where_it_looked(self) -> str:
        """Make the hint for a job that has no token."""
        lines = []
        if self.token_variable:
            lines.append(f"the variable {quote(self.token_variable)} is not set, or is empty")
        if self.token_file:
            lines.append(f"the file {quote(self.token_file)} does not exist")
        if lines:
            return "\n".join([*lines, _GITHUB_HINT])
        return f'{_GITHUB_HINT}\nin another CI, name its token in "tokenVariable" or "tokenFile"'


def _checked(token: str, place: str) -> str:
    """Refuse what is no JWT, so that a wrong name cannot send some other secret to a server."""
    if not _JWT.fullmatch(token):
        hint = 'a job\'s OIDC token is one line with three parts and starts with "ey"'
        raise Failure(Cause.NOT_SIGNED_IN, f"{place} does not hold a JWT", hint)
    return token


def _from_github(audience: str, timeout: float) -> str:
    """Ask for a new token, as each lasts only for minutes. Outside GitHub Actions, return ""."""
    url, bearer = os.environ.get(_GITHUB_URL), os.environ.get(_GITHUB_BEARER)
    if not (url and bearer):
        return ""
    if not is_secure_address(url):
        raise Failure(Cause.INVALID, f"{_GITHUB_URL} must start with https://")
    # `check` loads this module for its settings, and is quicker without an HTTP client.
    from .http import Api

    parts = urlsplit(url)
    query = "&".join(filter(None, (parts.query, audience and urlencode({"audience": audience}))))
    api = Api(
        "GitHub's issuer of job tokens",
        f"{parts.scheme}://{parts.netloc}",
        timeout=timeout,
        hint="check the runner's network",
    )
    reply = api.get(f"{parts.path}?{query}", bearer=bearer)
    if reply.status != 200 or not isinstance(token := reply.json("value"), str):
        message = f"GitHub Actions gave the job no token (HTTP status {reply.status})"
        raise Failure(Cause.NOT_SIGNED_IN, message, _GITHUB_HINT)
    return _checked(token, "the reply of GitHub Actions")
