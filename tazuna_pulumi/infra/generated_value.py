"""The resource that keeps one generated value in Pulumi's state.

Part of the stored format. State refers to `tazuna_pulumi.infra.generated_value.ValueProvider` by
that path, and holds the inputs `rotation`, `start` and `liveSerial`, and the outputs `madeFor` and
`kept`.
"""

from typing import Any

import pulumi
from pulumi import dynamic

from .own_resources import OwnProvider, OwnResource, Props


class ValueProvider(OwnProvider):
    """`start` has what to keep if there is nothing yet, and a `fresh` value for a rotation.

    Where the program sees the value in the state, it starts with that, so that a replacement of
    this resource keeps it. `liveSerial` is set when `start` has a newer value, adopted from the
    cluster, that is to take the place of the stored one.
    """

    def create(self, props: Props) -> dynamic.CreateResult:
        outputs = {"madeFor": props["rotation"], "kept": props["start"]["kept"]}
        return dynamic.CreateResult("generated", outputs)

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=_is_behind(_olds, _news) or _rotates(_olds, _news))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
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


def _rotates(olds: Props, news: Props) -> bool:
    return bool(olds["madeFor"] != news["rotation"])


def _is_behind(olds: Props, news: Props) -> bool:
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
        inputs = {
            "rotation": rotation,
            "start": pulumi.Output.secret(start),
            "liveSerial": live_serial,
            "kept": None,
        }
        super().__init__(ValueProvider(), name, inputs, pulumi.ResourceOptions.merge(opts, own))
