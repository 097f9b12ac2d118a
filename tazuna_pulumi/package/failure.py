"""Makes the engine stop after a construct has failed.

A program can catch that error. Older engines then take the run for a success, and delete the
Secrets that were not registered.
"""

from typing import Any

import grpc
from pulumi import dynamic
from pulumi.runtime.proto import engine_pb2, resource_pb2, resource_pb2_grpc
from pulumi.runtime.proto.provider_pb2 import ConstructRequest

from ..infra.own_resources import PACKAGE, served_type
from .sdk import log

FAILURE_TYPE = served_type("Failure")


class FailureProvider(dynamic.ResourceProvider):
    """Fails every check with the given reason, so that its resource is never created."""

    def check(self, _olds: dict[str, Any], news: dict[str, Any]) -> dynamic.CheckResult:
        return dynamic.CheckResult({}, [dynamic.CheckFailure("", news["reason"])])


def stop_the_update(request: ConstructRequest, engine_address: str, reason: str) -> bool:
    """Register a resource that fails. Return whether the engine stopped and showed a reason."""
    failure = resource_pb2.RegisterResourceRequest(
        type=FAILURE_TYPE,
        name=request.name,
        parent=request.parent,
        custom=True,
        provider=request.providers.get(PACKAGE, ""),
    )
    failure.object["reason"] = reason
    with grpc.insecure_channel(request.monitorEndpoint) as channel:
        monitor = resource_pb2_grpc.ResourceMonitorStub(channel)
        try:
            monitor.RegisterResource(failure)
            # Under --target the engine skips the check, but it always refuses a repeated URN.
            message = f'{reason}\n  the "duplicate" that follows only stops this update'
            log(engine_address, engine_pb2.ERROR, message)
            monitor.RegisterResource(failure)
        except grpc.RpcError as error:
            return error.code() == grpc.StatusCode.UNAVAILABLE
    return False
