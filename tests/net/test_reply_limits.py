"""A reply past its limit is refused, whichever server or tool sends it."""

import gzip
import json
from itertools import product
from urllib.parse import parse_qs, urlsplit

import pytest

from devtools.proxy import json_reply, proxy_for
from tazuna_pulumi.core.problems import ProblemError
from tazuna_pulumi.kube.client import SecretsApi
from tazuna_pulumi.kube.kubeconfig import Connection
from tazuna_pulumi.net.failure import Failure
from tazuna_pulumi.net.process import run_tool
from tazuna_pulumi.net.replies import MAX_REPLY_BYTES
from tests.support import items

TOO_MUCH = b" " * (MAX_REPLY_BYTES + 100_000)
# The server keeps the connection open, so a reader without a limit would wait for the rest.
ENDLESS = {"Content-Length": str(10**15)}
FLOODS = {
    "endless": (200, TOO_MUCH, ENDLESS),
    "endless error": (500, TOO_MUCH, ENDLESS),
    "packed": (200, gzip.compress(TOO_MUCH), {"Content-Encoding": "gzip"}),
}
# The fixture, its server, the provider's type and a uri.
SOURCES = {
    "vault": ("vault_proxy", None, "vault", "vault://secret/db"),
    "aws": ("aws_proxy", None, "aws", "secretsmanager://db"),
    "kubernetes": ("kube_proxy", None, "kubernetes", "kubernetes://default/db"),
    "connect": ("connect", "api", "onepassword", "op://h/prod/db"),
    "gcp": ("gcp", "api", "gcp", "gcp://db"),
    "gcp sign-in": ("gcp", "sign_in", "gcp", "gcp://db"),
    "azure": ("azure", "api", "azure", "azure://db"),
    "azure sign-in": ("azure", "sign_in", "azure", "azure://db"),
}


# botocore unpacks no reply.
@pytest.mark.parametrize(
    ("source", "flood"), [each for each in product(SOURCES, FLOODS) if each != ("aws", "packed")]
)
def test_a_source_that_floods(repo, request, source, flood):
    fixture, part, kind, uri = SOURCES[source]
    server = request.getfixturevalue(fixture)
    (getattr(server, part) if part else server).intercept = lambda _: FLOODS[flood]
    repo.provider("source", kind, **getattr(server, "settings", {}))
    repo.manifest("app", provider="source", secrets=[{"uri": uri, "items": items("value")}])
    errors = repo.errors("build")
    assert errors.startswith("app.yaml:")
    assert "larger than the limit of 16 MiB" in errors


def test_a_packed_reply_within_the_limit_is_read(repo, vault, vault_proxy):
    vault.write_data("secret/data/packed", data={"data": {"A": "1"}})

    def packed(seen):
        body = json.dumps(vault.adapter.get(seen.path)).encode()
        return 200, gzip.compress(body), {"Content-Encoding": "gzip"}

    vault_proxy.intercept = packed
    repo.provider("source", "vault")
    entry = {"uri": "vault://secret/packed", "all": True}
    repo.manifest("app", provider="source", secrets=[entry])
    assert repo.data() == {"A": b"1"}


def listed(answer):
    """Lists a namespace of a stand-in for the API server, which answers by the page size."""

    def reply(seen):
        return answer(int(parse_qs(urlsplit(seen.path).query)["limit"][0]))

    with proxy_for(reply) as server:
        return SecretsApi(Connection("c", server.address, "", {}, {})).list_whole("shop")


def test_large_secrets_are_listed_in_smaller_pages():
    page = {"metadata": {}, "items": [{"metadata": {"name": "db", "namespace": "shop"}}]}
    found = listed(lambda size: FLOODS["packed"] if size > 5 else json_reply(200, page))
    assert len(found) == 1


def test_a_list_without_an_end():
    with pytest.raises(ProblemError, match="passes the limit of 256 MiB"):
        listed(lambda _: json_reply(200, {"metadata": {"continue": "more"}, "items": []}))


@pytest.mark.parametrize("script", ["yes", "yes >&2"])
def test_a_tool_that_never_stops_printing(script):
    with pytest.raises(Failure, match='the output of "sh" is larger than the limit of 64 MiB'):
        run_tool(["sh", "-c", script], timeout=120, install_hint="")
