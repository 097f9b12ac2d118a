"""Everything that relies on more of Pulumi's SDK than it documents.

tests/infra/test_sdk.py fails when an update of the SDK changes one of these.
"""

import asyncio
import json
import os
import re
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import grpc
import pulumi
from pulumi.runtime import config, rpc
from pulumi.runtime.proto import engine_pb2, resource_pb2
from pulumi.runtime.settings import SETTINGS, get_engine, get_monitor, grpc_error_to_exception
from pulumi.runtime.sync_await import _sync_await

from ..core.values import UNKNOWN
from ..net.threads import in_background

if TYPE_CHECKING:
    from pulumi_kubernetes.core.v1 import Secret

T = TypeVar("T")
Outputs = dict[str, dict[str, Any]]
"""Some outputs of the stack's resources, by URN and dotted path, with secrets in clear."""
StoredOutputs = asyncio.Future[Outputs | None]
"""The result is None when the engine does not show the state."""

# The engine has a marker for each type. These are for text and for objects.
_UNKNOWNS = (rpc.UNKNOWN, "dd056dcd-154b-4c76-9bd3-c8f88648b5ff")
_STATE_PAUSES = (0, 0.5, 2)
"""The seconds before each attempt to read the state."""
_PROGRESS = re.compile(
    "beginning rpc register resource$"
    "|(registering resource|resource registration [a-z]+): ty=kubernetes:core/v1:Secret,"
)
# Inline programs run in threads, and one must not restore the limit that another has set.
_TRACEBACK_LIMIT = threading.RLock()


def under_mocks() -> bool:
    """Tell whether `pulumi.runtime.set_mocks` stands in for the engine."""
    mocks = sys.modules.get("pulumi.runtime.mocks")
    return mocks is not None and isinstance(get_monitor(), mocks.MockMonitor)


def run_state() -> dict[str, Any]:
    """Return a place for data that lives as long as this run of the program."""
    # The SDK keeps the last run's monitor for good, but lets go of its event loop. Under mocks
    # and in the package, one loop serves several monitors.
    runs = vars(asyncio.get_event_loop()).setdefault("_tazuna_runs", WeakKeyDictionary())
    state: dict[str, Any] = runs.setdefault(get_monitor(), {})
    return state


def stack_config() -> dict[str, str]:
    """Return all of the stack config, by "<namespace>:<key>"."""
    return config.get_config_env() | config.CONFIG.get()


def stack_outputs() -> dict[str, Any] | None:
    """Return what the program has exported so far, or None outside a program."""
    return getattr(pulumi.runtime.get_root_resource(), "outputs", None)


def unknown() -> pulumi.Output[Any]:
    return pulumi.Output(set(), _ready(None), _ready(False))


async def settle(value: object) -> Any:
    """Wait for the value of an Input, or UNKNOWN, without its secrecy and its dependencies."""
    output: pulumi.Output[Any] = pulumi.Output.from_input(value)
    return await output.future() if await output.is_known() else UNKNOWN


async def urn_of(resource: pulumi.Resource) -> str:
    """Wait until the engine has taken a resource, and has written it unless this is a preview."""
    return await resource.urn.future() or ""


def wait_for(awaitable: Awaitable[T]) -> T:
    """Wait in code that is not async. The program's other tasks go on meanwhile."""
    result: T = _sync_await(awaitable)
    return result


def finish_later(work: Coroutine[Any, Any, None]) -> None:
    """Run `work` in the background. The program waits for it, and fails if it does."""
    # The program waits for an Output before it ends, but not for a task.
    pulumi.Output.all(asyncio.ensure_future(work))


async def read_back(provider: pulumi.ProviderResource) -> dict[str, Any]:
    """Ask the engine for a provider resource's settings. Any of them may be UNKNOWN."""
    reply = await asyncio.to_thread(
        _invoke, get_monitor(), "getResource", urn=await urn_of(provider)
    )
    if "state" not in reply:
        raise pulumi.RunError("the engine does not show the caller's Kubernetes provider")
    settings = _at(reply, "state").items()
    return {name: UNKNOWN if value in _UNKNOWNS else value for name, value in settings}


async def can_switch_providers() -> bool:
    """Tell whether a resource can go to another explicit provider without being replaced.

    It can since Pulumi 3.151. An engine does not give its version, so this asks for the next
    feature that one announces, which 3.182 has.
    """
    monitor: Any = get_monitor()
    request = resource_pb2.SupportsFeatureRequest(id="resourceHooks")
    return bool((await asyncio.to_thread(monitor.SupportsFeature, request)).hasSupport)


