"""Our fetching against one read after another."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import hvac

from devtools.proxy import Proxy, proxy_for
from devtools.servers import vault_server
from devtools.standins.azure import KeyVault, key_vault
from devtools.standins.connect import Connect, connect_server
from devtools.standins.gcp import SecretManager, secret_manager
from devtools.standins.op import op_id, read_log
from devtools.tools import ROOT

from .measure import Sample, Shell, compare
from .workloads import KEYS, numbered, values_of, write_repository

DELAY = 0.02
_ITEMS = numbered(200)


def _fetch(shell: Shell, way: str, uris: Mapping[str, str], requests: Callable[[], int]) -> Sample:
    before = requests()
    shell = shell.within(".", PYTHONPATH=str(ROOT))
    sample, seconds = shell.run(sys.executable, "-m", "benchmarks.fetchers", way, *uris.values())
    return sample._replace(seconds=float(seconds), amount=requests() - before)


def onepassword(shell: Shell, count: int, vaults: int, *, target: str) -> None:
    def named(key: str, name: str) -> dict[str, object]:
        return {"id": op_id(name), key: name}

    def item(name: str) -> dict[str, object]:
        fields = [{"id": key, "value": text} for key, text in values_of(name).items()]
        return named("title", name) | {"fields": fields}

    contents = {f"v{number}": numbered(count)[number::vaults] for number in range(vaults)}
    stored = [named("name", v) | {"items": list(map(item, names))} for v, names in contents.items()]
    data = shell.folder / "op.json"
    data.write_text(json.dumps({"vaults": stored, "latency": 1}))
    uris = {name: f"op://host/{v}/{name}" for v, names in contents.items() for name in names}
    write_repository(shell.folder, "type: onepassword", uris)

    def requests() -> int:
        return sum(call["requests"] for call in read_log(data))

    shell = shell.within(".", STANDIN_OP_DATA=str(data))
    compare(
        f"1Password, {count} item(s) in {vaults} vault(s); modelled, with the stand-in for op",
        partial(_fetch, shell, "ours", uris, requests),
        partial(_fetch, shell, "op", uris, requests),
        rounds=3,
        target=target,
        unit="requests",
    )


@contextmanager
def filled_vault(shell: Shell, names: Iterable[str]) -> Iterator[tuple[Shell, hvac.Client, Proxy]]:
    """A real Vault with these secrets, and a shell that reaches it through a delaying proxy."""
    with vault_server(shell.env, shell.folder) as real, proxy_for(real["VAULT_ADDR"]) as proxy:
        client = hvac.Client(real["VAULT_ADDR"], real["VAULT_TOKEN"])
        for name in names:
            client.secrets.kv.v2.create_or_update_secret(name, values_of(name))
        proxy.delay = DELAY
        yield shell.within(".", **real | {"VAULT_ADDR": proxy.address}), client, proxy


def vault(shell: Shell) -> None:
    uris = {name: f"vault://secret/{name}" for name in numbered(500)}
    write_repository(shell.folder, "type: vault, vault: {auth: {approle: {}}}", uris)
    with filled_vault(shell, uris) as (signed_in, client, proxy):
        compare(
            "Vault, 500 paths, 20 ms added to each request",
            partial(_fetch, signed_in, "ours", uris, lambda: len(proxy.seen)),
            partial(_fetch, signed_in, "hvac", uris, lambda: len(proxy.seen)),
            rounds=5,
            target="6x faster",
            unit="requests",
        )
        logging_in = signed_in.within(".", VAULT_TOKEN="", **_app_role(client))
        compare(
            "Vault, the same with an AppRole login, against a token",
            partial(_fetch, logging_in, "ours", uris, lambda: len(proxy.seen)),
            partial(_fetch, signed_in, "ours", uris, lambda: len(proxy.seen)),
            rounds=5,
            target="one request to log in, and one to revoke",
            unit="requests",
        )


def against_vals(shell: Shell) -> None:
    """Time the whole of `build` against `vals eval`, which has to be on PATH."""
    if not shutil.which("vals", path=shell.env["PATH"]):
        print("Vault, against vals: skipped, because vals is not on PATH\n")
        return
    uris = {name: f"vault://secret/{name}" for name in numbered(500)}
    write_repository(shell.folder, "type: vault", uris)
    references = {name: {key: f"ref+{uri}#/{key}" for key in KEYS} for name, uri in uris.items()}
    (shell.folder / "vals.json").write_text(json.dumps(references))
    with filled_vault(shell, uris) as (signed_in, _, proxy):

        def timed(*command: str) -> Sample:
            before = len(proxy.seen)
            sample, _ = signed_in.run(*command)
            return sample._replace(amount=len(proxy.seen) - before)

        compare(
            "Vault, `build` of 500 paths against `vals eval`, 20 ms added to each request",
            partial(timed, "tazuna-pulumi", "build", "--show-secrets"),
            partial(timed, "vals", "eval", "-f", "vals.json"),
            rounds=3,
            target="15x faster",
            unit="requests",
        )


def _app_role(client: hvac.Client) -> dict[str, str]:
    """Make a role that reads every secret, and give the variables that log in with it."""
    client.sys.create_or_update_policy("read", 'path "secret/*" { capabilities = ["read"] }')
    client.sys.enable_auth_method("approle")
    roles = client.auth.approle
    roles.create_or_update_approle("read", token_policies=["read"])
    return {
        "VAULT_ROLE_ID": roles.read_role_id("read")["data"]["role_id"],
        "VAULT_SECRET_ID": roles.generate_secret_id("read")["data"]["secret_id"],
    }


def gcp(shell: Shell) -> None:
    with secret_manager(shell.folder) as server:
        for name in _ITEMS:
            server.add(name, json.dumps(values_of(name)).encode())
        server.sign_in.delay = DELAY
        _over_http(shell, "Google Secret Manager", "gcp", "gcp://", server)


def azure(shell: Shell) -> None:
    with key_vault(shell.folder) as server:
        for name in _ITEMS:
            server.add(name, json.dumps(values_of(name)))
        server.sign_in.delay = DELAY
        _over_http(shell, "Azure Key Vault", "azure", "azure://", server)


def connect(shell: Shell) -> None:
    with connect_server() as server:
        for name in _ITEMS:
            server.add(name, values_of(name))
        _over_http(shell, "1Password Connect", "onepassword", "op://host/prod/", server)


def _over_http(
    shell: Shell, title: str, kind: str, prefix: str, server: SecretManager | KeyVault | Connect
) -> None:
    uris = {name: prefix + name for name in _ITEMS}
    write_repository(shell.folder, f"type: {kind}, {kind}: {json.dumps(server.settings)}", uris)
    server.api.delay = DELAY
    shell = shell.within(".", **server.variables)
    compare(
        f"{title}, {len(uris)} items, 20 ms added to each request; with a stand-in",
        partial(_fetch, shell, "ours", uris, lambda: len(server.api.seen)),
        partial(_fetch, shell, "singly", uris, lambda: len(server.api.seen)),
        rounds=7,
        target="8x faster",
        unit="requests",
    )
