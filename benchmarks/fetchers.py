"""python -m benchmarks.fetchers ours|op|hvac URI...

Prints the seconds from the start of one way to fetch until it has the values, without imports.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module


def _ours(uris: list[str]) -> Callable[[], object]:
    from tazuna_pulumi.contract.provider import Fields
    from tazuna_pulumi.problems import Report
    from tazuna_pulumi.resolve.fetch import Fetch
    from tazuna_pulumi.resolve.plan import make_plan

    import_module("hvac")
    import_module("tazuna_pulumi.providers.onepassword.fields")
    plan = make_plan("tazuna.yaml", None, None, Report())

    def fetch() -> None:
        answers = Fetch(s for m in plan.manifests for s in m.sources).wait(lambda _: None)
        assert sum(isinstance(answer, Fields) for answer in answers.values()) == len(uris)

    return fetch


def _op(uris: list[str]) -> Callable[[], object]:
    def get(vault: str, item: str) -> object:
        command = ["op", "item", "get", item, f"--vault={vault}", "--format=json"]
        return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))

    return lambda: [get(*uri.split("/")[-2:]) for uri in uris]


def _hvac(uris: list[str]) -> Callable[[], object]:
    read = import_module("hvac").Client().secrets.kv.v2.read_secret_version
    return lambda: [read(uri.rpartition("/")[2], raise_on_deleted_version=True) for uri in uris]


if __name__ == "__main__":
    run = {"ours": _ours, "op": _op, "hvac": _hvac}[sys.argv[1]](sys.argv[2:])
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
