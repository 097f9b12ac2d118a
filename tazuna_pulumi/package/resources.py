"""The engine's calls about the anchor and its kin, answered by their dynamic providers."""

from pulumi import dynamic
from pulumi.runtime.proto import provider_pb2 as messages

from ..infra.anchor import AnchorProvider
from ..infra.delete_guard import GuardProvider
from ..infra.generated_value import ValueProvider
from ..infra.own_resources import served_type
from .failure import FAILURE_TYPE, FailureProvider
from .sdk import Properties

_PROVIDERS = {
    served_type("Anchor"): AnchorProvider(),
    served_type("DeleteGuard"): GuardProvider(),
    served_type("GeneratedValue"): ValueProvider(),
    FAILURE_TYPE: FailureProvider(),
}


def _provider(urn: str) -> dynamic.ResourceProvider:
    # Older engines do not send the type by itself.
    return _PROVIDERS[urn.split("::")[2].rpartition("$")[2]]


def check(request: messages.CheckRequest) -> messages.CheckResponse:
    news = Properties(request.news)
    result = _provider(request.urn).check(Properties(request.olds).plain, news.plain)
    failures = [
        messages.CheckFailure(property=f.property, reason=f.reason) for f in result.failures
    ]
    return messages.CheckResponse(inputs=news.answer(result.inputs), failures=failures)


def diff(request: messages.DiffRequest) -> messages.DiffResponse:
    olds, news = Properties(request.olds), Properties(request.news)
    changes = _provider(request.urn).diff(request.id, olds.plain, news.plain).changes
    kinds = messages.DiffResponse
    return messages.DiffResponse(changes=kinds.DIFF_SOME if changes else kinds.DIFF_NONE)


def create(request: messages.CreateRequest) -> messages.CreateResponse:
    inputs = Properties(request.properties)
    result = _provider(request.urn).create(inputs.plain)
    return messages.CreateResponse(id=result.id, properties=inputs.answer(result.outs or {}))


def update(request: messages.UpdateRequest) -> messages.UpdateResponse:
    news = Properties(request.news)
    result = _provider(request.urn).update(request.id, Properties(request.olds).plain, news.plain)
    return messages.UpdateResponse(properties=news.answer(result.outs or {}))


def read(request: messages.ReadRequest) -> messages.ReadResponse:
    """They exist only in the state, but the anchor has to learn of a refresh."""
    _provider(request.urn).read(request.id, Properties(request.properties).plain)
    return messages.ReadResponse(
        id=request.id, properties=request.properties, inputs=request.inputs
    )


def delete(request: messages.DeleteRequest) -> None:
    _provider(request.urn).delete(request.id, Properties(request.properties).plain)
