"""The stack outputs that other stacks read. Their names and shapes are a stored format."""

from typing import Any

import pulumi

from ..core.problems import NOWHERE, error, quote
from .mode import Mode

SECRETS = "secrets"
VALUES = "values"


def export_once(mode: Mode, name: str, value: pulumi.Input[Any]) -> None:
    """Pulumi would let a second export replace the first without a word."""
    taken = mode.exports()
    if name in taken:
        message = f"the stack output {quote(name)} is exported twice"
        raise error(NOWHERE, message, 'give each component its own "prefix"')
    taken[name] = None
    pulumi.export(name, value)


def as_secret(parts: dict[str, Any]) -> pulumi.Output[Any]:
    # Output.secret(parts) would make an Output of each of thousands of values.
    pending = {name: part for name, part in parts.items() if isinstance(part, pulumi.Output)}
    return pulumi.Output.secret(pending).apply(lambda arrived: parts | arrived)
