"""`build` under tazuna.lock, against the same files without one."""

import json
from collections.abc import Callable, Mapping
from functools import partial

import boto3

from devtools.proxy import Proxy, proxy_for
from devtools.servers import moto_server

from .measure import Sample, Shell, compare
from .sources import DELAY, filled_vault
from .workloads import numbered, values_of, write_repository


def _repositories(shell: Shell, provider: str, uris: Mapping[str, str]) -> tuple[Shell, Shell]:
    """The same files twice: with a lock of the present versions, and without one."""
    locked, free = shell.within("locked"), shell.within("free")
    for each in (locked, free):
        write_repository(each.folder, provider, uris)
    locked.run("tazuna-pulumi", "lock")
    return locked, free


def _build(shell: Shell, proxy: Proxy) -> Sample:
    proxy.seen.clear()
    return shell.run("tazuna-pulumi", "build")[0]._replace(amount=len(proxy.seen))


def _compare(
    title: str, shells: tuple[Shell, Shell], proxy: Proxy, rounds: int, target: str
) -> None:
    locked, free = (partial(_build, each, proxy) for each in shells)
    title += ", 20 ms added to each request"
    compare(title, locked, free, rounds=rounds, target=target, unit="requests")


def vault(shell: Shell) -> None:
    uris = {name: f"vault://secret/{name}" for name in numbered(500)}
    with filled_vault(shell, uris) as (signed_in, _, proxy):
        shells = _repositories(signed_in, "type: vault", uris)
        _compare("build, 500 locked Vault paths", shells, proxy, 31, "no slower")


def aws(shell: Shell) -> None:
    names = numbered(200)
    with moto_server(shell.env, shell.folder) as address, proxy_for(address) as proxy:
        session = boto3.Session("made-up", "made-up", region_name="us-east-1")
        secrets = session.client("secretsmanager", endpoint_url=address)
        parameters = session.client("ssm", endpoint_url=address)
        for name in names:
            secrets.create_secret(Name=name)
        writers: dict[str, Callable[[str, str], object]] = {
            "secretsmanager://": lambda name, text: secrets.put_secret_value(
                SecretId=name, SecretString=text
            ),
            "parameter:///app/": lambda name, text: parameters.put_parameter(
                Name=f"/app/{name}", Value=text, Type="SecureString", Overwrite=True
            ),
        }
        proxy.delay = DELAY
        keys = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "made-up")
        shell = shell.within(".", AWS_REGION="us-east-1", AWS_ENDPOINT_URL=proxy.address, **keys)
        for prefix, write in writers.items():
            scheme, uris = prefix.partition(":")[0], {name: prefix + name for name in names}
            title = f"build, {len(names)} {scheme}:// items in moto"
            for name in names:
                write(name, json.dumps(values_of(name)))
            shells = _repositories(shell.within(scheme), "type: aws", uris)
            _compare(f"{title}, a lock in step", shells, proxy, 11, "no more requests")
            for name in names:
                write(name, json.dumps(values_of(f"{name}, rotated")))
            _compare(f"{title}, all behind", shells, proxy, 11, "one more request an item")
