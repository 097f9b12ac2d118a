"""Learns which token a Key Vault asks for, and reads secrets from its REST API."""

import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...contract import Cause, Caution, Failure, Fields, Request, Run, Version, quote
from ...contract.http import Api, Reply
from ...contract.json_values import stored_fields
from ...contract.tools import within
from ..external_secrets import text_fields
from ..versions import (
    MAX_PAGES,
    Locking,
    Metadata,
    parse_time,
    parse_version,
    required,
    too_many_versions,
)
from . import VERSION_ID, AzureConfig, SecretId
from .sign_in import SIGN_IN_HINT, Challenge, token_for

_API_VERSION = "7.4"
_PUBLIC_CLOUD = "vault.azure.net"


class Secret(NamedTuple):
    origin: str
    text: str
    metadata: Metadata

    def __repr__(self) -> str:
        return f"Secret({self.origin!r})"


class Client:
    def __init__(self, config: AzureConfig, run: Run, locking: Locking, first: SecretId) -> None:
        """Get a token for the vault's tenant, which the vault names when it refuses `first`."""
        self._dialect = config.dialect
        self._locking = locking
        address, timeout = config.vault_url.reveal(), run.timeout
        hint = 'check the network, and the provider\'s "vaultUrl"'
        self._api = Api("Azure Key Vault", address, timeout=timeout, hint=hint)
        if (reply := self._get(first)).status == 401:
            challenge = parse_challenge(reply.headers.get("WWW-Authenticate", ""), address)
            ask = partial(within, timeout, "Azure's sign-in", lambda: token_for(challenge, run))
            self._api.headers["Authorization"] = f"Bearer {run.once(challenge, ask)}"

    def answer(self, secret: Secret, request: Request) -> Fields:
        read = partial(text_fields, path_first=True) if self._dialect else stored_fields
        return secret.metadata.added_to(read(secret.origin, secret.text, request))

    def read(self, wanted: SecretId) -> Secret:
        origin, item = _origin(wanted), wanted.item
        locked = self._locking.locked_id(item, VERSION_ID)
        reply = self._get(wanted._replace(version=locked or wanted.version))
        text, attributes = reply.json("value"), reply.json("attributes") or {}
        is_served = reply.status == 200 and isinstance(text, str)
        if not is_served or attributes.get("enabled") is False:
            refusal = _disabled(origin) if is_served else self._refusal(reply, origin, "get")
            is_gone = locked and refusal.cause in (Cause.NOT_FOUND, Cause.UNREADABLE)
            raise self._locking.gone(item) if is_gone else refusal
        # Key Vault gives a secret outside its dates too.
        now, warnings = time.time(), []
        if (attributes.get("exp") or now) < now:
            hint = "store a new version, or move its expiry date"
            warnings.append(Caution("has expired", hint, advisory=True))
        if (attributes.get("nbf") or now) > now:
            hint = "name an older one with ?version=<id>"
            warnings.append(Caution("is not active yet", hint, advisory=True))
        expiry = parse_time(attributes.get("exp") or None)
        versions = self._locking.reported(item, _version(reply.json()))
        return Secret(
            origin, text, Metadata(versions, {origin: expiry} if expiry else {}, warnings)
        )

    def history(self, wanted: SecretId) -> list[Version]:
        """List the enabled versions, the newest first. Key Vault lists them in no useful order."""
        enabled = (each for each in self._listed(wanted) if each["attributes"].get("enabled", True))
        versions = [required(_version(each), wanted.item) for each in enabled]
        # Dates count whole seconds, so only a read tells which of one second's is the newest.
        has_tie = len({each.created for each in versions}) < len(versions)
        newest = _version(self._get(wanted).json()) if has_tie else None
        return sorted(versions, key=lambda each: (each.created, each == newest), reverse=True)

    def _listed(self, wanted: SecretId) -> Iterator[dict[str, Any]]:
        query = f"api-version={_API_VERSION}"
        for _ in range(MAX_PAGES):
            reply = self._api.get(f"/secrets/{wanted.secret}/versions?{query}")
            if reply.status == 404 and reply.json("error"):
                return
            if reply.status != 200 or not isinstance(page := reply.json("value"), list):
                raise self._refusal(reply, f"the versions of {_origin(wanted)}", "list")
            yield from page
            # Only the link's query is followed, so the token stays with this vault.
            if not (query := urlsplit(reply.json("nextLink") or "").query):
                return
        raise too_many_versions(wanted.item)

    def _get(self, wanted: SecretId) -> Reply:
        path = "/".join(filter(None, wanted))
        return self._api.get(f"/secrets/{path}?api-version={_API_VERSION}")

    def _refusal(self, reply: Reply, origin: str, permission: str) -> Failure:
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
            hint = f'grant the role "Key Vault Secrets User", or "{permission}" in an access policy'
            return Failure(Cause.DENIED, f"access to {origin} is denied", hint)
        if reply.status == 404 and reply.json("error"):
            hint = "check its name and the vault; `az keyvault secret recover` undoes a delete"
            return Failure(Cause.NOT_FOUND, f"{origin} does not exist", hint)
        return self._api.unusable(reply, origin)


def _origin(wanted: SecretId) -> str:
    which = f" (version {wanted.version})" if wanted.version else ""
    return f"the Key Vault secret {quote(wanted.secret)}{which}"


def _version(described: object) -> Version | None:
    if not isinstance(described, dict):
        return None
    found = re.search(rf"/secrets/[^/]+/({VERSION_ID})\Z", str(described.get("id")))
    created = (described.get("attributes") or {}).get("created")
    return parse_version(found and found[1], created)


def _disabled(origin: str) -> Failure:
    hint = "enable it, or name another version with ?version=<id>"
    return Failure(Cause.UNREADABLE, f"{origin} is disabled", hint)


def parse_challenge(header: str, vault_url: str) -> Challenge:
    """Read WWW-Authenticate. Raises Failure for another domain, so a wrong host gets no token."""
    parts = dict(re.findall(r'(\w+)="([^"]*)"', header))
    resource = re.match(r"https://([\w.-]+)", parts.get("scope") or parts.get("resource", ""))
    authority = parts.get("authorization") or parts.get("authorization_uri", "")
    named = re.match(r"https://[^/]+/([\w.-]+)", authority)
    # AD FS, as on Azure Stack, has no tenants.
    tenant = named[1] if named and not named[1].lower().endswith("adfs") else None
    host = urlsplit(vault_url).hostname or ""
    if resource and host.endswith(f".{resource[1].lower()}"):
        return Challenge(resource[1], tenant)
    # An emulator has no name in any cloud.
    if host in ("localhost", "127.0.0.1", "::1"):
        return Challenge(_PUBLIC_CLOUD, tenant)
    message = 'the server at "vaultUrl" is not in the domain whose token it asks for'
    raise Failure(Cause.INVALID, message, f"write the vault's own https://<name>.{_PUBLIC_CLOUD}")
