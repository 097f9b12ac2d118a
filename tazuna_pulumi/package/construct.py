"""From a program's request for `tazuna:index:Secrets` to the Python component."""

from collections.abc import Mapping
from typing import Any

import pulumi

from ..core.problems import choices, quote
from ..infra.component import TazunaSecrets
from ..infra.stack_config import argument_for
from ..infra.state import COMPONENT_TYPE
from .schema import INPUTS

# The only fields of a spec that are numbers.
_COUNTS = ("length", "bytes")


class _Served(TazunaSecrets):
    _spelling = "package"

    def outputs(self) -> dict[str, Any]:
        return {
            "values": self._values_of(list(self._manifests)),
            "names": dict(self.names),
            "revisions": dict(self.revisions),
            "secrets": self._summaries(),
        }


def construct(
    kind: str, name: str, inputs: Mapping[str, Any], options: pulumi.ResourceOptions
) -> tuple[pulumi.Resource, dict[str, Any]]:
    """The component and its outputs. Raises RunError."""
    if kind != COMPONENT_TYPE:
        raise pulumi.RunError(f"the package has no resource {quote(kind)}, only {COMPONENT_TYPE}")
    # A misspelt one would leave its default in force, and "tags" or "only" may be meant.
    for unknown in sorted(inputs.keys() - INPUTS.keys()):
        hint = choices(unknown, INPUTS, "inputs").replace("\n", "\n  ")
        raise pulumi.RunError(f"{quote(unknown)} is no input of {COMPONENT_TYPE}\n  {hint}")
    given = {**inputs, "spec": _with_counts(inputs.get("spec"))}
    arguments = {argument_for(key): value for key, value in given.items()}
    component = _Served(name, **arguments, opts=options)
    return component, component.outputs()


def _with_counts(node: object, *, generated: bool = False) -> object:
    """Every number arrives as a float. Elsewhere it stays one, and is refused: it may be a 1.0."""
    if isinstance(node, list):
        return [_with_counts(each, generated=generated) for each in node]
    if not isinstance(node, dict):
        return node
    return {
        key: int(each)
        if generated and key in _COUNTS and isinstance(each, float) and each.is_integer()
        else _with_counts(each, generated=generated or key == "generated")
        for key, each in node.items()
    }