async def stored_outputs(component: pulumi.Resource) -> dict[str, Any]:
    """Return a component's outputs from the last update. It has those until it registers others."""
    if under_mocks():
        return {}
    urn = await urn_of(component)
    reply = await asyncio.to_thread(_invoke, get_monitor(), "getResource", urn=urn)
    return _at(reply, "state") or {}


async def register_outputs(component: pulumi.Resource, outputs: Mapping[str, object]) -> None:
    """Register a component's outputs, and unlike the SDK, wait until the engine has taken them."""
    # Only a preview may send an unknown.
    unknown = rpc.UNKNOWN if pulumi.runtime.is_dry_run() else None

    def encoded(node: Any) -> Any:
        if isinstance(node, Mapping):
            return {name: encoded(each) for name, each in node.items()}
        return unknown if node is UNKNOWN else node

    monitor: Any = get_monitor()
    request = resource_pb2.RegisterResourceOutputsRequest(urn=await urn_of(component))
    request.outputs.update(encoded(outputs))
    try:
        await asyncio.to_thread(monitor.RegisterResourceOutputs, request)
    except grpc.RpcError as failure:
        raise grpc_error_to_exception(failure) from None


def depending_on(
    outputs: Sequence[pulumi.Output[Any]], value: "asyncio.Future[T]"
) -> pulumi.Output[T]:
    """Make a plain Output with the dependencies of `outputs`, known even where they are not."""

    async def resources() -> set[pulumi.Resource]:
        return set().union(*[await each.resources() for each in outputs])

    return pulumi.Output(asyncio.ensure_future(resources()), value, _ready(True))


def in_one_piece(mapping: Mapping[str, object]) -> Mapping[str, Any]:
    """Make a mapping that reaches the engine as it is. Its values may be UNKNOWN.

    The SDK would make an Output of each item of a dict, which is slow for thousands, and would
    make the whole unknown for one unknown item.
    """
    return MappingProxyType({k: unknown() if v is UNKNOWN else v for k, v in mapping.items()})


def start_plugin(package: str) -> None:
    """Have the engine start a package's default provider now, and do not wait for that.

    It does so in order to call a function, and only then finds that the plugin has none.
    """
    monitor = get_monitor()
    if monitor is not None and not under_mocks():
        in_background(lambda: _invoke(monitor, "start", module=f"{package}:index"))


@cache
def secret_class() -> "type[Secret]":
    """Import `Secret` alone. The other classes of its package take far longer to load."""
    import pulumi_kubernetes

    name = "pulumi_kubernetes.core.v1.Secret"
    folders = [os.path.join(root, "core", "v1") for root in pulumi_kubernetes.__path__]
    spec = None if name in sys.modules else PathFinder.find_spec(name, folders)
    if spec and spec.loader:
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
        # The package takes this module, and so the same class, if it is imported later.
        sys.modules.setdefault(name, module)
    found: type[Secret] = import_module(name).Secret
    return found


@contextmanager
def without_call_stacks() -> Iterator[None]:
    """Keep the SDK from storing the Python call stack with each resource that the block declares.

    It is the same for all Secrets, and would be a fifth of the state.
    """
    with _TRACEBACK_LIMIT:
        limit = getattr(sys, "tracebacklimit", None)
        sys.tracebacklimit = 1
        try:
            yield
        finally:
            if limit is None:
                vars(sys).pop("tracebacklimit", None)
            else:
                sys.tracebacklimit = limit


@contextmanager
def awaited_together() -> Iterator[None]:
    """Have the program wait for the Outputs that the block makes as it would for one.

    Whenever an Output resolves, the SDK goes through all that have not, which takes time in the
    square of their number.
    """
    before = set(SETTINGS.outputs)
    yield
    with SETTINGS.lock:
        made = SETTINGS.outputs - before
        SETTINGS.outputs.difference_update(made)

    async def wait() -> None:
        await asyncio.gather(*made)

    finish_later(wait())


def skip_progress_of_secrets() -> None:
    """Do not send the SDK's debug lines on how far it is with the registration of each Secret.

    It sends four for each resource, even without --debug, and waits for the answer each time.
    """
    engine: Any = get_engine()
    if engine is None or under_mocks() or "send log" in run_state():
        return
    send = run_state()["send log"] = engine.Log

    def log(entry: Any) -> object:
        if entry.severity == engine_pb2.DEBUG and _PROGRESS.match(entry.message):
            return None
        return send(entry)

    engine.Log = log


