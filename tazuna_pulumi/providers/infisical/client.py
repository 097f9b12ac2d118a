"""Logs in to Infisical, and lists the secrets of a folder with those that it imports."""

import re
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlencode

from ...contract import Cause, Failure, Run, quote
from ...contract.config import frozen, is_secure_address
from ...contract.http import Api, Reply
from ...contract.session import Session, Token
from ...contract.tools import CircuitBreaker
from . import CLIENT_ID, TOKEN, InfisicalAuth, InfisicalConfig, variable_text
from .references import Folder, FolderFailure, Stored

_CLOUD = "https://app.infisical.com"
_ADDRESS_VARIABLES = ("INFISICAL_API_URL", "INFISICAL_DOMAIN", "INFISICAL_URL")
_HIDDEN = "<hidden-by-infisical>"
_PROJECT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The defaults, and the spelling of the last two, differ between releases.
_OPTIONS = {
    "viewSecretValue": "true",
    "expandSecretReferences": "false",
    "include_imports": "true",
    "includeImports": "true",
}
_REFUSED_HINTS = {
    "oidc": 'check "identityId", and that its issuer, audience and subject fit the job\'s token',
    "universal": "check the client id, and that the secret has not expired or been used up;\n"
    "three refusals lock the identity for five minutes",
}


class Client:
    def __init__(self, config: InfisicalConfig, run: Run) -> None:
        self._project = config.project
        self._run = run
        self._auth = config.auth or InfisicalAuth.model_construct()
        address = _address(config)
        hint = 'check the network, and the provider\'s "address"'
        self._api = Api("Infisical", address, timeout=run.timeout, hint=hint)
        login = Client, address, frozen(self._auth)
        self._session = run.once(login, lambda: Session("Infisical", self._find_token, run))
        self._key = login, config.project
        self._breaker = CircuitBreaker(ignore=FolderFailure)

    def read(self, folder: Folder) -> dict[str, Stored]:
        """Return the folder's secrets by name. Only the run's first call for it asks Infisical."""
        return self._run.once((self._key, folder), partial(self._list, folder))

    def _list(self, folder: Folder) -> dict[str, Stored]:
        project = self._project.reveal()
        # Only the older API takes a slug, and looking up the id would cost another request.
        path, name = "/api/v3/secrets/raw", "workspaceSlug"
        if _PROJECT_ID.fullmatch(project):
            path, name = "/api/v4/secrets", "projectId"
        query = {name: project, "environment": folder.environment, "secretPath": folder.path}
        if folder.search and folder.search.is_recursive:
            query["recursive"] = "true"
        url = f"{path}?{urlencode(query | _OPTIONS)}"
        with self._breaker:
            reply = self._session.send(lambda token: self._api.get(url, bearer=token))
            if reply.status != 200:
                raise self._refusal(reply, folder)
            try:
                return (_searched if folder.search else _merged)(reply.json(), folder)
            except (AttributeError, KeyError, TypeError):
                raise self._api.unusable(reply, "a folder") from None

    def _refusal(self, reply: Reply, folder: Folder) -> Failure:
        kind, said = reply.json("error"), str(reply.json("message"))
        project = f"the Infisical project {quote(self._project)}"
        if reply.status == 401 or kind == "TokenError":
            whose = f"in {TOKEN}" if variable_text(TOKEN) else "that the login gave"
            hint = "it may have expired, or be limited in its uses or to other addresses"
            return Failure(Cause.NOT_SIGNED_IN, f"Infisical refused the token {whose}", hint)
        if kind == "ProjectMembershipNotFound":
            hint = "add the identity to the project, under Access Control"
            return Failure(Cause.DENIED, f"the identity is no member of {project}", hint)
        if reply.status == 403:
            hint = 'give the identity\'s role "Describe Secret" and "Read Value" there'
            return FolderFailure(Cause.DENIED, f"access to {folder.origin} is denied", hint)
        if _is_unknown_route(reply):
            hint = 'check "address"; on a server without the v4 API, set "project" to the slug'
            return Failure(Cause.UNAVAILABLE, "the server does not have Infisical's API", hint)
        if reply.status == 404 and re.match("(No p|P)roject", said):
            hint = 'check "project", and that "address" is that of its region or server'
            return Failure(Cause.NOT_FOUND, f"{project} does not exist", hint)
        # A reference can name a path that no folder may have.
        if reply.status in (400, 404, 422) and kind:
            hint = "check its path, and that the environment is given by its slug, such as prod"
            return FolderFailure(Cause.NOT_FOUND, f"{folder.origin} does not exist", hint)
        return self._api.unusable(reply, "a folder")

    def _find_token(self) -> Token:
        if token := variable_text(TOKEN):
            return Token(token)
        oidc, universal = self._auth.oidc, self._auth.last_resort
        if oidc and (jwt := oidc.job_token(self._run)):
            return self._log_in("oidc", {"identityId": oidc.identity_id.reveal(), "jwt": jwt})
        if credential := universal.credential():
            universal.claim(self._run)
            return self._log_in("universal", credential)
        missing = [universal.variable] if universal.identity else [CLIENT_ID, universal.variable]
        hint = f"set {TOKEN}, or {' and '.join(map(str, missing))}"
        if oidc:
            hint = f"{oidc.where_it_looked()}\non your own machine, {hint}"
        raise Failure(Cause.NOT_SIGNED_IN, "there is no token for Infisical, and no login", hint)

    def _log_in(self, method: str, credential: dict[str, str]) -> Token:
        reply = self._api.post(f"/api/v1/auth/{method}-auth/login", credential)
        token, seconds = reply.json("accessToken"), reply.json("expiresIn")
        if reply.status == 200 and token and isinstance(token, str):
            lasts = seconds if isinstance(seconds, int) else 0
            return Token(token, lasts, partial(self._revoke, token))
        if _is_unknown_route(reply) or not (400 <= reply.status < 500 and reply.json("message")):
            raise self._api.unusable(reply, "the login")
        message = f"Infisical refused the {method} login"
        if b"temporarily locked" in reply.body:
            message += ": the identity is locked for now"
        raise Failure(Cause.NOT_SIGNED_IN, message, _REFUSED_HINTS[method])

    def _revoke(self, token: str) -> None:
        reply = self._api.post("/api/v1/auth/token/revoke", {"accessToken": token})
        if reply.status != 200:
            raise self._api.unusable(reply, "the revocation")


