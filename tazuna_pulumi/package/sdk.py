"""What the plugin needs of Pulumi's SDK beyond what that documents."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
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


def run_construct(
    request: ConstructRequest,
    engine: str,
    build: Build,
    after_a_failure: Callable[[], Awaitable[object]] | None = None,
) -> ConstructResponse:
    """As a program of its own, to its end. Several can run at once, each in its thread.

    `after_a_failure` may raise an error that says more.
    """

    class Adapter(Provider):
        def construct(
            self, name: str, resource_type: str, inputs: Any, options: Any = None
        ) -> ConstructResult:
            # The SDK reads these, and then drops them.
            if (limits := request.customTimeouts).ByteSize():
                given = (limits.create, limits.update, limits.delete)
                options.custom_timeouts = pulumi.CustomTimeouts(*(each or None for each in given))
            resource, outputs = build(inputs, options)
            return ConstructResult(resource.urn, outputs)

    async def run() -> ConstructResponse:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        # A failure is raised once, and not again for each Output that it has spoilt.
        loop.set_exception_handler(lambda *_: None)
        try:
            response = await ProviderServicer(Adapter(""), [], engine).Construct(request, None)
        except pulumi.RunError:
            if after_a_failure:
                await after_a_failure()
            raise
        await wait_for_rpcs()
        return response

    # Not `asyncio.run`, which would wait for calls that a failed update never answers.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return contextvars.Context().run(lambda: loop.run_until_complete(run()))