def last_outputs_reader() -> Callable[[str], Any]:
    """Start to read the stack outputs of the last update, and return what gives one by name.

    That gives None if there is no such output, or if the engine does not show it.
    """
    monitor = get_monitor()
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    reading = in_background(lambda: _invoke(monitor, "readStackOutputs", name=stack))

    def read(name: str) -> Any:
        (reply,) = reading.results()
        outputs = _unwrapped(reply["outputs"]) if "outputs" in reply else {}
        return _plain(outputs[name]) if name in outputs else None

    return read


def hide_output_diff(name: str, when: Callable[[], bool]) -> None:
    """Have the engine say that a stack output changes, in place of printing all of it.

    That is the stack's option `hide_diffs`, which the SDK offers no way to set. It has no effect
    once the program has waited for something, as the stack is registered then.
    """
    conditions = run_state().setdefault("hidden outputs", {})
    conditions[name] = when
    if len(conditions) > 1:
        return
    monitor: Any = get_monitor()
    send = monitor.RegisterResource

    def register(request: Any) -> object:
        if request.type == "pulumi:pulumi:Stack":
            hidden = [each for each, holds in list(conditions.items()) if holds()]
            request.hideDiffs.extend(f"[{json.dumps(each)}]" for each in hidden)
        return send(request)

    monitor.RegisterResource = register


def refusal_to_read(stack: str) -> str:
    """Return the engine's reason for not reading a stack's outputs, or "" if it reads them."""
    try:
        pulumi.runtime.invoke("pulumi:pulumi:readStackOutputs", {"name": stack})
    except Exception as failure:  # The SDK raises no narrower type.
        return str(failure)
    return ""


def state_reader() -> Callable[[Mapping[str, Sequence[str]]], StoredOutputs]:
    """Make a function that starts to read this stack's state, given paths by resource type.

    An empty path gives all outputs. Asking for such a function puts the engine's built-in provider
    into the stack, so that a run that does not read has the same resources as one that does.
    """
    monitor: Any = get_monitor()
    if monitor is None or under_mocks():
        return lambda _: _ready(None)
    project, stack, preview = pulumi.get_project(), pulumi.get_stack(), pulumi.runtime.is_dry_run()
    names = f"{pulumi.get_organization()}/{project}/{stack}", stack

    def has_state() -> bool:
        """Tell whether a state was ever saved. The engine panics when asked for one that wasn't.

        The provider of these functions has an id once a state has been saved with it.
        """
        urn = f"urn:pulumi:{stack}::{project}::pulumi:providers:pulumi::default"
        if _at(_invoke(monitor, "getResource", urn=urn), "id") in (None, "", rpc.UNKNOWN):
            return False
        if preview or not os.environ.get("PULUMI_SKIP_CHECKPOINTS"):
            return True
        # Engines with this feature save an empty state when they create a stack.
        feature = resource_pb2.SupportsFeatureRequest(id="resourceHooks")
        return bool(monitor.SupportsFeature(feature).hasSupport)

    def read(paths: Mapping[str, Sequence[str]]) -> Outputs | None:
        for pause in _STATE_PAUSES if saved.results()[0] else ():
            time.sleep(pause)
            # File backends from before projects know a stack by its name alone.
            for name in names:
                reply = _invoke(monitor, "readStackResourceOutputs", stackName=name)
                if "outputs" in reply:
                    return {
                        urn: {p: _at(resource["outputs"], p) for p in paths[resource["type"]]}
                        for urn, resource in _unwrapped(reply["outputs"]).items()
                        if resource["type"] in paths
                    }
        return None

    saved = in_background(has_state)
    return lambda paths: asyncio.get_event_loop().run_in_executor(None, read, paths)


def _invoke(monitor: Any, function: str, module: str = "pulumi:pulumi", **arguments: str) -> Any:
    """Call a function, by default one of the engine's own. The reply is empty if that fails."""
    request = resource_pb2.ResourceInvokeRequest(tok=f"{module}:{function}")
    request.args.update(arguments)
    try:
        return getattr(monitor.Invoke(request), "return")
    except grpc.RpcError:
        return {}


def _at(struct: Any, path: str) -> Any:
    """Convert only that part of a message, as a whole state would take seconds."""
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
