"""python -m benchmarks.fetchers ours|op|hvac|singly URI...

Prints the seconds from the start of one way to fetch until it has the values, without imports.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module

_LATE_IMPORTS = {
    "vault": ["vault.client"],
    "op": ["onepassword.fields", "onepassword.connect"],
    "gcp": ["gcp.client"],
    "azure": ["azure.client"],
}


def _ours(uris: list[str]) -> Callable[[], object]:
    from tazuna_pulumi.contract import Run
    from tazuna_pulumi.core.problems import Report
    from tazuna_pulumi.files.tazuna.plan import read_plan
    from tazuna_pulumi.resolve.resolution import Resolution

    for module in _LATE_IMPORTS[uris[0].partition(":")[0]]:
        import_module(f"tazuna_pulumi.providers.{module}")
    run, report = Run("tazuna.yaml"), Report()
    plan = read_plan(run, None, None, report)

    def fetch() -> None:
        results = Resolution(plan, run, report).finish()
        assert sum(len(each.definition.entries) for each in results if each.known) == len(uris)

    return fetch


def _op(uris: list[str]) -> Callable[[], object]:
    def get(vault: str, item: str) -> object:
        command = ["op", "item", "get", item, f"--vault={vault}", "--format=json"]
        return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))

    return lambda: [get(*uri.split("/")[-2:]) for uri in uris]


def _hvac(uris: list[str]) -> Callable[[], object]:
    read = import_module("hvac").Client().secrets.kv.v2.read_secret_version
    return lambda: [read(uri.rpartition("/")[2], raise_on_deleted_version=True) for uri in uris]


def _singly(uris: list[str]) -> Callable[[], object]:
    """Ours, with the same sign-in, but one read after another over one connection."""

    from unittest import mock

    def in_turn(read: Callable[[object], object], items: list[object], *_: int) -> list[object]:
        return list(map(read, items))

    mock.patch("tazuna_pulumi.contract.tools.parallel_map", in_turn).start()
    return _ours(uris)


if __name__ == "__main__":
    run = {"ours": _ours, "op": _op, "hvac": _hvac, "singly": _singly}[sys.argv[1]](sys.argv[2:])
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
