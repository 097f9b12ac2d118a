"""The step that hands the values to Pulumi, without letting an update plan print them.

Under `up --plan` and `up --strict`, the engine shows whatever differs from the plan, secrets too,
and a program cannot tell that there is a plan. So the engine first gets keyed digests of the
values, as the outputs of a component. It compares those even under --target, and shows no change of
them in a preview. Only when it has taken them do the values go on.

Part of the stored format: those outputs, and the type and name of `LateDigests`.
"""

import hashlib
import hmac
import json
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import pulumi

from ...core.values import UNKNOWN, Unknown
from ...resolve.resolved import Resolved
from ...safety.compare import version_of
from .. import sdk
from ..gates import open_in_turn
from ..kubernetes_provider import CLUSTER_IDENTIFIER, AcceptedSettings
from ..manifest import Manifest
from ..own_resources import served_type
from .decide import Verdict
from .declare import Children
from .observe import Observation
from .run import ComponentRun

_VERSIONS = "versions to replace"
_KEY_NAMES = "names of the keys"


class LateDigests(pulumi.ComponentResource):
    """Has the digests of one manifest that waits for other resources, so that no other waits."""

    def __init__(self, run: ComponentRun, manifest: Manifest) -> None:
        secrets = (target.id for target in manifest.definition.targets)
        first = min(secrets, default=quote(manifest.name, safe=""))
        options = pulumi.ResourceOptions(parent=run.component, protect=False)
        name, options = run.names.child(options, first)
        super().__init__(served_type("Digests"), name, None, options)


async def release_values(run: ComponentRun, children: Children, verdict: Verdict) -> bool:
    """Let the generated values and the Kubernetes provider go on, and then each manifest's values.

    This does not wait for a manifest that waits for other resources. That is released when it can.
    Returns whether the others' values may differ from the deployed ones.
    """
    decision, observation = verdict
    children.accepted.open(decision)
    identifier = observation.facts.remembered.get("identifier", CLUSTER_IDENTIFIER)
    context = observation.cluster.route.context
    children.provider_settings.open(AcceptedSettings(context, identifier, decision.overwrites))

    key = run.mode.revision_key(await sdk.settle(children.anchor.key))

    async def release_late(manifest: Manifest) -> Resolved:
        holder = LateDigests(run, manifest)
        (result,), digests = await _with_digests(run, [manifest], key)
        await sdk.register_outputs(holder, digests)
        return result

    ready = []
    for manifest in children.manifests:
        if manifest.waits_for_resources:
            manifest.released.open_with(release_late(manifest))
        else:
            ready.append(manifest)
    results, digests = await _with_digests(run, ready, key)
    stored = await children.last_digests if run.mode.preview else {}
    versions = UNKNOWN if run.mode.preview else json.dumps(_versions_to_replace(observation))
    await sdk.register_outputs(run.component, {**digests, _VERSIONS: versions})
    open_in_turn(zip([manifest.released for manifest in ready], results, strict=True))

    # The digests come before the writes, so a failed or partial update leaves them too new.
    found, to_replace = observation.observer.found, json.loads(stored.pop(_VERSIONS, "{}"))
    is_behind = any(version_of(found.get(secret)) == old for secret, old in to_replace.items())
    return is_behind or stored != digests


def _versions_to_replace(observation: Observation) -> dict[str, str | None]:
    """Give the resourceVersion of each deployed Secret that this update is to change."""
    summaries, found = observation.facts.desired["secrets"], observation.observer.found
    return {s: version_of(found.get(s)) for s, each in summaries.items() if each["changes"]}


async def _with_digests(
    run: ComponentRun, manifests: Sequence[Manifest], key: str | Unknown
) -> tuple[list[Resolved], Mapping[str, object]]:
    results = [await manifest.final() for manifest in manifests]
    # A first preview has no key, and a plan must hold no value that it has no digest of.
    if not isinstance(key, str):
        key, results = "", [_hidden(result) for result in results]
    digests: dict[str, object] = {}
    key_names = {}
    for manifest, result in zip(manifests, results, strict=True):
        by_key = _digests(key, result)
        # Only in these cases can a preview know some of a manifest's values and not the others.
        if by_key is UNKNOWN or manifest.early.waiting or not run.arguments.fetch_in_preview:
            digests[_label(result)] = by_key
        else:
            # A file backend writes the digests again for each Secret, so one is better than ten.
            digests[_label(result)] = _joined(by_key) if result.known else UNKNOWN
            key_names[_label(result)] = sorted(by_key)
    # An unknown digest accepts any keys, but the plan of a Secret does not.
    return results, digests | {_KEY_NAMES: _joined(key_names)} if key_names else digests


def _hidden(result: Resolved) -> Resolved:
    return result._replace(values=dict.fromkeys(result.values, UNKNOWN), others={})


def _label(result: Resolved) -> str:
    """Name where the values go, since a change of that would get them printed too."""
    secrets = sorted(target.id for target in result.definition.targets)
    return f"manifest {result.definition.name.reveal()} for {','.join(secrets) or 'no Secret'}"


def _digests(key: str, result: Resolved) -> dict[str, str | Unknown] | Unknown:
    """Leave unknown what is unknown in the data, so that a plan lets both change or neither."""
    if not result.complete:
        return UNKNOWN
    digests: dict[str, str | Unknown] = dict.fromkeys(result.values, UNKNOWN)
    for name, value in result.values.items():
        if value is not UNKNOWN:
            place = f"\0{result.definition.name.reveal()}\0{name}\0".encode()
            digests[name] = hmac.digest(key.encode(), place + value.reveal(), "sha256").hex()[:12]
    return digests


def _joined(parts: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
