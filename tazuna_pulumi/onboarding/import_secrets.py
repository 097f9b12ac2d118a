"""`import secrets`: stores live Secrets in a source, and writes the files that read them back."""

import base64
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple

from ..contract import Run
from ..contract.storing import Destination, ImportedSecret
from ..core.desired import Object
from ..core.plan import TLS_TYPE
from ..core.problems import NOWHERE, Location, Report, count, error, listing, quote
from ..core.tree import Text
from ..core.values import Value
from ..files.text.yaml_writer import OneLine
from ..gocompat.patterns import compile_pattern, matches
from ..kube.client import SecretsApi
from ..kube.kubeconfig import Connection
from ..providers.registry import BUILT_IN, destination_forms
from ..resolve.doubts import doubt_about
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved
from ..resolve.tls import tls_cautions
from .drafts import Draft, YamlMapping, as_plan, provider_entry, without_defaults
from .importable import copied_metadata, reason_to_skip
from .project import Additions, Project
from .reporting import Outcome, Progress, Step, adoption_step

_STOP = "Stop whatever applies these Secrets now, without letting it delete them."
_HELM = "\nHelm deletes what leaves a chart, unless that has helm.sh/resource-policy: keep."
# Tools and editors are apt to lose these.
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Selection(NamedTuple):
    """Which live Secrets to import, and which of their annotations to copy on request."""

    namespaces: Sequence[str]
    label_selector: str
    name_regex: str
    kept_annotations: Collection[str]


@dataclass(frozen=True)
class _Move:
    """One live Secret, with what is stored and written for it."""

    secret: ImportedSecret
    draft: Draft
    live_data: Mapping[str, str] = field(repr=False)
    from_helm: bool


