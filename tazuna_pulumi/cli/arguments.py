"""The commands, their flags and their help."""

import argparse
import re
import textwrap
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from .. import __version__
from ..providers.registry import destination_forms

DEFAULT_SOURCE = "envfile"
_PROGRAM = "tazuna-pulumi"


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse the command line, or exit with 2. The `main` of the result's `module` runs it."""
    parser = argparse.ArgumentParser(
        prog=_PROGRAM,
        description="Start, check and inspect the Kubernetes Secrets that a tazuna.yaml describes.",
        **_with_examples("init my-secrets", "diff -f my-secrets/tazuna.yaml"),
    )
    parser.add_argument("--version", action="version", version=f"{_PROGRAM} {__version__}")
    commands = parser.add_subparsers(dest="module", required=True, metavar="COMMAND")
    _add_onboarding(commands)
    _add_inspection(commands)
    _add_locking(commands)
    run = _add_run(commands)
    if list(argv[:1]) != ["run"]:
        return parser.parse_args(argv)
    # argparse would take a further "--" out of the command's own arguments.
    end = argv.index("--") if "--" in argv else len(argv)
    arguments, stray = parser.parse_known_args(argv[:end])
    arguments.command = list(argv[end + 1 :])
    if stray or not arguments.command:
        run.error('write the flags of "run", then "--", then the command')
    return arguments


def _with_examples(*examples: str) -> dict[str, Any]:
    lines = (each if "|" in each else f"{_PROGRAM} {each}" for each in examples)
    heading = "examples:" if len(examples) > 1 else "example:"
    return {
        "epilog": "\n  ".join([heading, *lines]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }


def _command(commands: Any, name: str, text: str, *examples: str) -> argparse.ArgumentParser:
    """Add a command. The first sentence of `text` also stands in the list of commands."""
    summary = text[0].lower() + text[1:].partition(". ")[0].removesuffix(".")
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=textwrap.fill(text, 79), **_with_examples(*examples)
    )
    return parser


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("write NAME=VALUE")
    return name, value


