"""python -m devtools setup | demo | run -- COMMAND"""

import argparse
import subprocess
import sys

from . import packages, tools
from .demo import demo
from .sandbox import sandbox


def _run(command: list[str]) -> int:
    with sandbox() as (_, env):
        try:
            code = subprocess.run(command, env=env, check=False).returncode
        except OSError as failure:
            print(f"cannot run {command[0]}: {failure.strerror}", file=sys.stderr)
            return 127
    return code if code >= 0 else 128 - code


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m devtools")
    commands = parser.add_subparsers(dest="name", required=True)
    commands.add_parser("setup", help="install the programs that the demo and the tests run")
    commands.add_parser("demo", help="deploy the example to a throw-away cluster")
    run = commands.add_parser("run", help="run a command with a throw-away cluster and backend")
    run.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    try:
        if arguments.name == "setup":
            tools.install(*tools.GROUPS)
            packages.fetch()
            return 0
        return demo() if arguments.name == "demo" else _run(arguments.command)
    except KeyboardInterrupt:
        return 130


sys.exit(main())
