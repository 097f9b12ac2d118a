"""Holds all that the plugin needs of Pulumi's SDK beyond what the SDK documents."""

import asyncio
import contextvars
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, NamedTuple

import grpc
import pulumi
from google.protobuf.struct_pb2 import ListValue, Struct
from pulumi.provider import ConstructResult, Provider
from pulumi.provider.server import ProviderServicer
from pulumi.resource import DependencyResource
from pulumi.runtime import rpc
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc
from pulumi.runtime.proto.provider_pb2 import ConstructRequest, ConstructResponse
from pulumi.runtime.stack import wait_for_rpcs

from ..infra.serving import Serving

# Each resource that is being registered holds a thread, and the engine sets its own limit.
_THREADS = 1024


class Urn(NamedTuple):
    type: str
    name: str


def parse_urn(urn: str) -> Urn:
    _stack, _project, nested_types, name = urn.split("::", 3)
    return Urn(nested_types.split("$")[-1], name)


def log(engine_address: str, severity: "engine_pb2.LogSeverity.ValueType", message: str) -> None:
    """Show a message among the diagnostics. The SDK can do that only within a construct."""
    with grpc.insecure_channel(engine_address) as engine:
        entry = engine_pb2.LogRequest(severity=severity, message=message)
        engine_pb2_grpc.EngineStub(engine).Log(entry)


class Properties:
    """Holds a resource's properties without their secret marks, as a dynamic provider expects."""

    def __init__(self, sent: Struct) -> None:
        self._sent = sent
        self.plain: dict[str, Any] = _decode(sent)

    def serialize(self, reply: Mapping[str, Any]) -> Struct:
        """Encode a provider's reply. What arrived as a secret goes back as one."""
        struct = Struct()
        struct.update(_encode(_with_marks(dict(reply), self._sent)))
        return struct


def _with_marks(reply: Any, sent: Any) -> Any:
    if isinstance(reply, dict) and isinstance(sent, Struct) and rpc._special_sig_key not in sent:
        return {
            name: _with_marks(v, sent[name]) if name in sent else v for name, v in reply.items()
        }
    return rpc.wrap_rpc_secret(reply) if _has_secrets(sent) else reply


def _has_secrets(node: Any) -> bool:
    if isinstance(node, Struct):
        return rpc._special_sig_key in node or any(map(_has_secrets, node.values()))
    return isinstance(node, ListValue) and any(map(_has_secrets, node.items()))


def _decode(node: Any) -> Any:
    """Drop the secret marks. The SDK's decoder would turn an unknown inside a secret into None."""
    if isinstance(node, Struct):
        if rpc._special_sig_key in node:
            return _decode(node["value"])
        return {name: _decode(each) for name, each in node.items() if each is not None}
    if isinstance(node, ListValue):
        return [_decode(each) for each in node.items()]
    return pulumi.UNKNOWN if node == rpc.UNKNOWN else node


def _encode(node: Any) -> Any:
    if isinstance(node, dict):
        return {name: _encode(each) for name, each in node.items() if each is not None}
    if isinstance(node, list):
        return [_encode(each) for each in node]
    return rpc.UNKNOWN if isinstance(node, type(pulumi.UNKNOWN)) else node


class ConstructRunner:
    """Runs each construct as a program of its own.

    They share one thread, as the components of a Python program do: the Kubernetes SDK loads its
    modules on first use, and two threads would see them half loaded.
    """

    def __init__(self, engine_address: str) -> None:
        self._engine_address = engine_address
        self._loop = loop = asyncio.new_event_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        # A failure is raised once, and not again for each Output that depends on it.
        loop.set_exception_handler(lambda *_: None)
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def run(self, request: ConstructRequest) -> ConstructResponse:
        running = self._run(request)
        # The SDK keeps its settings in the context, so each construct gets an empty one.
        future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, running, self._loop)
        return future.result()

    async def _run(self, request: ConstructRequest) -> ConstructResponse:
        # The import registers the class that a caller's Kubernetes provider is read back as.
        import_module("pulumi_kubernetes")
        servicer = ProviderServicer(_Adapter(request), [], self._engine_address)
        serving = Serving(request.monitorEndpoint)
        try:
            response = await servicer.Construct(request, None)
        except pulumi.RunError:
            if serving.failed:
                await serving.failed
            raise
        await wait_for_rpcs()
        return response


class _Adapter(Provider):
    """Calls `construct` with the options as the caller gave them, some of which the SDK loses."""

    def __init__(self, request: ConstructRequest) -> None:
        super().__init__("")
        self._request = request

    def construct(
        self, name: str, resource_type: str, inputs: Any, options: Any = None
    ) -> ConstructResult:
        # Imported late, because a refresh or a destroy constructs nothing.
        from .construct import construct

        request = self._request
        # The SDK reads the timeouts, and then drops them.
        timeouts = request.customTimeouts
        if timeouts.create or timeouts.update or timeouts.delete:
            options.custom_timeouts = pulumi.CustomTimeouts(
                timeouts.create or None, timeouts.update or None, timeouts.delete or None
            )
        # The SDK takes "not set" for False.
        if not request.HasField("retainOnDelete"):
            options.retain_on_delete = None
        if request.dryRun:
            options.depends_on = [_read_dependency(urn) for urn in request.dependencies]
        return construct(resource_type, name, inputs, options)


def _read_dependency(urn: str) -> pulumi.Resource:
    """Read a Namespace back from the engine, so that a preview does not call it missing."""
    from pulumi_kubernetes.core.v1 import Namespace

    parsed = parse_urn(urn)
    if parsed.type == "kubernetes:core/v1:Namespace":
        return Namespace(parsed.name, pulumi.ResourceOptions(urn=urn))
    return DependencyResource(urn)
