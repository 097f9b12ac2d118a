"""Finds the address, token and TLS settings where the `vault` and `bao` commands find them."""

import os
import re
import ssl
from collections.abc import Mapping
from pathlib import Path

from ...contract import Cause, Failure, quote
from ...contract.http import Endpoint, Hints, RetryPolicy, tls_context, trust
from ...contract.json_values import parse_json
from ...contract.tools import run_tool

_TRANSIENT_STATUSES = frozenset((412, 429, *range(500, 600))) - {501}
_TRUE, _FALSE = ("1", "t", "true"), ("", "0", "f", "false")
_STRING = r'"(?:[^"\\\n]|\\.)*"'
# This finds the setting in an HCL or JSON file. Strings and comments are matched to skip them.
_TOKEN_HELPER = re.compile(
    rf'"?token_helper"?\s*[=:]\s*({_STRING})|{_STRING}|(?:#|//).*|/\*(?s:.*?)\*/'
)


class Settings:
    """The settings for one server. A Failure names a variable, and never shows its text."""

    def __init__(self, address: str) -> None:
        """`address` is the provider's own, if it has one."""
        vault, bao = _addresses("VAULT"), _addresses("BAO")
        wanted = _comparable(address)
        self._is_bao = (wanted in bao and wanted not in vault) if address else _prefers_bao()
        # `bao` falls back on VAULT_*. `vault` never reads BAO_*, but they serve here as long as
        # they are not another server's.
        own, other = (bao, vault) if self._is_bao else (vault, bao)
        self._two_servers = bool(other) and not other & ({wanted} if address else own)
        if self._is_bao:
            self._prefixes = ["BAO", "VAULT"]
        elif self._two_servers:
            self._prefixes = ["VAULT"]
        else:
            self._prefixes = ["VAULT", "BAO"]
        self.address = (address or _address(self._prefixes[0])).rstrip("/")
        if not self.address:
            hint = 'set "vault.address" on the provider, or VAULT_ADDR'
            raise Failure(Cause.UNAVAILABLE, "Vault has no address", hint)
        if not self.address.lower().startswith(("http://", "https://", "unix://")):
            name = "AGENT_ADDR" if os.environ.get(f"{self._prefixes[0]}_AGENT_ADDR") else "ADDR"
            raise self.invalid(name, "must start with https://, http:// or unix://")
        self._unix_socket = self.address.partition("unix://")[2]
        self.url = "http://localhost" if self._unix_socket else self.address

    def variable(self, name: str) -> str:
        """Return the full name of the variable in effect, such as BAO_CACERT for CACERT."""
        for prefix in self._prefixes:
            variable = f"{prefix}_{name}"
            # An empty BAO_* is how `bao` is kept from a VAULT_* variable.
            if os.environ.get(variable) or (self._is_bao and variable in os.environ):
                return variable
        return f"{self._prefixes[0]}_{name}"

    def text(self, name: str) -> str:
        return os.environ.get(self.variable(name), "")

    def flag(self, name: str) -> bool:
        if self.text(name).lower() not in (*_TRUE, *_FALSE):
            raise self.invalid(name, "must be true or false")
        return self.text(name).lower() in _TRUE

    def invalid(self, name: str, reason: str) -> Failure:
        return Failure(Cause.INVALID, f"{self.variable(name)} {reason}")

    def retries(self) -> RetryPolicy:
        if not re.fullmatch("[0-9]{0,9}", times := self.text("MAX_RETRIES")):
            raise self.invalid("MAX_RETRIES", "must be a whole number")
        return RetryPolicy(int(times or 4), _TRANSIENT_STATUSES, outlast_quota=not times)

    def headers(self, namespace: str) -> dict[str, str]:
        own = {"X-Vault-Request": "true", "X-Vault-Namespace": namespace}
        extra = parse_json(self.text("HEADERS") or "{}")
        if not (isinstance(extra, dict) and all(isinstance(each, str) for each in extra.values())):
            raise self.invalid("HEADERS", "must be a JSON object of strings")
        headers = extra | {name: text for name, text in own.items() if text}
        require_header_text(headers)
        return headers

    def endpoint(self, server: str) -> Endpoint:
        """Say how to reach Vault's server, or another that it redirects to."""
        return Endpoint(
            server,
            tls=self._tls() if server.startswith("https:") else None,
            server_name=self.text("TLS_SERVER_NAME"),
            proxy=self.text("PROXY_ADDR") or self.text("HTTP_PROXY"),
            any_proxy=False,
            unix_socket=self._unix_socket if server == self.url else "",
        )

    def hints(self) -> Hints:
        return Hints(
            tls=f"check that the server speaks TLS, and that {self.variable('CACERT')} holds "
            f"its CA;\n{self.variable('TLS_SERVER_NAME')} gives another host name to expect",
            proxy=f"check {self.variable('PROXY_ADDR')}, or HTTPS_PROXY and NO_PROXY",
        )

    def token_in_variable(self) -> tuple[str, str]:
        """Return the variable that gives a token, and that token. Both are empty without one."""
        for prefix in self._prefixes:
            if token := os.environ.get(f"{prefix}_TOKEN"):
                return f"{prefix}_TOKEN", token.strip()
            if prefix == "BAO" and (path := os.environ.get("BAO_TOKEN_PATH")):
                return "BAO_TOKEN_PATH", _read(path, "the file in BAO_TOKEN_PATH").strip()
            if self._is_bao and (
                "BAO_TOKEN" in os.environ or (self._two_servers and self._token_helper())
            ):
                break
        return "", ""

    def users_own_token(self, timeout: float) -> str:
        """Return the token that `vault login` has left, or "" if there is none."""
        if not (helper := self._token_helper()):
            return _read_if_present(os.path.expanduser("~/.vault-token"), "~/.vault-token").strip()
        done = run_tool(
            [os.path.abspath(helper), "get"],
            timeout=timeout,
            install_hint="it is the token_helper in the configuration of Vault's command",
            # A helper may keep a token for each server.
            variables={f"{prefix}_ADDR": self.address for prefix in self._prefixes},
        )
        if done.returncode:
            message = f"the token_helper {quote(helper)} ended with status {done.returncode}"
            hint = 'its output is not shown; run it with "get"'
            raise Failure(Cause.NOT_SIGNED_IN, message, hint)
        return done.stdout.decode(errors="replace").strip()

    def _token_helper(self) -> str:
        file = self.text("CONFIG_PATH") or ("~/.bao" if self._is_bao else "~/.vault")
        text = _read_if_present(os.path.expanduser(file), "the configuration of Vault's command")
        literal = next(filter(None, _TOKEN_HELPER.findall(text)), '""')
        return str(parse_json(literal) or "")

    def _tls(self) -> ssl.SSLContext:
        tls = tls_context(verify=not self.flag("SKIP_VERIFY"))
        variables = map(self.variable, ("CACERT", "CACERT_BYTES", "CAPATH"))
        name = next(filter(os.environ.get, variables), "")
        if name.endswith("_BYTES"):
            pem = os.environ[name].encode("ascii", "ignore").decode()
            try:
                tls.load_verify_locations(cadata=pem)
            except (OSError, ValueError):
                raise self.invalid("CACERT_BYTES", "gives no certificate in PEM form") from None
        else:
            trust(tls, name)
        if certificate := self.text("CLIENT_CERT"):
            try:
                tls.load_cert_chain(certificate, self.text("CLIENT_KEY") or None, password="")
            except OSError:
                reason = f"and {self.variable('CLIENT_KEY')} must name a certificate and its key"
                raise self.invalid("CLIENT_CERT", reason) from None
        return tls


def require_header_text(headers: Mapping[str, str]) -> None:
    for name, text in headers.items():
        if not (text.isascii() and text.isprintable()):
            message = f"the text for the header {name} has a line break, or is not ASCII"
            raise Failure(Cause.UNAVAILABLE, message)


def _address(prefix: str) -> str:
    return os.environ.get(f"{prefix}_AGENT_ADDR") or os.environ.get(f"{prefix}_ADDR", "")


def _addresses(prefix: str) -> set[str]:
    names = (f"{prefix}_AGENT_ADDR", f"{prefix}_ADDR")
    return {_comparable(os.environ[name]) for name in names if os.environ.get(name)}


def _prefers_bao() -> bool:
    return bool(_address("BAO")) and not os.environ.get("VAULT_ADDR")


def _comparable(address: str) -> str:
    return re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", address.lower().rstrip("/"))


def _read_if_present(file: str, what: str) -> str:
    return _read(file, what) if os.path.isfile(file) else ""


def _read(file: str, what: str) -> str:
    try:
        return Path(file).read_text("utf-8-sig", "replace")
    except OSError as failure:
        raise Failure(Cause.NOT_SIGNED_IN, f"cannot read {what}: {failure.strerror}") from None