def _is_unknown_route(reply: Reply) -> bool:
    return reply.status == 404 and str(reply.json("message")).startswith("Route ")


def _address(config: InfisicalConfig) -> str:
    address = config.address.reveal()
    if not address and (name := next(filter(variable_text, _ADDRESS_VARIABLES), "")):
        address = variable_text(name)
        if not is_secure_address(address):
            raise Failure(Cause.INVALID, f"{name} must start with https://, as it is sent a token")
    return (address or _CLOUD).rstrip("/").removesuffix("/api")


def _merged(listing: Any, folder: Folder) -> dict[str, Stored]:
    """Let a later import win over an earlier one, and the folder's own secrets over all."""
    groups = [
        (Folder(each["environment"], each["secretPath"]), each["secrets"])
        for each in listing.get("imports") or ()
    ]
    found: dict[str, Stored] = {}
    for home, secrets in [*groups, (folder, listing["secrets"])]:
        found |= {each["secretKey"]: _stored(each, home) for each in _shared(secrets)}
    return found


def _searched(listing: Any, folder: Folder) -> dict[str, Stored]:
    """Choose as the operator does: the last listed of a name, else that of the first import."""
    assert folder.search
    found: dict[str, Stored] = {}
    paths: dict[str, str] = {}
    for secret in _shared(listing["secrets"]):
        name, path = secret["secretKey"], secret.get("secretPath") or ""
        stored = _stored(secret, Folder(folder.environment, path or folder.path))
        if earlier := found.get(name):
            stored = replace(stored, has_rival=earlier.has_rival or earlier.text != stored.text)
        found[name], paths[name] = stored, path
    for each in listing.get("imports") or ():
        home = Folder(each["environment"], each["secretPath"])
        for secret in _shared(each["secrets"]):
            found.setdefault(secret["secretKey"], _stored(secret, home))
            paths.setdefault(secret["secretKey"], secret.get("secretPath") or "")
    return {name: found[name] for name in found if paths[name].startswith(folder.search.start)}


def _shared(secrets: Any) -> list[Any]:
    return [each for each in secrets if each.get("type") != "personal"]


def _stored(secret: Any, home: Folder) -> Stored:
    if not isinstance(text := secret["secretValue"], str):
        raise TypeError
    is_hidden = secret.get("secretValueHidden") or _HIDDEN in text
    return Stored(None if is_hidden else text, home)
