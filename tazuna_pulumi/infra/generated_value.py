"""The resource that keeps one generated value in Pulumi's state.

Part of the stored format. State refers to `tazuna_pulumi.infra.generated_value.ValueProvider` by
that path, and holds the inputs `rotation`, `start` and `liveSerial`, and the outputs `madeFor` and
`kept`.
"""

from typing import Any

import pulumi
from pulumi import dynamic

from .own_resources import OwnResource


class ValueProvider(dynamic.ResourceProvider):
    """`start` has what to keep if there is nothing yet, and a `fresh` value for a rotation.

    Where the program sees the value in the state, it starts with that, so that a replacement of
    this resource keeps it. `liveSerial` is set when `start` has a newer value, adopted from the
    cluster, that is to take the place of the stored one.
    """

    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        outputs = {"madeFor": props["rotation"], "kept": props["start"]["kept"]}
        return dynamic.CreateResult("generated", outputs)

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=_is_behind(_olds, _news) or _rotates(_olds, _news))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        kept = _olds["kept"]
        if _is_behind(_olds, _news):
            kept = _news["start"]["kept"]
        elif _rotates(_olds, _news):
            kept = rotated(kept, _news["start"]["fresh"])
        return dynamic.UpdateResult({"madeFor": _news["rotation"], "kept": kept})


def serial_of(kept: Any) -> int:
    # Pulumi carries every number as a float.
    return int(kept.get("serial") or 0)


def rotated(kept: Any, fresh: Any) -> Any:
    return {**fresh, "previous": kept["value"], "serial": serial_of(kept) + 1}


def _rotates(olds: dict[str, Any], news: dict[str, Any]) -> bool:
    return bool(olds["madeFor"] != news["rotation"])


def _is_behind(olds: dict[str, Any], news: dict[str, Any]) -> bool:
    return bool((news.get("liveSerial") or 0) > serial_of(olds["kept"]))


class GeneratedValue(OwnResource, module="tazuna", name="GeneratedValue"):
    kept: pulumi.Output[Any]

    def __init__(
        self,
        name: str,
        rotation: str,
        start: pulumi.Input[Any],
        live_serial: pulumi.Input[int | None],
        opts: pulumi.ResourceOptions,
    ) -> None:
        own = pulumi.ResourceOptions(
            # So that `destroy` works without this library installed.
            retain_on_delete=True,
            additional_secret_outputs=["kept"],
        )
        super().__init__(
            ValueProvider(),
            name,
            {
                "rotation": rotation,
                "start": pulumi.Output.secret(start),
                "liveSerial": live_serial,
                "kept": None,
            },
            pulumi.ResourceOptions.merge(opts, own),
        )
