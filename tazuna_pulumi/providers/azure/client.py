"""Reads secrets from Key Vault's REST API."""

import time
from functools import partial
from typing import NamedTuple

from ...contract import Cause, Caution, Failure, Fields, Request, Run, Text, quote
from ...contract.http import Api, Reply
from ...contract.json_values import stored_fields
from ...contract.tools import within
from ..external_secrets import text_fields
from . import Version
from .credentials import SIGN_IN_HINT, parse_challenge, token_for

_API_VERSION = "7.4"


class Secret(NamedTuple):
    origin: str
    text: str
    warnings: list[Caution]

    def __repr__(self) -> str:
        return f"Secret({self.origin!r})"


def answer(dialect: str, secret: Secret, request: Request) -> Fields:
    read = partial(text_fields, path_first=True) if dialect else stored_fields
    return read(secret.origin, secret.text, request)._replace(item_warnings=secret.warnings)


class Client:
    def __init__(self, vault_url: Text, run: Run) -> None:
        self._address = vault_url.reveal()
        self._run = run
        hint = 'check the network, and the provider\'s "vaultUrl"'
        self._api = Api("Azure Key Vault", self._address, timeout=run.timeout, hint=hint)

    def sign_in(self, first: Version) -> None:
        """Get a token for the vault's tenant, which the vault names when it refuses a request."""
        reply, timeout = self._get(first), self._run.timeout
        if reply.status == 401:
            challenge = parse_challenge(reply.headers.get("WWW-Authenticate", ""), self._address)
            ask = partial(within, timeout, "Azure's sign-in", lambda: token_for(challenge, timeout))
            self._api.headers["Authorization"] = f"Bearer {self._run.once(challenge, ask)}"

    def read(self, wanted: Version) -> Secret:
        origin = f"the Key Vault secret {quote(wanted.secret)}"
        if wanted.version:
            origin += f" (version {wanted.version})"
        reply = self._get(wanted)
        text, attributes = reply.json("value"), reply.json("attributes") or {}
        if reply.status != 200 or not isinstance(text, str):
            raise self._refusal(reply, origin)
        if attributes.get("enabled") is False:
            raise _disabled(origin)
        # Key Vault gives a secret outside its dates too.
        now, warnings = time.time(), []
        if (attributes.get("exp") or now) < now:
            hint = "store a new version, or move its expiry date"
            warnings.append(Caution("has expired", hint, advisory=True))
        if (attributes.get("nbf") or now) > now:
            hint = "name an older one with ?version=<id>"
            warnings.append(Caution("is not active yet", hint, advisory=True))
        return Secret(origin, text, warnings)

    def _get(self, wanted: Version) -> Reply:
        path = "/".join(filter(None, wanted))
        return self._api.get(f"/secrets/{path}?api-version={_API_VERSION}")

    def _refusal(self, reply: Reply, origin: str) -> Failure:
        reason = reply.json("error", "innererror", "code")
        if reply.status == 401:
            hint = f"sign in to the vault's tenant: {SIGN_IN_HINT}"
            return Failure(Cause.NOT_SIGNED_IN, "Azure Key Vault refused the token", hint)
        if reason == "SecretDisabled":
            return _disabled(origin)
        if reason in ("ForbiddenByFirewall", "ForbiddenByConnection"):
            hint = "allow this machine's address in its firewall, or use its private endpoint"
            return Failure(Cause.DENIED, "the Key Vault denies access from this network", hint)
        if reply.status == 403:
            hint = 'grant the role "Key Vault Secrets User", or "get" in an access policy'
            return Failure(Cause.DENIED, f"access to {origin} is denied", hint)
        if reply.status == 404 and reply.json("error"):
            hint = "check its name and the vault; `az keyvault secret recover` undoes a delete"
            return Failure(Cause.NOT_FOUND, f"{origin} does not exist", hint)
        return self._api.unusable(reply, origin)


def _disabled(origin: str) -> Failure:
    hint = "enable it, or name another version with ?version=<id>"
    return Failure(Cause.UNREADABLE, f"{origin} is disabled", hint)
