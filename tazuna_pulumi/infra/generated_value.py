"""The resource that keeps one generated value in Pulumi's state.

Part of the stored format. State refers to `tazuna_pulumi.infra.generated_value.ValueProvider` by
that path, and holds the inputs `rotation` and `start` and the outputs `madeFor` and `kept`.
"""

from typing import Any

import pulumi
from pulumi import dynamic

from .own_resources import OwnResource


class ValueProvider(dynamic.ResourceProvider):
    """`start` has what to keep if there is nothing yet, and a `fresh` value for a rotation.

    Where the program sees the value in the state, it starts with that, so that a replacement of
    this resource keeps it.
    """

    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        outputs = {"madeFor": props["rotation"], "kept": props["start"]["kept"]}
        return dynamic.CreateResult("generated", outputs)

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=_olds["madeFor"] != _news["rotation"])

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        kept = _olds["kept"]
        if _olds["madeFor"] != _news["rotation"]:
            kept = {**_news["start"]["fresh"], "previous": kept["value"]}
        return dynamic.UpdateResult({"madeFor": _news["rotation"], "kept": kept})


class GeneratedValue(OwnResource, module="tazuna", name="GeneratedValue"):
    kept: pulumi.Output[Any]

    def __init__(
        self, name: str, rotation: str, start: pulumi.Input[Any], opts: pulumi.ResourceOptions
    ) -> None:
        own = pulumi.ResourceOptions(
            # So that `destroy` works without this library installed.
            retain_on_delete=True,
            additional_secret_outputs=["kept"],
        )
        super().__init__(
            ValueProvider(),
            name,
            {"rotation": rotation, "start": pulumi.Output.secret(start), "kept": None},
            pulumi.ResourceOptions.merge(opts, own),
        )
