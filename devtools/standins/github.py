"""A stand-in for the issuer of GitHub Actions' job tokens. Its tokens are real signed JWTs."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from urllib.parse import parse_qs, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from ..proxy import Proxy, Reply, Seen, json_reply, proxy_for

REPOSITORY = "example/infrastructure"
DEFAULT_AUDIENCE = "https://github.com/example"
_KEY_ID = "stand-in"


class Issuer:
    api: Proxy
    variables: dict[str, str]
    """Those that a job with "id-token: write" has."""

    def __init__(self) -> None:
        self.bearer = secrets.token_hex()
        self.issued: list[str] = []
        self.claims = {
            "sub": f"repo:{REPOSITORY}:environment:production",
            "repository": REPOSITORY,
            "environment": "production",
            "ref": "refs/heads/main",
        }

    def token(self, audience: str = DEFAULT_AUDIENCE, seconds: int = 300) -> str:
        expiry = int(time.time()) + seconds
        times = {"iat": expiry - 300, "nbf": expiry - 900, "exp": expiry}
        own = {"iss": self.api.address, "aud": audience, "jti": secrets.token_hex()}
        self.issued.append(jwt.encode(self.claims | times | own, _key(), "RS256", {"kid": _KEY_ID}))
        return self.issued[-1]

    def answer(self, seen: Seen) -> Reply:
        url = urlsplit(seen.path)
        if url.path == "/.well-known/openid-configuration":
            keys = {"jwks_uri": f"{self.api.address}/.well-known/jwks"}
            algorithms = {"id_token_signing_alg_values_supported": ["RS256"]}
            return json_reply(200, {"issuer": self.api.address, **keys, **algorithms})
        if url.path == "/.well-known/jwks":
            public = json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(_key().public_key()))
            return json_reply(200, {"keys": [public | {"kid": _KEY_ID, "alg": "RS256"}]})
        query = parse_qs(url.query)
        if seen.headers.get("authorization") != f"Bearer {self.bearer}":
            return json_reply(401, {"message": "(stand-in)"})
        if query.get("api-version") != ["2.0"]:
            return json_reply(400, {"message": "(stand-in)"})
        return json_reply(200, {"value": self.token(query.get("audience", [DEFAULT_AUDIENCE])[0])})


@contextmanager
def github_issuer() -> Iterator[Issuer]:
    issuer = Issuer()
    with proxy_for(issuer.answer) as issuer.api:
        issuer.variables = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{issuer.api.address}/idtoken/1?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": issuer.bearer,
        }
        yield issuer


def audience_of(token: str) -> str:
    """The audience of a token, or "" if this issuer has not signed it or it has expired."""
    try:
        options: jwt.types.Options = {"verify_aud": False}
        return str(jwt.decode(token, _key().public_key(), ["RS256"], options)["aud"])
    except jwt.InvalidTokenError:
        return ""


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)
