"""Everything that relies on more of Pulumi's SDK than it documents.

tests/unit/test_sdk.py fails when an update of the SDK changes one of these.
"""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime.settings import get_monitor

from ..values import UNKNOWN

T = TypeVar("T")

_RUNS: WeakKeyDictionary[object, dict[str, Any]] = WeakKeyDictionary()


def under_mocks() -> bool:
    """Whether `pulumi.runtime.set_mocks` stands in for the engine."""
    mocks = sys.modules.get("pulumi.runtime.mocks")
    return mocks is not None and isinstance(get_monitor(), mocks.MockMonitor)


def run_state() -> dict[str, Any]:
    """A place for data that lives as long as this run of the program."""
    return _RUNS.setdefault(get_monitor(), {})


def stack_outputs() -> dict[str, Any] | None:
    """What the program has exported so far. None outside a program."""
    return getattr(pulumi.runtime.get_root_resource(), "outputs", None)


def unknown() -> pulumi.Output[Any]:
    return pulumi.Output(set(), _ready(None), _ready(False))


async def settle(value: object) -> Any:
    """The value of an Input, or UNKNOWN. Drops its secrecy and its dependencies."""
    output: pulumi.Output[Any] = pulumi.Output.from_input(value)
    return await output.future() if await output.is_known() else UNKNOWN


async def read_back(provider: pulumi.ProviderResource, setting: str) -> Any:
    """A setting of a provider resource: its value, None when it is unset, or UNKNOWN."""
    output = getattr(provider, setting, None)
    if output is None:
        return UNKNOWN
    # In a preview an unset setting is "not known" too, but carries no unknown marker.
    value = await output.future(with_unknowns=True)
    return UNKNOWN if isinstance(value, type(pulumi.UNKNOWN)) else value


def depending_on(
    outputs: Sequence[pulumi.Output[Any]], value: "asyncio.Future[T]"
) -> pulumi.Output[T]:
    """A plain Output with the dependencies of `outputs`, known even where they are not."""

    async def resources() -> set[pulumi.Resource]:
        return set().union(*[await each.resources() for each in outputs])

    return pulumi.Output(asyncio.ensure_future(resources()), value, _ready(True))


def in_one_piece(mapping: Mapping[str, T]) -> Mapping[str, T]:
    """A mapping that reaches the engine as it is.

    The SDK would make an Output of each item of a dict, which is slow for thousands, and would
    make the whole unknown for one unknown item.
    """
    return MappingProxyType(mapping)


def _ready(value: T) -> asyncio.Future[T]:
    future: asyncio.Future[T] = asyncio.Future()
    future.set_result(value)
    return future
