"""The component's settings in the stack config."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any

import pulumi

from ..core.problems import NOWHERE, Report, error, quote
from ..gocompat.json_text import parse_json
from . import sdk

RETAIN = "retainOnDelete"
# Just more than three letters in four, so that a key such as "args" is not near "tags".
_NEAR = 0.755
# These are the Kubernetes provider's, and would be ignored without their namespace.
_ROUTE = ("kubernetes:context", "kubernetes:kubeconfig")
_OUR_NAMES = ("tazuna", "tazuna-pulumi")


def _text(text: str, _key: str) -> str:
    return text


def _flag(text: str, key: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise error(NOWHERE, f"the stack config {quote(key)} must be true or false")
    return text.lower() == "true"


def _names(text: str, _key: str) -> Any:
    """Read a list from `pulumi config set --path`, or names separated by commas."""
    listed = parse_json(text)
    return listed if isinstance(listed, list | dict) else [n.strip() for n in text.split(",") if n]


def _flag_or_names(text: str, key: str) -> Any:
    return _flag(text, key) if text.lower() in ("true", "false") else _names(text, key)


def _object(text: str, key: str) -> dict[str, Any]:
    # Parsed here: Pulumi's own error would quote the text, and its numbers lose digits.
    # Whatever comes of the inputs leaves the component only inside secrets.
    if not isinstance(found := parse_json(text), dict):
        usage = "--path vars.<name>" if key == "vars" else "--secret --path inputs.<provider>.<key>"
        message = f"the stack config {quote(key)} must be an object"
        raise error(NOWHERE, message, f"pulumi config set {usage}")
    return found


_READERS: dict[str, Callable[[str, str], Any]] = {
    "path": _text,
    "vars": _object,
    "environment": _text,
    "tags": _names,
    "only": _names,
    "inputs": _object,
    "adopt": _flag,
    "allowRemoval": _names,
    "clusterId": _text,
    "moveToCluster": _text,
    "fetchInPreview": _flag,
    "guardDeletes": _flag,
    RETAIN: _flag,
    "exportValues": _flag_or_names,
}


def argument_for(key: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key)


def read_settings() -> dict[str, Any]:
    """Return what is set, by its name in Python. Raises all problems together."""
    report, config, settings = Report(), pulumi.Config(), {}
    for key, meant in _near_misses(config.name):
        hint = (
            f"did you mean {quote(meant)}? Remove it: pulumi config rm {key}\n"
            "a key of your own with such a name needs another namespace"
        )
        report.error(NOWHERE, f"the stack config {quote(key)} would be ignored", hint)
    for key, read in _READERS.items():
        if (text := config.get(key)) is not None:
            with report.collecting():
                settings[argument_for(key)] = read(text, key)
    report.raise_errors()
    return settings


def ignored_retention() -> str | None:
    """Name the key by which the stack config asks to retain the Secrets, however it is spelt."""
    project = pulumi.get_project()
    for full, text in sdk.stack_config().items():
        namespace, _, key = full.partition(":")
        ours = namespace in (project, *_OUR_NAMES)
        if ours and _nearest(key) == RETAIN and str(text).lower() != "false":
            return quote(key if namespace == project else full)
    return None


def _near_misses(project: str) -> Iterator[tuple[str, str]]:
    for full in sorted(sdk.stack_config()):
        namespace, _, key = full.partition(":")
        if namespace == project:
            if key not in _READERS and (meant := _nearest(key)):
                yield key, meant
        elif namespace in _OUR_NAMES and (meant := _nearest(key)):
            yield full, meant


def _nearest(key: str) -> str | None:
    def folded(name: str) -> str:
        return re.sub("[-_]", "", name.rpartition(":")[2]).lower()

    known = {folded(name): name for name in (*_READERS, *_ROUTE)}
    near = get_close_matches(folded(key), known, n=1, cutoff=_NEAR)
    return known[near[0]] if near else None
