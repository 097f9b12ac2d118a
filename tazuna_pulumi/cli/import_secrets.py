"""`import secrets`: stores live Secrets in a source, and writes the files that read them back."""

import base64
from argparse import Namespace
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..contract import Failure, Run
from ..core.desired import Object
from ..core.problems import NOWHERE, Report, count, error, listing, quote
from ..core.tree import Text
from ..core.values import Value
from ..files.tazuna.plan import read_plan
from ..files.text.new_files import in_the_way, write_new
from ..files.text.yaml_writer import OneLine
from ..gocompat.patterns import compile_pattern, search
from ..kube.client import SecretsApi
from ..kube.kubeconfig import Connection
from ..onboarding.drafts import ROOT, Draft, Fields, as_files, as_spec, filled, provider_entry
from ..onboarding.importable import reason_to_skip, sort_metadata
from ..onboarding.next_steps import Step, adoption, cluster_settings, numbered
from ..providers.guard import report_failure
from ..resolve.data import TLS_TYPE
from ..resolve.doubts import doubt_about
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved
from ..resolve.tls import tls_cautions
from ..safety.compare import METADATA_MAPS
from ..storing import destination_for
from ..storing.destination import Destination, Item
from .connection import connect
from .terminal import Progress, log_progress, show_problems, table, with_progress

_STOP = "Stop whatever applies these Secrets now, without letting it delete them."
_HELM = "\nHelm deletes what leaves a chart, unless that has helm.sh/resource-policy: keep."


class _Move(NamedTuple):
    """Of one Secret."""

    draft: Draft
    item: Item
    data: Mapping[str, str]
    """As the cluster has it."""
    from_helm: bool

    def __repr__(self) -> str:
        return f"Move({self.item.secret!r})"


def main(arguments: Namespace) -> int:
    report, output = Report(), ""
    try:
        with report.collecting():
            output = _import(arguments, Path(arguments.out), report)
    except Failure as failure:
        report_failure(failure, NOWHERE, report)
    show_problems(report)
    if report.failed:
        return 1
    print(output)
    return 0


def _import(arguments: Namespace, folder: Path, report: Report) -> str:
    """Raises at the end of the first stage that has an error."""
    run = Run(folder / ROOT)
    destination = destination_for(arguments.to, run, folder)
    connection = connect(arguments)
    secrets, kept = _live(arguments, connection, report), arguments.keep_annotation
    moves = [_move(each, destination, kept, report) for each in secrets]
    if not moves:
        hint = "check the namespaces, --selector and --name-regex"
        raise error(NOWHERE, f"{connection.describe()} has no such Secret to import", hint)
    providers = [provider_entry(destination.type, destination.type, destination.block())]
    files = as_files(folder, providers, [each.draft for each in moves])
    report.add(*in_the_way(files))
    if {path.resolve() for path in files} & {path.resolve() for path in destination.files()}:
        report.error(NOWHERE, "--to names one of the files that --out is to get")
    _resolve(Run(folder / ROOT, offline=True), providers, moves, report)

    items = [each.item for each in moves if each.item.texts]
    new = _new_items(items, destination, report)
    rows = _rows(moves, new, destination)
    if arguments.dry_run:
        would = f"store {count(len(new), 'item')} and write {count(len(files), 'file')}"
        return "\n".join([*table(rows), f"A dry run: the import would {would}."])

    if new:
        destination.create(new, Progress("stored item", len(new)).step)
    for move, result in zip(moves, _resolve(run, providers, moves, report), strict=True):
        if keys := _differing(move.data, result.base64()):
            message = (
                f"{destination.describe(move.item)} does not give back {listing(keys)} exactly"
            )
            report.error(NOWHERE, message, "no file was written; delete that item")
    report.raise_errors()
    write_new(files)
    done = (
        f"Imported {count(len(moves), 'Secret')} from {connection.describe()} to {folder / ROOT}."
    )
    return "\n".join([*table(rows), done, numbered(_steps(arguments, moves, folder))])


def _live(arguments: Namespace, connection: Connection, report: Report) -> Iterator[Object]:
    pattern = compile_pattern(Text.of(arguments.name_regex))
    api = SecretsApi(connection)
    for namespace in with_progress("reading namespace", list(dict.fromkeys(arguments.namespace))):
        if (found := api.list_whole(namespace, arguments.selector)) is None:
            hint = 'the user needs the verb "list" on secrets there'
            raise error(NOWHERE, f"cannot list the Secrets in {quote(namespace)}", hint)
        try:
            chosen = {s: each for s, each in found.items() if search(pattern, s.partition("/")[2])}
        except TimeoutError:
            raise error(NOWHERE, "--name-regex takes too long") from None
        if not chosen:
            report.warning(NOWHERE, f"no Secret in the namespace {quote(namespace)} is selected")
        for secret, live in sorted(chosen.items()):
            if reason := reason_to_skip(live):
                report.notice(NOWHERE, f"skipped {quote(secret)}: {reason}")
            else:
                yield live


