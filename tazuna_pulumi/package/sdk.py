"""What the plugin needs of Pulumi's SDK beyond what that documents."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import pulumi
from google.protobuf.struct_pb2 import Struct
from pulumi.provider import ConstructResult, Provider
from pulumi.provider.server import ProviderServicer
from pulumi.runtime import rpc
from pulumi.runtime.proto.provider_pb2 import ConstructRequest, ConstructResponse
from pulumi.runtime.stack import wait_for_rpcs

Build = Callable[
    [Mapping[str, Any], pulumi.ResourceOptions], tuple[pulumi.Resource, dict[str, Any]]
]
"""Takes the inputs and the options, and gives a resource and its outputs."""

# Each resource that is being registered holds a thread, and the engine sets its own limit.
_THREADS = 1024


class Properties:
    """A resource's, as a provider that knows nothing of secrets sees them."""

    def __init__(self, sent: Struct) -> None:
        found = rpc.deserialize_properties(sent, keep_unknowns=True)
        self._secret = {name for name, value in found.items() if rpc.is_rpc_secret(value)}
        self.plain = {name: rpc.unwrap_rpc_secret(value) for name, value in found.items()}

    def answer(self, properties: Mapping[str, Any]) -> Struct:
        """What came as a secret under a name goes back as one."""
        marked = {
            name: rpc.wrap_rpc_secret(value) if name in self._secret else value
            for name, value in properties.items()
        }
        answer = Struct()
        answer.update(_for_the_wire(marked))
        return answer


def _for_the_wire(node: Any) -> Any:
    if isinstance(node, dict):
        return {name: _for_the_wire(each) for name, each in node.items() if each is not None}
    if isinstance(node, list):
        return list(map(_for_the_wire, node))
    return rpc.UNKNOWN if isinstance(node, type(pulumi.UNKNOWN)) else node


class Constructor:
    """Runs each construct as a program of its own.

    They share one thread, as the components of a Python program do: the Kubernetes SDK loads its
    modules on first use, and two threads would see them half loaded.
    """

    def __init__(self, engine: str) -> None:
        self._engine = engine
        self._loop = loop = asyncio.new_event_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        # A failure is raised once, and not again for each Output that it has spoilt.
        loop.set_exception_handler(lambda *_: None)
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def run(
        self, request: ConstructRequest, build: Build, explain: Callable[[], Awaitable[object]]
    ) -> ConstructResponse:
        """To its end. After a RunError, `explain` may raise one that says more."""
        running = self._run(request, _Adapter(request, build), explain)
        # The SDK keeps its settings in the context.
        start = contextvars.Context().run
        return start(lambda: asyncio.run_coroutine_threadsafe(running, self._loop)).result()

    async def _run(
        self, request: ConstructRequest, adapter: Provider, explain: Callable[[], Awaitable[object]]
    ) -> ConstructResponse:
        # It registers the class that a caller's Kubernetes provider is read back as.
        import_module("pulumi_kubernetes")
        try:
            response = await ProviderServicer(adapter, [], self._engine).Construct(request, None)
        except pulumi.RunError:
            await explain()
            raise
        await wait_for_rpcs()
        return response


class _Adapter(Provider):
    def __init__(self, request: ConstructRequest, build: Build) -> None:
        super().__init__("")
        self._limits = request.customTimeouts
        self._says_retain = request.HasField("retainOnDelete")
        self._build = build

    def construct(
        self, name: str, resource_type: str, inputs: Any, options: Any = None
    ) -> ConstructResult:
        # The SDK reads these, and then drops them.
        if any(given := (self._limits.create, self._limits.update, self._limits.delete)):
            options.custom_timeouts = pulumi.CustomTimeouts(*(each or None for each in given))
        # It also takes "not set" for False.
        if not self._says_retain:
            options.retain_on_delete = None
        resource, outputs = self._build(inputs, options)
        return ConstructResult(resource.urn, outputs)
