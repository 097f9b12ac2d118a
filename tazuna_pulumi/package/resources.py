"""Answers the engine's calls about the resources that this library implements itself.

In a Python program these are dynamic resources. The plugin passes each call to the same providers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi import dynamic
from pulumi.runtime.proto import engine_pb2, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as messages

from ..infra.anchor import AnchorProvider
from ..infra.delete_guard import GuardProvider
from ..infra.generated_value import ValueProvider
from ..infra.merged_keys import MergeProvider
from ..infra.own_resources import Refused, served_type
from .failure import FAILURE_TYPE, FailureProvider
from .sdk import Properties, log, parse_urn


class _ServedMergeProvider(MergeProvider):
    def __init__(self, engine_address: str) -> None:
        self._engine_address = engine_address

    def warn(self, message: str) -> None:
        log(self._engine_address, engine_pb2.WARNING, message)


@contextmanager
def _refusing(context: Any) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(refusal))


class ResourceServicer(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, engine_address: str) -> None:
        self._providers = {
            served_type("Anchor"): AnchorProvider(),
            served_type("DeleteGuard"): GuardProvider(),
            served_type("GeneratedValue"): ValueProvider(),
            served_type("MergedKeys"): _ServedMergeProvider(engine_address),
            FAILURE_TYPE: FailureProvider(),
        }

    def _provider_for(self, urn: str) -> dynamic.ResourceProvider:
        # Older engines send the type only as a part of the URN.
        return self._providers[parse_urn(urn).type]

    def Check(self, request: messages.CheckRequest, context: Any) -> Any:
        news = Properties(request.news)
        result = self._provider_for(request.urn).check(Properties(request.olds).plain, news.plain)
        failures = [
            messages.CheckFailure(property=f.property, reason=f.reason) for f in result.failures
        ]
        return messages.CheckResponse(inputs=news.serialize(result.inputs), failures=failures)

    def Diff(self, request: messages.DiffRequest, context: Any) -> Any:
        olds, news = Properties(request.olds), Properties(request.news)
        if self._provider_for(request.urn).diff(request.id, olds.plain, news.plain).changes:
            return messages.DiffResponse(changes=messages.DiffResponse.DIFF_SOME)
        return messages.DiffResponse(changes=messages.DiffResponse.DIFF_NONE)

    def Create(self, request: messages.CreateRequest, context: Any) -> Any:
        inputs = Properties(request.properties)
        with _refusing(context):
            result = self._provider_for(request.urn).create(inputs.plain)
        return messages.CreateResponse(id=result.id, properties=inputs.serialize(result.outs or {}))

    def Update(self, request: messages.UpdateRequest, context: Any) -> Any:
        news = Properties(request.news)
        with _refusing(context):
            olds = Properties(request.olds)
            result = self._provider_for(request.urn).update(request.id, olds.plain, news.plain)
        return messages.UpdateResponse(properties=news.serialize(result.outs or {}))

    def Read(self, request: messages.ReadRequest, context: Any) -> Any:
        """Return the resource unchanged, since it exists only in the state."""
        # The anchor has to learn of a refresh.
        self._provider_for(request.urn).read(request.id, Properties(request.properties).plain)
        return messages.ReadResponse(
            id=request.id, properties=request.properties, inputs=request.inputs
        )

    def Delete(self, request: messages.DeleteRequest, context: Any) -> Any:
        with _refusing(context):
            self._provider_for(request.urn).delete(request.id, Properties(request.properties).plain)
        return Empty()