class SecretsImport:
    """An import to the source that `uri` names, with its files in `project`.

    The first stage that has an error ends it, with a Failure or a ProblemError.
    """

    def __init__(self, uri: str, project: Project, report: Report, progress: Progress) -> None:
        self._project = project
        self._report = report
        self._progress = progress
        self._run = Run(project.root)
        self._type, self._destination = _open_destination(uri, self._run)
        block = self._destination.block(project.folder)
        self._providers = [provider_entry(self._type, self._type, block)]

    def perform(
        self, cluster: Connection, selection: Selection, settings: Sequence[str], *, dry_run: bool
    ) -> Outcome:
        """Import the Secrets. `settings` are the commands that point a stack at the cluster."""
        secrets = self._live_secrets(cluster, selection)
        moves = [self._plan_move(live, selection.kept_annotations) for live in secrets]
        if not moves:
            hint = "check the namespaces, --selector and --name-regex"
            raise error(NOWHERE, f"{cluster.describe()} has no such Secret to import", hint)
        additions = self._checked_additions(moves)
        new = self._not_yet_stored([move.secret for move in moves if move.secret.texts])
        rows = self._rows(moves, new)
        if dry_run:
            files = count(len(additions.files), "file")
            would = f"store {count(len(new), 'item')} and write {files}"
            if additions.change:
                would += f", and add to {self._project.root}"
            return Outcome(f"A dry run: the import would {would}.", rows=rows)

        if new:
            self._destination.create(new, self._progress.counter("stored item", len(new)))
        self._read_back(moves)
        additions.write()
        imported = f"{count(len(moves), 'Secret')} from {cluster.describe()}"
        stop = _STOP + _HELM if any(move.from_helm for move in moves) else _STOP
        steps = [Step(stop), adoption_step(self._project, settings)]
        return Outcome(f"Imported {imported} to {self._project.root}.", steps, rows)

    def _live_secrets(self, cluster: Connection, selection: Selection) -> Iterator[Object]:
        compile_pattern(pattern := Text.of(selection.name_regex, Location("--name-regex")))
        api = SecretsApi(cluster)
        namespaces = list(dict.fromkeys(selection.namespaces))
        for namespace in self._progress.over("reading namespace", namespaces):
            if (found := api.list_whole(namespace, selection.label_selector)) is None:
                hint = 'the user needs the verb "list" on secrets there'
                raise error(NOWHERE, f"cannot list the Secrets in {quote(namespace)}", hint)
            chosen = [each for each in found if matches(pattern, each.partition("/")[2])]
            if not chosen:
                message = f"no Secret in the namespace {quote(namespace)} is selected"
                self._report.warning(NOWHERE, message)
            for secret_id in sorted(chosen):
                if reason := self._project.obstacle(secret_id) or reason_to_skip(found[secret_id]):
                    self._report.notice(NOWHERE, f"skipped {quote(secret_id)}: {reason}")
                else:
                    yield found[secret_id]

    def _plan_move(self, live: Object, kept_annotations: Collection[str]) -> _Move:
        metadata, data = live["metadata"], live.get("data", {})
        empty = []
        if not self._destination.holds_empty_values:
            empty = [key for key in data if not data[key]]
        values = {key: Value(base64.b64decode(data[key])) for key in data if key not in empty}
        texts = {key: _as_text(values[key]) for key in sorted(values)}
        secret = ImportedSecret(metadata["namespace"], metadata["name"], texts)
        keys: YamlMapping = {"static": dict.fromkeys(empty, "")}
        if values:
            entry = self._entry(secret, values, live["type"])
            keys = {"provider": self._type, "secrets": [entry], **without_defaults(keys)}
        labels = copied_metadata(live, "labels", kept_annotations, self._report)
        annotations = copied_metadata(live, "annotations", kept_annotations, self._report)
        draft = Draft(secret.name, [secret.namespace], keys, live["type"], labels, annotations)
        from_helm = "meta.helm.sh/release-name" in metadata.get("annotations", ())
        return _Move(secret, draft, data, from_helm)

    def _entry(self, secret: ImportedSecret, values: Mapping[str, Value], kind: str) -> YamlMapping:
        """Return the entry of `secrets` that reads the Secret's values back from its item."""
        items, doubted = {}, _doubted_keys(values, kind)
        for key, text in secret.texts.items():
            items[self._destination.field_name(secret, key)] = options = OneLine(mapTo=key)
            if text != values[key].text():
                options["decode"] = "base64"
            if key in doubted:
                options["verbatim"] = True
        if doubted:
            message = f"{listing(sorted(doubted))} of {quote(secret.id)} may be an accident"
            self._report.notice(NOWHERE, f'{message}; the files keep that, with "verbatim: true"')
        return {**self._destination.entry(secret), "items": items}

    def _checked_additions(self, moves: Sequence[_Move]) -> Additions:
        additions = self._project.additions(self._providers, [move.draft for move in moves])
        stored_in = {path.resolve() for path in self._destination.files()}
        if any(path.resolve() in stored_in for path in (*additions.files, self._project.root)):
            self._report.error(NOWHERE, "--to names one of the files that --out is to get")
        self._resolve(Run(self._project.root, offline=True), moves)
        return additions

    def _not_yet_stored(self, secrets: Sequence[ImportedSecret]) -> list[ImportedSecret]:
        """Return the Secrets that have no item. An item that exists must equal its Secret."""
        stored = self._destination.examine(secrets) if secrets else {}
        for secret in secrets:
            if secret.id in stored and (keys := _differing_keys(secret.texts, stored[secret.id])):
                message = (
                    f"{self._destination.describe(secret)} exists, and differs from the Secret "
                    f"{quote(secret.id)} in {listing(keys)}"
                )
                hint = "nothing was stored; import to another place, or leave that Secret out"
                self._report.error(NOWHERE, message, hint)
        self._report.raise_errors()
        return [secret for secret in secrets if secret.id not in stored]

    def _read_back(self, moves: Sequence[_Move]) -> None:
        """Require that the files and the source give each Secret's data exactly."""
        for move, result in zip(moves, self._resolve(self._run, moves), strict=True):
            if keys := _differing_keys(move.live_data, result.data_of()):
                item = self._destination.describe(move.secret)
                message = f"{item} does not give back {listing(keys)} exactly"
                self._report.error(NOWHERE, message, "no file was written; delete that item")
        self._report.raise_errors()

    def _resolve(self, run: Run, moves: Sequence[_Move]) -> list[Resolved]:
        """Resolve the drafts as `build` would their files. Raises if there is any error so far."""
        found = Report()
        plan = as_plan(self._providers, [move.draft for move in moves], run, found)
        results = Resolution(plan, run, found).finish(self._progress.show)
        # Their places are in no file yet.
        self._report.add(*(problem._replace(at=NOWHERE) for problem in found.problems("error")))
        self._report.raise_errors()
        return results

    def _rows(self, moves: Sequence[_Move], new: Sequence[ImportedSecret]) -> list[list[str]]:
        created = {secret.id for secret in new}
        rows = [["SECRET", "KEYS", "ITEM"]]
        for move in moves:
            secret = move.secret
            state = "new" if secret.id in created else "reused"
            item = f"{self._destination.describe(secret)} ({state})" if secret.texts else "-"
            rows.append([secret.id, str(len(move.live_data)), item])
        return rows


def _open_destination(uri: str, run: Run) -> tuple[str, Destination]:
    """Return the provider type that stores at the uri's scheme, and the place that it names."""
    scheme, _, place = uri.partition("://")
    for type_name, entry in BUILT_IN.items():
        if entry.destination_form.startswith(f"{scheme}://"):
            storing = import_module(f"..providers.{entry.module}.storing", __package__)
            return type_name, storing.Storage(place, run)
    raise error(NOWHERE, "--to names no source that can be written", f"write {destination_forms()}")


def _as_text(value: Value) -> str:
    """Return the value's own text if every source keeps that exactly, and else its base64."""
    text = value.text()
    if text is None or _CONTROL_CHARACTER.search(text):
        return base64.b64encode(value.reveal()).decode()
    return text


def _doubted_keys(values: Mapping[str, Value], kind: str) -> set[str]:
    """Return the keys that a run would refuse without `verbatim`."""
    data = {key: value.reveal() for key, value in values.items()}
    doubted = {key for key in data if doubt_about(data[key])}
    if kind == TLS_TYPE:
        doubted |= {keys[0] for keys, caution in tls_cautions(data) if not caution.advisory}
    return doubted


def _differing_keys(ours: Mapping[str, str], theirs: Mapping[str, object]) -> list[str]:
    return sorted(key for key in {*ours, *theirs} if ours.get(key, ...) != theirs.get(key, ...))
