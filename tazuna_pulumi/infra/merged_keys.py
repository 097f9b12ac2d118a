"""The resource that owns some keys of someone else's Secret.

The Kubernetes plugin's SecretPatch would create a missing Secret, take others' keys without a word,
and copy their values into the state. A JSON patch with a resourceVersion does none of that.

Part of the stored format. State refers to `tazuna_pulumi.infra.merged_keys.MergeProvider` by that
path, and holds the fields of `Merged`.
"""

import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, TypedDict

import pulumi
from pulumi import dynamic

from ..core.annotations import MERGE_MANAGER
from ..core.desired import DesiredSecret, Object
from ..core.problems import NOWHERE, ProblemError, error, quote
from ..core.values import UNKNOWN
from ..kube.client import Forbidden, SecretsApi
from ..kube.kubeconfig import find_connection
from ..safety.compare import owner_mark, version_of
from ..safety.merged_write import OwnKeys, plan_write
from . import sdk
from .anchor import ACCEPTED
from .gates import Gate
from .own_resources import OwnProvider, OwnResource, Props, hide_credentials, refuse

# The owner may be a controller that writes its Secret often.
_ATTEMPTS = 10
_ROUTE = ("kubeconfig", "context", "cluster")


class Merged(TypedDict, total=False):
    secret: str
    owner: str
    values: dict[str, str]
    """In base64, by key. Pulumi drops names that start with "__", so those follow a slash."""
    generated: str
    """As JSON, the serial numbers of the generated values among them."""
    destination: dict[str, str]
    """The cluster's `server` and `clusterId`, and the Kubernetes provider's route to it."""
    reclaim: list[str]
    """Only an input: the keys to write over whatever is there."""
    metadata: dict[str, str]
    """Only an output: the Secret's `uid` and `resource_version` after the last write."""


class MergeProvider(OwnProvider):
    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult(props["secret"], _merge({}, props, self.warn))

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        old, new = _comparable(_olds), _comparable(_news)
        # A preview without a cluster cannot tell where the keys go.
        new["destination"] = new["destination"] or old["destination"]
        return dynamic.DiffResult(changes=old != new or bool(_news.get("reclaim")))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_merge(_olds, _news, self.warn))

    def delete(self, _id: str, _props: Props) -> None:
        secret, destination = _props["secret"], _props["destination"]
        if accepted := ACCEPTED.get(_props["owner"]):
            if secret in accepted.desired["secrets"]:
                return  # This resource is being replaced, by itself or by the whole Secret.
            if secret.partition("/")[0] in accepted.desired.get("deletedNamespaces", ()):
                return
            # The recorded route may have expired, and this run has checked its own.
            destination = dict(zip(_ROUTE, accepted.route, strict=True))
            destination["server"] = accepted.desired["server"]
        # An id names the cluster, whose address may be new in every run.
        with _connected(secret, destination, same_address="clusterId" not in destination) as api:
            if (live := api.read(secret, data=True)) and owner_mark(live) != _props["owner"]:
                _write(api, live, _props, _own_keys(_props), OwnKeys({}), self.warn)

    def warn(self, message: str) -> None:
        """Show a warning. Pulumi prints a dynamic provider's standard error, but no other's."""
        print(f"warning: {message}", file=sys.stderr, flush=True)


def _merge(olds: Props, news: Props, warn: Callable[[str], None]) -> Props:
    """Write the keys, and return the outputs."""
    secret = news["secret"]
    with _connected(secret, news["destination"], same_address=True) as api:
        live = api.read(secret, data=True)
        written = live and _write(api, live, news, _own_keys(olds), _own_keys(news), warn)
        if not written:
            message = f"the Secret {quote(secret)} to merge into was deleted meanwhile"
            raise error(NOWHERE, message, "run again when its owner has created it")
    metadata = {"uid": written["metadata"]["uid"], "resource_version": version_of(written)}
    stored = {name: news[name] for name in Merged.__annotations__ if news.get(name) is not None}
    stored.pop("reclaim", None)
    return stored | {"metadata": metadata}


