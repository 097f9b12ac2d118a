"""A stand-in for an Azure Key Vault and its sign-in, built from their documentation."""

import itertools
import re
import secrets
import ssl
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import jwt
from cryptography import x509

from ..certificates import self_signed
from ..proxy import Proxy, Reply, Seen, json_reply, proxy_for
from .github import audience_of

# For any other tenant, Microsoft's library asks Microsoft whether the sign-in host is genuine.
_TENANT = "adfs"
_RESOURCE = "https://vault.azure.net"
_GET = re.compile(r"/secrets/([0-9A-Za-z-]+)/?(\w*)\?api-version=[\w.-]+")
_LIST = re.compile(r"/secrets/([0-9A-Za-z-]+)/versions\?api-version=[\w.-]+(?:&\$skiptoken=(\d+))?")
# A server may send fewer than the 25 that are its default.
_PAGE_SIZE = 2


class KeyVault:
    api: Proxy
    sign_in: Proxy
    settings: dict[str, str]
    """The provider's block."""
    variables: dict[str, str]
    """They sign in as a service principal, and trust the stand-in's certificate."""

    def __init__(self) -> None:
        self.token = secrets.token_hex()
        self.client_secret = secrets.token_hex()
        self.certificate = ""
        """That of the service principal, in PEM, if it has one."""
        self.tenant = _TENANT
        self.denied: set[str] = set()
        self.may_list = True
        # Dates count whole seconds, so each version here is a second younger than the last.
        self._clock = itertools.count(int(time.time()))
        self._versions: dict[str, dict[str, Any]] = defaultdict(dict)

    def add(self, secret: str, text: str, **attributes: object) -> str:
        """A new version. Gives its id."""
        version, versions = secrets.token_hex(16), self._versions[secret.lower()]
        versions[""] = versions[version] = {
            "id": f"{self.api.address}/secrets/{secret}/{version}",
            "value": text,
            "attributes": {"enabled": True, "created": next(self._clock), **attributes},
        }
        return version

    def disable(self, secret: str, version: str) -> None:
        self._versions[secret.lower()][version]["attributes"]["enabled"] = False

    def delete(self, secret: str) -> None:
        del self._versions[secret.lower()]

    def answer(self, seen: Seen) -> Reply:
        if seen.headers.get("authorization") != f"Bearer {self.token}":
            authority = f"{self.sign_in.address}/{self.tenant}"
            challenge = f'Bearer authorization="{authority}", resource="{_RESOURCE}"'
            body = {"error": {"code": "Unauthorized", "message": "The request has no valid token."}}
            return json_reply(401, body, **{"WWW-Authenticate": challenge})
        if found := _LIST.fullmatch(seen.path):
            return self._page(found[1], int(found[2] or 0))
        if not (found := _GET.fullmatch(seen.path)):
            return _error(400, "BadParameter")
        if found[1].lower() in self.denied:
            return _error(403, "Forbidden", "ForbiddenByRbac")
        if not (secret := self._versions.get(found[1].lower(), {}).get(found[2])):
            return _error(404, "SecretNotFound")
        if not secret["attributes"]["enabled"]:
            return _error(403, "Forbidden", "SecretDisabled")
        return json_reply(200, secret)

    def _page(self, secret: str, start: int) -> Reply:
        if not self.may_list or secret.lower() in self.denied:
            return _error(403, "Forbidden", "AccessDenied")
        # The real one's order is not that of time either.
        versions = sorted(self._versions.get(secret.lower(), {}).items())
        listed = [{"id": v["id"], "attributes": v["attributes"]} for name, v in versions if name]
        end = start + _PAGE_SIZE
        link = f"{self.api.address}/secrets/{secret}/versions?api-version=7.4&$skiptoken={end}"
        page = {"value": listed[start:end], "nextLink": link if end < len(listed) else None}
        return json_reply(200, page)

    def grant(self, seen: Seen) -> Reply:
        if seen.path.endswith("/.well-known/openid-configuration"):
            base = f"{self.sign_in.address}/{_TENANT}"
            ends = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token")}
            return json_reply(200, {"issuer": base, **ends})
        if seen.path.startswith("/identity?"):
            return json_reply(200, {"access_token": self.token, "expires_on": 2**32})
        form = parse_qs(seen.body.decode())
        if "client_assertion" in form:
            if not self._accepts(form["client_assertion"][0]):
                reason = "AADSTS700212: No federated credential has this audience."
                return json_reply(401, {"error": "invalid_client", "error_description": reason})
        elif form["client_secret"] != [self.client_secret]:
            reason = f"AADSTS7000215: {form['client_secret'][0]} is not the client's secret."
            return json_reply(401, {"error": "invalid_client", "error_description": reason})
        if form["scope"] != [f"{_RESOURCE}/.default"]:
            return json_reply(400, {"error": "invalid_scope"})
        return json_reply(200, {"access_token": self.token, "expires_in": 3599})

    def _accepts(self, assertion: str) -> bool:
        """Take a job's token, or one that is signed with the certificate's key."""
        if not self.certificate:
            return audience_of(assertion) == "api://AzureADTokenExchange"
        key: Any = x509.load_pem_x509_certificate(self.certificate.encode()).public_key()
        return bool(jwt.PyJWS().decode(assertion, key, ["RS256", "PS256"]))


@contextmanager
def key_vault(folder: Path) -> Iterator[KeyVault]:
    vault, tls = KeyVault(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (pair := folder / "key-vault.pem").write_text("".join(self_signed()))
    tls.load_cert_chain(pair)
    with proxy_for(vault.answer, tls) as vault.api, proxy_for(vault.grant, tls) as vault.sign_in:
        vault.settings = {"vaultUrl": vault.api.address}
        vault.variables = {
            "AZURE_AUTHORITY_HOST": vault.sign_in.address,
            "AZURE_TENANT_ID": _TENANT,
            "AZURE_CLIENT_ID": "stand-in",
            "AZURE_CLIENT_SECRET": vault.client_secret,
            "REQUESTS_CA_BUNDLE": str(pair),
        }
        yield vault


def _error(status: int, code: str, inner: str = "") -> Reply:
    more = {"innererror": {"code": inner}} if inner else {}
    return json_reply(status, {"error": {"code": code, "message": "(stand-in)", **more}})
