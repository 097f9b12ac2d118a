"""Reads the component's settings from the stack config, and refuses keys that would be ignored."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import partial
from typing import Any

import pulumi

from ..core.arguments import ARGUMENTS, Arguments, Kind, spell, true_or_false
from ..core.problems import NOWHERE, Report, error, quote
from ..gocompat.json_text import parse_json
from . import sdk

# Just more than three letters in four, so that a key such as "args" is not near "tags".
_MIN_SIMILARITY = 0.755
# Without their namespace, these would be ignored.
_KUBERNETES_KEYS = ("kubernetes:context", "kubernetes:kubeconfig")
_OUR_NAMESPACES = ("tazuna", "tazuna-pulumi")

_Parser = Callable[[str, str], Any]
"""Takes the text in the stack config and its key, and returns the setting."""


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


def _object(text: str, key: str, usage: str) -> dict[str, Any]:
    # Parsed here: Pulumi's own error would quote the text, and its numbers lose digits.
    # No secret mark is needed: a value from `inputs` leaves the component only as a secret.
    if not isinstance(found := parse_json(text), dict):
        message = f"the stack config {quote(key)} must be an object"
        raise error(NOWHERE, message, f"pulumi config set {usage.format(key=key)}")
    return found


_PARSERS: dict[Kind, _Parser] = {
    "text": _text,
    "path": _text,
    "flag": _flag,
    "names": _names,
    "map of text": partial(_object, usage="--path {key}.<name>"),
    "map of maps": partial(_object, usage="--secret --path {key}.<provider>.<key>"),
}
_SETTINGS: dict[str, _Parser] = {
    **{name: _PARSERS[each.kind] for name, each in ARGUMENTS.items() if each.in_config},
    "retain_on_delete": _flag,
    "export_values": _flag_or_names,
}
KEYS = {spell(name, "config"): name for name in _SETTINGS}
"""Each setting's name in Python, by its key in the stack config."""


def read_settings() -> dict[str, Any]:
    """Return the settings that are set, by their names in Python. Raise all problems together."""
    report, config, settings = Report(), pulumi.Config(), {}
    for key, meant, _ in _keys_near_ours():
        if key not in KEYS:
            hint = (
                f"did you mean {quote(meant)}? Remove it: pulumi config rm {key}\n"
                "a key of your own with such a name needs another namespace"
            )
            report.error(NOWHERE, f"the stack config {quote(key)} would be ignored", hint)
    for key, name in KEYS.items():
        if (text := config.get(key)) is not None:
            with report.collecting():
                settings[name] = _SETTINGS[name](text, key)
    report.raise_errors()
    return settings


def check_retention(opts: pulumi.ResourceOptions, arguments: Arguments, report: Report) -> None:
    """Report a stack config that asks to keep Secrets, if the program would ignore it."""
    spelling, ignored = arguments.spelling, {}
    if opts.retain_on_delete is None:
        option = spell("retain_on_delete", spelling)
        ignored["retainOnDelete"] = f"the resource option {option}, {true_or_false(spelling)}"
    if arguments.hand_over is None:
        ignored["handOver"] = f"the argument {spell('hand_over', spelling)}"
    for key, meant, text in _keys_near_ours():
        if meant not in ignored or text.lower() == "false":
            continue
        hint = f"give the component {ignored[meant]}"
        if spelling != "package":
            hint = (
                "make the component with TazunaSecrets.from_config(<its name>), which reads "
                f"{quote(meant)},\nor give it {ignored[meant]}"
            )
        message = f"the stack config has {quote(key)}, which this program would ignore"
        report.error(NOWHERE, f"{message}, deleting Secrets", hint)


def _keys_near_ours() -> Iterator[tuple[str, str, str]]:
    """Yield each key that is one of ours or nearly so, with the one that is meant and its text."""
    project = pulumi.get_project()
    for full_key, text in sorted(sdk.stack_config().items()):
        namespace, _, key = full_key.partition(":")
        if namespace in (project, *_OUR_NAMESPACES) and (meant := _nearest_key(key)):
            yield key if namespace == project else full_key, meant, str(text)


def _nearest_key(key: str) -> str | None:
    def folded(name: str) -> str:
        return re.sub("[-_]", "", name.rpartition(":")[2]).lower()

    known = {folded(name): name for name in (*KEYS, *_KUBERNETES_KEYS)}
    near = get_close_matches(folded(key), known, n=1, cutoff=_MIN_SIMILARITY)
    return known[near[0]] if near else None
