"""Answers a program's request for `tazuna:index:Secrets` with the Python component."""

from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi.provider import ConstructResult

from ..core.arguments import ARGUMENTS, spell
from ..core.problems import choices, quote
from ..infra.component import TazunaSecrets
from ..infra.state import COMPONENT_TYPE

_ARGUMENT_BY_INPUT = {spell(name, "package"): name for name in ARGUMENTS}
# The only fields of a spec that are numbers.
_INTEGER_FIELDS = ("length", "bytes")


class _PackageComponent(TazunaSecrets):
    _spelling = "package"

    def outputs(self) -> dict[str, Any]:
        return self._outputs.for_the_package()


def construct(
    kind: str, name: str, inputs: Mapping[str, Any], options: pulumi.ResourceOptions
) -> ConstructResult:
    """Make the component, and return it with its outputs. Problems are raised as a RunError."""
    if kind != COMPONENT_TYPE:
        raise pulumi.RunError(f"the package has no resource {quote(kind)}, only {COMPONENT_TYPE}")
    # Ignoring a misspelt input, such as "tag", would leave its default in force.
    for unknown in sorted(inputs.keys() - _ARGUMENT_BY_INPUT.keys()):
        hint = choices(unknown, _ARGUMENT_BY_INPUT, "inputs").replace("\n", "\n  ")
        raise pulumi.RunError(f"{quote(unknown)} is no input of {COMPONENT_TYPE}\n  {hint}")
    given = {**inputs, "spec": _restore_integers(inputs.get("spec"))}
    arguments = {_ARGUMENT_BY_INPUT[key]: value for key, value in given.items()}
    component = _PackageComponent(name, **arguments, opts=options)
    return ConstructResult(component.urn, component.outputs())


def _restore_integers(node: object, *, generated: bool = False, key: str = "") -> object:
    """Turn the sizes of generated values back into integers, since Pulumi sends only floats.

    Any other float stays, and is refused later: its author may have written 1 or 1.0.
    """
    if isinstance(node, list):
        return [_restore_integers(each, generated=generated) for each in node]
    if isinstance(node, dict):
        return {
            name: _restore_integers(each, generated=generated or name == "generated", key=name)
            for name, each in node.items()
        }
    if generated and key in _INTEGER_FIELDS and isinstance(node, float) and node.is_integer():
        return int(node)
    return node