def _move(live: Object, destination: Destination, kept: Collection[str], report: Report) -> _Move:
    namespace, name, data = (
        live["metadata"]["namespace"],
        live["metadata"]["name"],
        live.get("data", {}),
    )
    empty = [] if destination.holds_empty_values else [key for key in data if not data[key]]
    values = {key: Value(base64.b64decode(data[key])) for key in data if key not in empty}
    item = Item.of(namespace, name, values)
    keys: Fields = {"static": dict.fromkeys(empty, "")}
    if item.texts:
        fields, doubted = {}, _doubted(values, live["type"])
        for key in item.texts:
            fields[destination.field(item, key)] = options = OneLine(mapTo=key)
            if key in item.encoded:
                options["decode"] = "base64"
            if key in doubted:
                options["verbatim"] = True
        if doubted:
            message = f"{listing(sorted(doubted))} of {quote(item.secret)} may be an accident"
            report.notice(NOWHERE, f'{message}; the files keep that, with "verbatim: true"')
        entry = {**destination.entry(item), "items": fields}
        keys = {"provider": destination.type, "secrets": [entry], **filled(keys)}
    labels, annotations = (_public(live, kind, item.secret, kept, report) for kind in METADATA_MAPS)
    draft = Draft(name, [namespace], keys, live["type"], labels, annotations)
    from_helm = "meta.helm.sh/release-name" in live["metadata"].get("annotations", ())
    return _Move(draft, item, data, from_helm)


def _doubted(values: Mapping[str, Value], kind: str) -> set[str]:
    """Return the keys that a run would refuse without `verbatim`."""
    data = {key: value.reveal() for key, value in values.items()}
    doubted = {key for key in data if doubt_about(data[key])}
    if kind == TLS_TYPE:
        doubted |= {keys[0] for keys, caution in tls_cautions(data) if not caution.advisory}
    return doubted


def _public(
    live: Object, kind: str, secret: str, kept: Collection[str], report: Report
) -> dict[str, str]:
    """Return the labels or annotations for the files, and name those that stay out."""
    copied, unknown, unfit, claims = sort_metadata(live, kind, kept)
    start = f"these {kind} of {quote(secret)}"
    if unknown:
        hint = "the Secret keeps them; --keep-annotation copies one that holds nothing secret"
        report.warning(NOWHERE, f"{start} stay out of the files: {listing(unknown)}", hint)
    if unfit:
        hint = "each may hold a value, or cannot be written back exactly; the Secret keeps them"
        report.warning(NOWHERE, f"{start} stay out of the files: {listing(unfit)}", hint)
    if claims:
        tools = " and ".join(dict.fromkeys(claims.values()))
        hint = "stop that tool from managing it, and take them off the Secret, before you adopt it"
        report.warning(NOWHERE, f"{start} let {tools} write or prune it: {listing(claims)}", hint)
    return copied


def _resolve(
    run: Run, providers: Sequence[Fields], moves: Sequence[_Move], report: Report
) -> list[Resolved]:
    """As `build` would read the files. Raises if there is any error so far."""
    found = Report()
    plan = read_plan(run, None, None, found, spec=as_spec(providers, [m.draft for m in moves]))
    results = Resolution(plan, run, found).finish(log_progress)
    # Their places are in no file yet.
    report.add(*(problem._replace(at=NOWHERE) for problem in found.problems("error")))
    report.raise_errors()
    return results


def _new_items(items: Sequence[Item], destination: Destination, report: Report) -> list[Item]:
    there = destination.examine(items) if items else {}
    for item in items:
        if item.secret in there and (keys := _differing(item.texts, there[item.secret])):
            message = (
                f"{destination.describe(item)} exists, and differs from the Secret "
                f"{quote(item.secret)} in {listing(keys)}"
            )
            hint = "nothing was stored; import to another place, or leave that Secret out"
            report.error(NOWHERE, message, hint)
    report.raise_errors()
    return [item for item in items if item.secret not in there]


def _differing(ours: Mapping[str, str], theirs: Mapping[str, object]) -> list[str]:
    return sorted(key for key in {*ours, *theirs} if ours.get(key, ...) != theirs.get(key, ...))


def _rows(moves: Sequence[_Move], new: Sequence[Item], destination: Destination) -> list[list[str]]:
    created = {item.secret for item in new}
    rows = [["SECRET", "KEYS", "ITEM"]]
    for _, item, data, _ in moves:
        state = "new" if item.secret in created else "reused"
        place = f"{destination.describe(item)} ({state})" if item.texts else "-"
        rows.append([item.secret, str(len(data)), place])
    return rows


def _steps(arguments: Namespace, moves: Sequence[_Move], folder: Path) -> list[Step]:
    stop = _STOP + _HELM if any(each.from_helm for each in moves) else _STOP
    return [(stop, []), adoption(folder, cluster_settings(arguments))]