def _namespace(text: str) -> str:
    if not re.fullmatch("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise argparse.ArgumentTypeError('give one namespace: lower-case letters, digits and "-"')
    return text


def _filled(text: str) -> str:
    # A script's unset variable must not select everything.
    if not text.strip():
        raise argparse.ArgumentTypeError("it must not be empty")
    return text.strip()


def _duration(text: str) -> timedelta:
    if not (found := re.fullmatch("([0-9]{1,5})([dh])", text)):
        raise argparse.ArgumentTypeError("write a number of days or hours, such as 60d or 12h")
    return timedelta(days=int(found[1])) if found[2] == "d" else timedelta(hours=int(found[1]))


def _add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-f", "--file-path", default="tazuna.yaml", help="default: tazuna.yaml")
    parser.add_argument("-e", "--environment", help='one of spec.environments, or "" for none')
    parser.add_argument(
        "-t",
        "--tags",
        action="extend",
        type=lambda text: [tag.strip() for tag in text.split(",")],
        help="only manifests with any of these comma-separated tags",
    )
    parser.add_argument(
        "--var",
        action="append",
        type=_variable,
        default=[],
        metavar="NAME=VALUE",
        help="set {{ .Vars.NAME }}, over what the files say; may be repeated",
    )


def _add_manifest_flag(parser: argparse.ArgumentParser) -> None:
    chosen = "read only this manifest's sources; may be repeated; default: all"
    parser.add_argument("-m", "--manifest", action="append", metavar="NAME", help=chosen)


def _add_cluster_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--context", help="default: the kubeconfig's current context")
    parser.add_argument("--kubeconfig", metavar="FILE", help="default: the one that kubectl uses")


def _add_onboarding(commands: Any) -> None:
    text = "Write a Pulumi project that deploys Secrets. It overwrites no file."
    examples = "init my-secrets", "init --source vault", "init moved -f moved/tazuna.yaml"
    init = _command(commands, "init", text, *examples)
    # With -f, it checks the file as `check` does when given no other flag.
    init.set_defaults(module="onboarding", task="init", environment=None, tags=None, var=[])
    init.add_argument("folder", nargs="?", default=".", metavar="DIR", help="default: this folder")
    origin = init.add_mutually_exclusive_group()
    origin.add_argument(
        "--source", metavar="TYPE", help=f"a provider type; default: {DEFAULT_SOURCE}"
    )
    origin.add_argument("-f", "--file-path", help="deploy this tazuna.yaml, and write none")
    workflow = "also write a workflow that checks, previews, deploys and keeps the cluster in step"
    init.add_argument("--ci", choices=["github", "gitlab"], help=workflow)

    from_cluster = "import secrets --namespace shop --to vault://secret/kubernetes --out moved"
    from_files = "import external-secrets apps/ --out moved --namespace shop"
    text = "Write or add to a tazuna.yaml from live Secrets, or from External Secrets."
    importer = _command(commands, "import", text, from_cluster, from_files)
    origins = importer.add_subparsers(required=True, metavar="ORIGIN")

    text = (
        "Store live Secrets in a source, and write the files that read them back. It only creates "
        "items, and changes nothing in the cluster."
    )
    live = _command(origins, "secrets", text, from_cluster)
    live.set_defaults(module="onboarding", task="secrets")
    live.add_argument(
        "-n", "--namespace", action="append", type=_namespace, required=True, help="may be repeated"
    )
    live.add_argument("--to", required=True, metavar="URI", help=destination_forms())
    live.add_argument("-l", "--selector", default="", help="a label selector, as for kubectl")
    live.add_argument("--name-regex", default="", metavar="REGEX", help="searched in each name")
    live.add_argument(
        "--keep-annotation",
        action="append",
        default=[],
        metavar="NAME",
        help="copy this annotation into the files too; may be repeated",
    )
    _add_cluster_flags(live)
    live.add_argument("--dry-run", action="store_true", help="check all, store and write nothing")

    text = (
        "Convert ExternalSecrets to files that give the same Secrets. It reads no source and no "
        "cluster. What it cannot convert exactly is listed, and the exit code is then 1."
    )
    piped = (
        "kubectl get -A -o yaml \\\n"
        "    externalsecrets,clusterexternalsecrets,secretstores,clustersecretstores,namespaces |\n"
        f"    {_PROGRAM} import external-secrets - --out moved"
    )
    external = _command(origins, "external-secrets", text, from_files, piped)
    external.set_defaults(module="onboarding", task="external-secrets")
    where = "files or folders with the ExternalSecrets and their stores; - for standard input"
    external.add_argument("paths", nargs="+", metavar="PATH", help=where)
    external.add_argument("-n", "--namespace", type=_namespace, help="for those that have none")
    for each in (live, external):
        where = "the folder for the files, or a tazuna.yaml; a project that is there is added to"
        each.add_argument("--out", required=True, metavar="PATH", help=where)
        each.add_argument(
            "-e",
            "--environment",
            action="append",
            default=[],
            dest="environments",
            metavar="NAME",
            help="the environment of that project that gets the Secrets; may be repeated",
        )


def _add_inspection(commands: Any) -> None:
    text = "Validate every file, in every environment unless -e is given. It reads no source."
    check = _command(commands, "check", text, "check --strict")
    _add_file_flags(check)
    check.add_argument("--strict", action="store_true", help="fail on warnings too")

    text = "Fetch the values and print the Secrets, masked unless asked."
    build = _command(commands, "build", text, "build -e staging --format json")
    _add_file_flags(build)
    _add_manifest_flag(build)
    build.add_argument(
        "--format",
        choices=["yaml", "json", "dotenv", "env-file"],
        default="yaml",
        help="dotenv is for shells, and env-file for kubectl and Docker",
    )
    build.add_argument("--show-secrets", action="store_true", help="print the real values")
    live = "ask the cluster which namespaces each namespaceSelector matches"
    build.add_argument("--live", action="store_true", help=live)
    _add_cluster_flags(build)

    text = (
        "Compare the files and their sources with the live Secrets. It shows no value, and needs "
        "no Pulumi. The exit code is 0 for no difference, 3 for one, and 1 on a problem."
    )
    diff = _command(commands, "diff", text, "diff -e production --context production-1")
    _add_file_flags(diff)
    _add_cluster_flags(diff)
    notes = "exit with 3 also for a note on an owner or a certificate"
    diff.add_argument("--strict", action="store_true", help=notes)
    ending = "exit with 3 also for a certificate or an item that ends within this time, such as 60d"
    diff.add_argument("--expires-within", type=_duration, metavar="TIME", help=ending)
    diff.add_argument("--format", choices=["text", "json"], default="text")

    text = (
        "Show which key of which Secret comes from where. It reads no source, and covers every "
        "environment unless -e is given."
    )
    listing = _command(commands, "list", text, "list --live --uses Production/Database")
    listing.set_defaults(module="listing")
    _add_file_flags(listing)
    uses = "only rows that have this text in their provider, uri or field, in any letter case"
    listing.add_argument("--uses", default="", metavar="TEXT", help=uses)
    live = "ask the cluster, and add the workloads that use each key"
    listing.add_argument("--live", action="store_true", help=live)
    _add_cluster_flags(listing)
    listing.add_argument("--format", choices=["table", "json", "markdown"], default="table")

    text = "Print a JSON Schema for editors."
    schema = _command(commands, "schema", text, "schema tazuna > tazuna.schema.json")
    schema.add_argument("file", choices=["tazuna", "genesissecret"])


def _add_locking(commands: Any) -> None:
    text = (
        "Write the versions that the sources serve now into tazuna.lock. Every run then reads "
        "those. It covers every environment unless -e is given."
    )
    examples = "lock", "lock -e staging --uses shop/database", "lock --check --format json"
    lock = _command(commands, "lock", text, *examples)
    _add_file_flags(lock)
    _add_manifest_flag(lock)
    uses = "the items with this text in their provider, name, uri or field, in any letter case"
    lock.add_argument("--uses", type=_filled, metavar="TEXT", help=f"only {uses}")
    task = lock.add_mutually_exclusive_group()
    check = "write nothing, and exit with 3 if an item is behind or not listed"
    task.add_argument("--check", action="store_true", help=check)
    release = "take the items out, so that runs read their newest versions again"
    task.add_argument("--release", action="store_true", help=release)
    lock.add_argument("--format", choices=["text", "json"], default="text")

    text = (
        "Move items one version back in tazuna.lock, for one environment. It writes to no source "
        "and no cluster: `pulumi up` then deploys them."
    )
    example = "rollback --uses shop/database -e staging"
    rollback = _command(commands, "rollback", text, example, f"{example} --to 3")
    _add_file_flags(rollback)
    rollback.add_argument("--uses", type=_filled, required=True, metavar="TEXT", help=uses)
    rollback.add_argument("--to", type=_filled, metavar="VERSION", help="default: the one before")


def _add_run(commands: Any) -> argparse.ArgumentParser:
    text = "Run a command with the manifests' keys as variables. Its exit code passes through."
    run = _command(commands, "run", text, "run --manifest app -- npm start")
    run.usage = f"{_PROGRAM} run [flags] -- COMMAND [ARGUMENT ...]"
    _add_file_flags(run)
    _add_manifest_flag(run)
    return run
