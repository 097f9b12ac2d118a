"""Finds the Kubernetes resources that matter in files, folders and standard input."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from ...core.problems import Location, Problem, ProblemError, Report, error, quote
from ...core.tree import EMPTY, Map, Node, Seq, Text, field
from ...files.text.models import FREE_PREFIX, Model, validate
from ...files.text.reading import MAX_BYTES, File, decode_text, read_text
from ...files.text.yaml_reader import parse_documents

M = TypeVar("M", bound=Model)

SECRET_KINDS = ("ExternalSecret", "ClusterExternalSecret")
NO_COUNTERPART = "has no counterpart here"
PLACEHOLDER = re.compile(r"\{\{|\$\{")
RENDER = (
    "import what reaches the cluster: the output of `kubectl get`, `kustomize build`, "
    "`flux build` or `helm template`"
)
ONE_CLUSTER = f"give the files of one cluster, or {RENDER}"

_SIDE_KINDS = ("ConfigMap", "Namespace", "Password", "ClusterGenerator")
_KINDS = (*SECRET_KINDS, "SecretStore", "ClusterSecretStore", *_SIDE_KINDS)
_OPERATOR_KIND = re.compile(r"kind\W{1,8}(?:Cluster)?(?:ExternalSecret|SecretStore)\b")
_STDIN = "(standard input)"


class Resource(NamedTuple):
    kind: str
    name: Text
    namespace: Text
    node: Map
    errors: Sequence[Problem]
    """The errors in the YAML of its document."""

    def __repr__(self) -> str:
        return f"Resource({self.kind}, {self.name!r})"


def text_at(node: Node | None, *path: str) -> Text:
    """Return the text at a path of lower-case names, or else an empty one."""
    return found if isinstance(found := field(node, *path), Text) else EMPTY


def list_at(node: Node | None, *path: str) -> Sequence[Node]:
    return found if isinstance(found := field(node, *path), Seq) else ()


def files_in(paths: Sequence[str], report: Report) -> list[str]:
    """List the files. A folder gives its YAML and JSON, except under names with a leading dot."""
    found = {}
    for path in paths:
        for file in _walk(path, report) if path != "-" and os.path.isdir(path) else [path]:
            found[os.path.realpath(file)] = file
    return list(found.values())


def _walk(top: str, report: Report) -> Iterator[str]:
    def complain(failure: OSError) -> None:
        report.error(Location(failure.filename), f"cannot read this folder: {failure.strerror}")

    for folder, below, names in os.walk(top, onerror=complain):
        below[:] = sorted(name for name in below if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith((".yaml", ".yml", ".json")) and not name.startswith("."):
                yield os.path.join(folder, name)


def read_resources(path: str, report: Report) -> Iterator[Resource]:
    """Yield a file's resources. A syntax error counts only if the file has the operator's kinds."""
    text, file = "", File(path, _STDIN) if path == "-" else File.root(path)
    with report.collecting():
        text = _standard_input() if path == "-" else read_text(file)
    relevant = _OPERATOR_KIND.search(text)
    try:
        if relevant or any(kind in text for kind in _SIDE_KINDS):
            for document, found in parse_documents(text, file.name):
                yield from _resources(document, found.problems("error"))
    except ProblemError as raised:
        if not relevant:
            return
        for problem in raised.problems:
            templated = problem.message.startswith("invalid YAML") and PLACEHOLDER.search(text)
            message = f"the rest of this file is left out: {problem.message}"
            report.error(problem.at, message, RENDER if templated else problem.hint)


def _standard_input() -> str:
    if len(data := sys.stdin.buffer.read(MAX_BYTES + 1)) > MAX_BYTES:
        message = f"this is larger than the limit of {MAX_BYTES >> 20} MiB"
        raise error(Location(_STDIN), message, "give it as several files")
    return decode_text(data, _STDIN)


def _resources(node: Node, errors: Sequence[Problem]) -> Iterator[Resource]:
    kind = text_at(node, "kind")
    if kind.endswith("List"):
        for item in list_at(node, "items"):
            yield from _resources(item, errors)
    elif kind in _KINDS and isinstance(node, Map):
        name, namespace = (text_at(node, "metadata", part) for part in ("name", "namespace"))
        yield Resource(kind, name, namespace, node, errors)


def validated(model: type[M], node: Node) -> M:
    """Return the node as that model, or raise ProblemError with its first problem."""
    report = Report()
    found = validate(model, node, report)
    # A field that is unknown here may well change the operator's result.
    for problem in report.problems():
        hint = "" if FREE_PREFIX in problem.hint else problem.hint
        raise error(problem.at, problem.message, hint)
    assert found
    return found


def refuse_fields(model: Model, **reasons: str) -> None:
    """Refuse each of these fields that is set. Its reason follows its name in the message."""
    for name, reason in reasons.items():
        if found := getattr(model, name):
            alias = type(model).model_fields[name].alias or name
            raise error(getattr(found, "at", model.at), f"{quote(alias)} {reason}")


def require_usual(text: Text, name: str, *usual: str) -> None:
    """Refuse a setting that is neither absent nor one of `usual`."""
    if text and text not in usual:
        raise error(text.at, f"{quote(name)} is {quote(text)}, which {NO_COUNTERPART}")


def require_rendered(*texts: Text) -> None:
    for text in texts:
        if PLACEHOLDER.search(text):
            raise error(text.at, "this has a placeholder that another tool fills in", RENDER)