def _write(
    api: SecretsApi,
    live: Object,
    props: Props,
    old: OwnKeys,
    new: OwnKeys,
    warn: Callable[[str], None],
) -> Object | None:
    """Patch the Secret, and return it as it then is. None means that it has been deleted."""
    secret, attempts = props["secret"], _ATTEMPTS
    while True:
        patch, left = plan_write(live, props["owner"], old, new, props.get("reclaim") or ())
        try:
            written = api.patch(secret, patch, MERGE_MANAGER) if patch else live
        except ProblemError:
            attempts -= 1
            if not (again := api.read(secret, data=True)):
                return None
            if version_of(again) == version_of(live) or not attempts:
                raise
            live = again
            continue
        for key, reason in left.items():
            warn(f"left {quote(key)} in the Secret {quote(secret)}: {reason}")
        return written


@contextmanager
def _connected(
    secret: str, destination: Mapping[str, Any], *, same_address: bool
) -> Iterator[SecretsApi]:
    """Reach the cluster, and turn a problem in the block into the failure of this resource."""
    connection = find_connection(*(destination.get(name) for name in _ROUTE))
    if not connection.server:
        refuse(f"the Secret {quote(secret)} could not be examined: {connection.obstacle}")
    if same_address and connection.server != destination["server"]:
        refuse(
            f"the keys in {quote(secret)} belong in {destination['server']}, but the kubeconfig "
            f"now points at {connection.server}\n  make the context point there again"
        )
    try:
        with closing(SecretsApi(connection)) as api:
            yield api
    except Forbidden:
        refuse(f"this user is forbidden to get or patch the Secret {quote(secret)}")
    except ProblemError as raised:
        refuse("\n".join(str(each).removeprefix("error: ") for each in raised.problems))


def _own_keys(props: Props) -> OwnKeys:
    serials = json.loads(props.get("generated") or "{}")
    return OwnKeys(
        merged_data(props.get("values")), serials, props.get("metadata", {}).get("uid", "")
    )


def _comparable(props: Props) -> Props:
    destination = dict(props.get("destination") or {})
    if "clusterId" in destination:
        del destination["server"]
    values, generated = props.get("values") or {}, props.get("generated")
    return {"values": values, "generated": generated, "destination": destination}


def merged_data(values: Mapping[str, str] | None) -> dict[str, str]:
    """Turn the stored `values` into a Secret's data."""
    return {name.removeprefix("/"): text for name, text in (values or {}).items()}


class MergeOrder(NamedTuple):
    """What the rules have accepted to be written."""

    secret: DesiredSecret
    reclaim: Collection[str]
    destination: Mapping[str, Any]
    """Empty in a preview without a cluster."""


class MergedKeys(OwnResource, module="tazuna", name="MergedKeys"):
    values: pulumi.Output[dict[str, str]]
    metadata: pulumi.Output[dict[str, str]]

    def __init__(
        self,
        name: str,
        secret: str,
        owner: pulumi.Input[str],
        data: pulumi.Output[Any] | None,
        order: Gate[MergeOrder],
        opts: pulumi.ResourceOptions,
    ) -> None:
        inputs = {
            "secret": secret,
            "owner": owner,
            "values": data,
            "generated": order.output(_serials),
            "destination": order.output(lambda each: hide_credentials(each.destination) or None),
            "reclaim": order.output(lambda each: list(each.reclaim) or None),
            "metadata": None,
        }
        own = pulumi.ResourceOptions(additional_secret_outputs=["values"])
        super().__init__(MergeProvider(), name, inputs, pulumi.ResourceOptions.merge(opts, own))

    @property
    def data(self) -> pulumi.Output[dict[str, str]]:
        """Our keys, as a Secret resource has them."""
        return self.values.apply(merged_data)


def as_values(data: Mapping[str, object]) -> dict[str, Any]:
    """Make the input `values`. Each is a secret by itself, so that a preview can name its key."""
    return {
        f"/{key}" if key.startswith("__") else key: (
            sdk.unknown() if text is UNKNOWN else pulumi.Output.secret(text)
        )
        for key, text in data.items()
    }


def _serials(order: MergeOrder) -> Any:
    serials = order.secret.serials_as_json()
    return sdk.unknown() if serials is UNKNOWN else serials
