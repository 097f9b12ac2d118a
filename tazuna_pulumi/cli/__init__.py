"""The `tazuna-pulumi` command."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("write NAME=VALUE")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tazuna-pulumi",
        description="Check and inspect the Secrets that a tazuna.yaml describes.",
    )
    commands = parser.add_subparsers(dest="command", required=True)

    files = argparse.ArgumentParser(add_help=False)
    files.add_argument("-f", "--file-path", default="tazuna.yaml", help="default: tazuna.yaml")
    files.add_argument("-e", "--environment", help='one of spec.environments, or "" for none')
    files.add_argument(
        "-t",
        "--tags",
        action="extend",
        type=lambda text: [tag.strip() for tag in text.split(",")],
        help="only manifests with any of these comma-separated tags",
    )
    files.add_argument(
        "--var",
        action="append",
        type=_variable,
        default=[],
        metavar="NAME=VALUE",
        help="set {{ .Vars.NAME }}, over what the files say; may be repeated",
    )

    text = "validate every file, in every environment unless -e is given; reads no source"
    check = commands.add_parser("check", parents=[files], help=text, description=text)
    check.add_argument("--strict", action="store_true", help="fail on warnings too")

    text = "fetch the values and print the Secrets, masked unless asked"
    build = commands.add_parser("build", parents=[files], help=text, description=text)
    build.add_argument("--format", choices=["yaml", "json", "dotenv"], default="yaml")
    build.add_argument("--show-secrets", action="store_true", help="print the real values")

    text = "print a JSON Schema for editors"
    schema = commands.add_parser("schema", help=text, description=text)
    schema.add_argument("file", choices=["tazuna", "genesissecret"])
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 on success and 1 on a problem. A wrong call exits with 2."""
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Values must come out as the same bytes in every locale and on every system.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Imports and files make many objects and little garbage, so frequent searches only cost time.
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        code = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    finally:
        gc.set_threshold(*usual)
    return code


def _run(arguments: argparse.Namespace) -> int:
    # Each command imports only what it needs: `check` runs in commit hooks.
    if arguments.command == "schema":
        from .schema import schema

        return schema(arguments.file)
    selection = arguments.file_path, arguments.environment, arguments.tags, dict(arguments.var)
    if arguments.command == "check":
        from .check import check

        return check(*selection, strict=arguments.strict)
    from .build import build

    return build(*selection, output_format=arguments.format, show=arguments.show_secrets)
