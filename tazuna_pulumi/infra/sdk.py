"""Everything that relies on more of Pulumi's SDK than it documents.

tests/unit/test_sdk.py fails when an update of the SDK changes one of these.
"""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import grpc
import pulumi
from pulumi.runtime import rpc
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.settings import get_monitor
from pulumi.runtime.sync_await import _sync_await

from ..values import UNKNOWN

T = TypeVar("T")
StoredOutputs = asyncio.Future[dict[str, list[Any]] | None]
"""By URN, some outputs, with secrets in clear. None when the engine does not show the state."""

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


def wait_for(awaitable: Awaitable[T]) -> T:
    """Its result, in code that is not async. The program's other tasks go on meanwhile."""
    result: T = _sync_await(awaitable)
    return result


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


def state_reader() -> Callable[[Mapping[str, Sequence[str]]], StoredOutputs]:
    """A function that starts to read this stack's state, given dotted paths by resource type.

    An empty path gives all outputs. Asking for such a function puts the engine's built-in provider
    into the stack, so that a run that does not read has the same resources as one that does.
    """
    monitor: Any = get_monitor()
    if monitor is None or under_mocks():
        return lambda _: _ready(None)
    project, stack, preview = pulumi.get_project(), pulumi.get_stack(), pulumi.runtime.is_dry_run()
    names = f"{pulumi.get_organization()}/{project}/{stack}", stack

    def invoke(function: str, **arguments: str) -> Any:
        request = resource_pb2.ResourceInvokeRequest(tok=f"pulumi:pulumi:{function}")
        request.args.update(arguments)
        try:
            return getattr(monitor.Invoke(request), "return")
        except grpc.RpcError:
            return {}

    def has_state() -> bool:
        """The engine panics when asked for a state that was never saved.

        The provider of these functions has an id once a state has been saved with it.
        """
        urn = f"urn:pulumi:{stack}::{project}::pulumi:providers:pulumi::default"
        if _at(invoke("getResource", urn=urn), "id") in (None, "", rpc.UNKNOWN):
            return False
        if preview or not os.environ.get("PULUMI_SKIP_CHECKPOINTS"):
            return True
        # Engines with this feature save an empty state when they create a stack.
        feature = resource_pb2.SupportsFeatureRequest(id="resourceHooks")
        return bool(monitor.SupportsFeature(feature).hasSupport)

    def read(paths: Mapping[str, Sequence[str]]) -> dict[str, list[Any]] | None:
        # File backends from before projects know a stack by its name alone.
        for name in names if saved.result() else ():
            if "outputs" in (reply := invoke("readStackResourceOutputs", stackName=name)):
                return {
                    urn: [_at(resource["outputs"], path) for path in paths[resource["type"]]]
                    for urn, resource in _unwrapped(reply["outputs"]).items()
                    if resource["type"] in paths
                }
        return None

    thread = ThreadPoolExecutor(1)
    saved = thread.submit(has_state)
    return lambda paths: asyncio.wrap_future(thread.submit(read, paths))


def _at(struct: Any, path: str) -> Any:
    """Converts only that part of a message: a whole state would take seconds."""
    for name in filter(None, path.split(".")):
        struct = _unwrapped(struct)
        if name not in struct:
            return None
        struct = struct[name]
    return _plain(struct)


def _plain(value: Any) -> Any:
    value = _unwrapped(value)
    return {name: _plain(v) for name, v in value.items()} if hasattr(value, "fields") else value


def _unwrapped(value: Any) -> Any:
    while hasattr(value, "fields") and rpc._special_sig_key in value and "value" in value:
        value = value["value"]
    return value


def _ready(value: T) -> asyncio.Future[T]:
    future: asyncio.Future[T] = asyncio.Future()
    future.set_result(value)
    return future
