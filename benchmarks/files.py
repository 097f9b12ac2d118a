"""The command line: its start, and its growth with the number of manifests."""

import sys

from .measure import Shell, compare
from .workloads import numbered, write_envfile_repository

_TRIVIAL = "import pydantic, yaml\nclass Model(pydantic.BaseModel):\n  name: str\nModel(name='x')"


def _repository(shell: Shell, count: int) -> Shell:
    shell = shell.within(str(count))
    write_envfile_repository(shell.folder, numbered(count))
    return shell


def start(shell: Shell) -> None:
    ours = _repository(shell, 10).timer("tazuna-pulumi", "check")
    baseline = shell.timer(sys.executable, "-c", _TRIVIAL)
    compare("check, 10 manifests", ours, baseline, rounds=21, target="at most 2x")


def many_manifests(shell: Shell) -> None:
    large, small = _repository(shell, 10_000), _repository(shell, 1_000)
    for command in ("check", "build"):
        compare(
            f"{command}, 10,000 manifests against 1,000",
            large.timer("tazuna-pulumi", command),
            small.timer("tazuna-pulumi", command),
            rounds=5,
            target="at most 11x, under 500 MB",
        )
