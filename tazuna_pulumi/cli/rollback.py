"""`rollback`: moves items to an older version in the lock. It writes nothing else."""

import os
import shlex
from argparse import Namespace

from ..contract import Run, Text
from ..core.problems import Report, listing, quote
from ..files.tazuna.lock_file import LockFile
from ..files.tazuna.plan import read_plan
from ..locking.changes import EnvironmentSources
from ..locking.going_back import roll_back
from .terminal import item_heading, show_problems, show_progress


def main(arguments: Namespace, report: Report) -> int:
    run = Run(arguments.file_path)
    file, given, variables = LockFile(run.root), arguments.environment, dict(arguments.var)
    plan = read_plan(run, given, arguments.tags, report, variables=variables, lock={})
    report.raise_errors()
    sources = EnvironmentSources(plan, run, report, show_progress)
    moves, keys = roll_back(sources, file.lock, arguments.uses, arguments.to)
    file.save({**file.lock, **{move.key: move.new for move in moves}})
    show_problems(report)
    for key, old, new in moves:
        start = f"version {old}" if old else "a version that cannot be read"
        print(item_heading(key), f"from {start} to {new.version}", sep="\n  ")
    for secret, changed in keys.items():
        print(f"{secret}: will change {listing(changed)}")
    if not keys:
        print("No key of a Secret will change. To go further back, run this again or use --to.")
    else:
        print(f"Next, commit {file.name}, and run {_deploy_command(run, plan.environment)}")
    return 0


def _deploy_command(run: Run, environment: str) -> str:
    if not environment:
        return "`pulumi up`"
    if os.path.exists(run.root.beside(Text.of(f"Pulumi.{environment}.yaml")).path):
        return f"`pulumi up --stack {shlex.quote(environment)}`"
    return f"`pulumi up` in the stack of the environment {quote(environment)}"
