"""The resource that keeps one generated value in Pulumi's state.

Part of the stored format. State refers to `tazuna_pulumi.infra.generated_value.ValueProvider` by
that path, and holds the inputs `rotation`, `start` and `liveSerial`, and the outputs `madeFor` and
`kept`.
"""

from typing import Any

import pulumi
from pulumi import dynamic

from .own_resources import OwnProvider, OwnResource, Props, refuse

_REMEMBERED_ROTATIONS = 100


class ValueProvider(OwnProvider):
    """`start` has what to keep if there is nothing yet, and a `fresh` value for a rotation.

    Where the program sees the value in the state, it starts with that, so that a replacement of
    this resource keeps it. `liveSerial` is set when `start` has a newer value, adopted from the
    cluster, that is to take the place of the stored one. `start` also says whether the files have
    `restore`, and whether the rules have `examined` this value, which an alias can hide from them.
    """

    def create(self, props: Props) -> dynamic.CreateResult:
        outputs = {"madeFor": props["rotation"], "kept": props["start"]["kept"]}
        return dynamic.CreateResult("generated", outputs)

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=_is_behind(_olds, _news) or _rotates(_olds, _news))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        kept, start = _olds["kept"], _news["start"]
        if _is_behind(_olds, _news):
            kept = start["kept"]
        elif _rotates(_olds, _news):
            if not start.get("examined") and _needs_the_rules(kept, _news):
                refuse(
                    '"rotation" may go back here, and an alias hides this value from the checks\n'
                    "  rename the component back, with an alias that has only its present name"
                )
            change = restored if start.get("restore") else rotated
            kept = change(kept, _olds["madeFor"], start["fresh"])
        return dynamic.UpdateResult({"madeFor": _news["rotation"], "kept": kept})


def serial_of(kept: Any) -> int:
    # Pulumi carries every number as a float.
    return int(kept.get("serial") or 0)


def rotated(kept: Any, rotation: str, fresh: Any) -> Any:
    """Put the value of `fresh` in the place of the kept one, which was made for `rotation`."""
    earlier = [each for each in kept.get("earlierRotations", ()) if each != rotation]
    return {
        "value": fresh["value"],
        "settings": fresh["settings"],
        "serial": serial_of(kept) + 1,
        "previous": kept["value"],
        "previousSettings": kept["settings"],
        "previousRotation": rotation,
        "earlierRotations": [*earlier, rotation][-_REMEMBERED_ROTATIONS:],
    }


def restored(kept: Any, rotation: str, fresh: Any) -> Any:
    """Swap the value and the previous one. A value that has none before it stays.

    The serial number grows as in a rotation, so that a state from before this counts as older.
    """
    if kept.get("previous") is None:
        return rotated(kept, rotation, kept) | {"previous": None, "restored": True}
    # Where its settings were not noted, those in the files are the best guess.
    settings = kept.get("previousSettings", fresh["settings"])
    previous = {"value": kept["previous"], "settings": settings}
    return rotated(kept, rotation, previous) | {"restored": True}


def _needs_the_rules(kept: Any, news: Props) -> bool:
    """Tell whether a change of the rotation is anything but plainly a new one."""
    previous_is_unknown = kept.get("previous") is not None and "previousRotation" not in kept
    had_before = news["rotation"] in kept.get("earlierRotations", ())
    return bool(news["start"].get("restore") or had_before or previous_is_unknown)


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
