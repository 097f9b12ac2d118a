"""A stand-in for Infisical's logins and its list of a folder's secrets, built from its source."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ..proxy import Proxy, Reply, Seen, json_reply, proxy_for
from .github import audience_of

PROJECT_ID = "0b9c1d52-6f0e-4a39-9d0c-3f1f6f0a7e11"
PROJECT_SLUG = "shop"
IDENTITY = "an-identity"
AUDIENCE = "infisical"
_REFUSALS_TO_LOCK = 3

Object = dict[str, Any]


class Infisical:
    """A folder is written as in a uri: "prod/app", or "prod" for an environment's root."""

    api: Proxy
    settings: dict[str, str]
    """The provider's block."""

    def __init__(self) -> None:
        self.client_secret = secrets.token_hex()
        self.variables = {
            "INFISICAL_UNIVERSAL_AUTH_CLIENT_ID": "stand-in",
            "INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET": self.client_secret,
        }
        self.token_seconds = 2_592_000
        self.tokens: dict[str, float] = {}
        """When each token that is not revoked expires."""
        self.denied: set[str] = set()
        self.imports: dict[str, list[str]] = defaultdict(list)
        self._folders: dict[str, list[Object]] = {}
        self._refusals = 0

    def add(self, folder: str, values: Mapping[str, str], **attributes: object) -> None:
        usual = {"type": "shared", "secretValueHidden": False, "version": 1}
        self._folders.setdefault(folder, []).extend(
            {"secretKey": key, "secretValue": text, **usual, **attributes}
            for key, text in values.items()
        )

    def new_token(self) -> str:
        self.tokens[token := secrets.token_hex()] = time.monotonic() + self.token_seconds
        return token

    def answer(self, seen: Seen) -> Reply:
        url = urlsplit(seen.path)
        query, body = dict(parse_qsl(url.query)), json.loads(seen.body or "{}")
        match seen.method, url.path:
            case "POST", "/api/v1/auth/universal-auth/login":
                return self._universal_login(body)
            case "POST", "/api/v1/auth/oidc-auth/login":
                if body["identityId"] != IDENTITY:
                    return _error(404, "NotFound", "OIDC auth method not found for identity")
                if audience_of(body["jwt"]) != AUDIENCE:
                    return _error(401, "UnauthorizedError", "Access denied")
                return self._granted()
            case "POST", "/api/v1/auth/token/revoke":
                del self.tokens[body["accessToken"]]
                return json_reply(200, {"message": "Successfully revoked access token"})
            case "GET", "/api/v4/secrets":
                return self._list(seen, query, query["projectId"] == PROJECT_ID)
            case "GET", "/api/v3/secrets/raw":
                return self._list(seen, query, query["workspaceSlug"] == PROJECT_SLUG)
        return _error(404, "Not Found", f"Route {seen.method}:{seen.path} not found")

    def _universal_login(self, body: Object) -> Reply:
        if self._refusals >= _REFUSALS_TO_LOCK:
            return _error(401, "UnauthorizedError", "This auth method is temporarily locked")
        if body != {"clientId": "stand-in", "clientSecret": self.client_secret}:
            self._refusals += 1
            return _error(401, "UnauthorizedError", "Invalid credentials")
        return self._granted()

    def _granted(self) -> Reply:
        return json_reply(200, {"accessToken": self.new_token(), "expiresIn": self.token_seconds})

    def _list(self, seen: Seen, query: Mapping[str, str], is_the_project: bool) -> Reply:
        expiry = self.tokens.get(seen.headers.get("authorization", "").removeprefix("Bearer "))
        if expiry is None:
            return _error(401, "UnauthorizedError", "The token has been revoked")
        if expiry < time.monotonic():
            return _error(403, "TokenError", "Your token has expired")
        if not is_the_project:
            return _error(404, "NotFound", "Project with that name not found")
        if query["expandSecretReferences"] != "false":
            return _error(501, "NotImplemented", "The stand-in expands no references")
        folder = query["environment"] + query["secretPath"].rstrip("/")
        if folder in self.denied:
            return _error(403, "PermissionDenied", "You are not allowed to read the values")
        below = [each for each in self._folders if each.startswith(f"{folder}/")]
        listed = [folder, *(below if query.get("recursive") == "true" else ())]
        if self._folders.keys().isdisjoint(listed):
            return _error(404, "SecretPathNotFound", "Folder with that path was not found")
        imports = [
            {"environment": environment, "secretPath": f"/{path}", "secrets": self._folders[each]}
            for each in (self.imports[folder] if query.get("include_imports") == "true" else ())
            for environment, _, path in [each.partition("/")]
        ]
        found = [
            {"secretPath": "/" + each.partition("/")[2], **secret}
            for each in listed
            for secret in self._folders.get(each, ())
        ]
        return json_reply(200, {"secrets": found, "imports": imports})


@contextmanager
def infisical_server() -> Iterator[Infisical]:
    stand_in = Infisical()
    with proxy_for(stand_in.answer) as stand_in.api:
        stand_in.settings = {"project": PROJECT_ID, "address": stand_in.api.address}
        yield stand_in


def _error(status: int, kind: str, message: str) -> Reply:
    body = {"statusCode": status, "error": kind, "message": f"{message} (stand-in)"}
    return json_reply(status, body)
