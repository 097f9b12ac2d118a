"""The table of the component's arguments, their checks, and how messages spell them.

The keys of the stack config and the inputs of the package come from this table. A new argument
needs a field in `Arguments`, and a keyword of `TazunaSecrets`, whose docstring describes it.
"""

# `_argument` returns a dataclass field, not a default that instances would share.
# ruff: noqa: RUF009

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .problems import NOWHERE, Report, error, quote, readable_json

if TYPE_CHECKING:
    from pulumi import Input

    from ..spec import TazunaSpec

Spelling = Literal["python", "config", "package"]
"""Where the caller writes arguments: in Python, in the stack config, or in another language."""
Kind = Literal["text", "path", "flag", "names", "map", "map of text", "map of maps", "any"]


class Argument(NamedTuple):
    """One row of the table."""

    kind: Kind
    default: bool | None = None
    allows_output: bool = False
    """False for an argument that decides which Secrets exist, or what may be done to them."""
    in_config: bool = True
    """Whether `from_config` reads it from the project's stack config."""
    if_empty: str = ""
    """The error for an empty list, with its hint on a second line. Without one, it is allowed."""


def _argument(kind: Kind, **details: Any) -> Any:
    row = Argument(kind, **details)
    return field(default=row.default, metadata={"row": row})


# There is no repr, because `inputs` and `kubeconfig` hold credentials.
@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Arguments:
    """What the caller gave one component."""

    spelling: Spelling = "python"

    path: str | os.PathLike[str] | None = _argument("path")
    spec: "TazunaSpec | None" = _argument("map", in_config=False)
    vars: Mapping[str, str] | None = _argument("map of text")
    environment: str | None = _argument("text")
    tags: Sequence[str] | None = _argument(
        "names",
        if_empty="is empty, which would select no manifest and delete every Secret\n"
        "leave it out to select all",
    )
    only: Sequence[str] | None = _argument(
        "names", if_empty="is empty\nleave it out to fetch every manifest"
    )
    inputs: "Input[Mapping[str, Any]] | None" = _argument("map of maps", allows_output=True)
    kubeconfig: "Input[str | os.PathLike[str] | Mapping[str, Any]] | None" = _argument(
        "any", allows_output=True, in_config=False
    )
    context: "Input[str] | None" = _argument("text", allows_output=True, in_config=False)
    adopt: bool = _argument("flag", default=False)
    allow_removal: Sequence[str] | None = _argument("names")
    hand_over: Sequence[str] | None = _argument("names")
    restart: bool = _argument("flag", default=False)
    cluster_id: "Input[str] | None" = _argument("text", allows_output=True)
    move_to_cluster: "Input[str] | None" = _argument("text", allows_output=True)
    fetch_in_preview: bool = _argument("flag", default=True)
    guard_deletes: bool = _argument("flag", default=True)

    @property
    def overwrites(self) -> bool:
        """Whether the Kubernetes plugin overwrites what it finds, as adoption and moves need."""
        return self.adopt or self.move_to_cluster is not None

    def check(self, report: Report) -> None:
        """Report the wrong arguments. Maps and Outputs are checked later, where they are read."""
        for name, argument in ARGUMENTS.items():
            if not argument.allows_output:
                with report.collecting():
                    _check(spell(name, self.spelling), getattr(self, name), argument, self.spelling)
        if self.path is not None and self.spec is not None:
            report.error(NOWHERE, '"path" and "spec" are both given', "keep one of them")


ARGUMENTS: dict[str, Argument] = {
    each.name: each.metadata["row"] for each in fields(Arguments) if each.metadata
}
"""The table, by each argument's name in Python."""
_IN_CONFIG = {name for name, argument in ARGUMENTS.items() if argument.in_config}
# The stack config also sets this resource option, and the default of `export`.
_IN_CONFIG |= {"retain_on_delete", "export_values"}


def _check(name: str, value: object, argument: Argument, spelling: Spelling) -> None:
    if value is argument.default:
        return
    if argument.kind == "flag" and not isinstance(value, bool):
        raise error(NOWHERE, f"{quote(name)} must be {true_or_false(spelling)}")
    if argument.kind == "path" and isinstance(value, os.PathLike):
        return
    if argument.kind in ("text", "path") and not isinstance(value, str):
        raise error(NOWHERE, f"{quote(name)} must be plain text")
    if argument.kind == "names" and not require_names(value, name) and argument.if_empty:
        message, _, hint = argument.if_empty.partition("\n")
        raise error(NOWHERE, f"{quote(name)} {message}", hint)


def require_names(value: object, argument: str) -> list[str]:
    """Return the value as a list of names, or raise a ProblemError that names the argument."""
    if not isinstance(value, list | tuple | set) or not all(isinstance(n, str) for n in value):
        raise error(NOWHERE, f"{quote(argument)} must be a list of names")
    return list(value)


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Tell whether a list such as `allow_removal` has this name. "*" stands for any text."""
    # Of fnmatch's special characters, only the star is one here.
    return any(fnmatchcase(name, re.sub(r"[?\[]", r"[\g<0>]", each)) for each in patterns)


def spell(name: str, spelling: Spelling) -> str:
    """Spell the Python name of an argument or a resource option as the caller writes it.

    The caller of `from_config` writes in Python what has no key, such as `depends_on`.
    """
    if spelling == "package" or (spelling == "config" and name in _IN_CONFIG):
        return re.sub("_([a-z])", lambda letter: letter[1].upper(), name)
    return name


def true_or_false(spelling: Spelling) -> str:
    return "True or False" if spelling == "python" else "true or false"


def in_code(name: str, value: bool | str | Sequence[str], spelling: Spelling) -> str:
    """Write a setting as the caller's program would: `adopt=True`, or `adopt: true`."""
    if spelling == "package":
        return f"{spell(name, spelling)}: {readable_json(value)}"
    return f"{name}={value if isinstance(value, bool) else readable_json(value)}"


def how_to_set(name: str, value: bool | str | Sequence[str], spelling: Spelling) -> str:
    """Tell the caller what to paste or run to give an argument this value, which is not secret."""
    if spelling != "config" or name not in _IN_CONFIG:
        return f"give the component {in_code(name, value, spelling)}"
    if isinstance(value, bool):
        value = json.dumps(value)
    text = value if isinstance(value, str) else ",".join(value)
    return f"run: pulumi config set {spell(name, spelling)} {shlex.quote(text)}"
