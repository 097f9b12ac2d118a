"""Converting and comparing 1,000 Secrets, against building as many."""

import itertools
import subprocess
from collections.abc import Callable

from .measure import Sample, Shell, compare
from .workloads import numbered, write_envfile_repository, write_external_secrets

_NAMES = numbered(1000)
_TARGET = "at most 3x"


def _build(shell: Shell) -> Callable[[], Sample]:
    write_envfile_repository(shell.folder, _NAMES)
    return shell.timer("tazuna-pulumi", "build")


def conversion(shell: Shell) -> None:
    operators, rounds = shell.within("operator"), itertools.count()
    write_external_secrets(operators.within("in").folder, _NAMES)

    def convert() -> Sample:
        command = "tazuna-pulumi", "import", "external-secrets", "in", f"--out={next(rounds)}"
        return operators.run(*command)[0]

    title = "import of 1,000 ExternalSecrets against build of 1,000"
    compare(title, convert, _build(shell), rounds=9, target=_TARGET)


def diff(shell: Shell) -> None:
    build = _build(shell)
    secrets = shell.run("tazuna-pulumi", "build", "--show-secrets")[1]
    create = ["kubectl", "create", "--filename=-"]
    subprocess.run(create, input=secrets.encode(), env=shell.env, capture_output=True, check=True)
    title = "diff of 1,000 Secrets against build of 1,000"
    compare(title, shell.timer("tazuna-pulumi", "diff"), build, rounds=9, target=_TARGET)
