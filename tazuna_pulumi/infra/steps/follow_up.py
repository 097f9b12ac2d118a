"""The step after the Secrets are written, or in a preview, after they are previewed."""

import json
from collections.abc import Sequence
from typing import Any

import pulumi

from ...core.problems import listing
from .. import sdk
from ..manifest import Manifest
from .decide import Verdict
from .declare import Children
from .run import ComponentRun


async def follow_up(run: ComponentRun, children: Children, verdict: Verdict) -> None:
    if run.mode.preview:
        await _explain_unknown_keys(run, children.manifests)
    if run.arguments.guard_deletes:
        await _inform_the_guard(run, children, verdict)


async def _explain_unknown_keys(run: ComponentRun, manifests: Sequence[Manifest]) -> None:
    """Log one line for the Secrets whose preview cannot help looking like a deletion."""
    results = [await manifest.final() for manifest in manifests]
    if secrets := [t.id for r in results if not r.complete for t in r.definition.targets]:
        pulumi.log.info(
            f"the keys of {listing(secrets)} are not known yet; where this preview shows all "
            "keys as removed, `pulumi up` keeps every one that the sources still have",
            run.component,
        )


async def _inform_the_guard(run: ComponentRun, children: Children, verdict: Verdict) -> None:
    """Tell the delete guard what was written and where, for when it has to check a destroy."""
    guarded = {
        "keys": await _keys(children.manifests),
        "uids": sdk.unknown() if run.mode.preview else await _written_uids(children),
    }
    desired = verdict.observation.facts.desired
    if destination := verdict.observation.destination():
        guarded |= destination
        guarded |= {"allowRemoval": desired["allowRemoval"], "spelling": desired["spelling"]}
    children.guarded.open(guarded)


async def _keys(manifests: Sequence[Manifest]) -> Any:
    found: dict[str, list[str]] = {}
    for manifest in manifests:
        if not (result := await manifest.final()).complete:
            return sdk.unknown()
        # A preview cannot always tell whether an optional key will be there.
        optional = (item.map_to for item in manifest.definition.field_mappings() if item.optional)
        names = sorted({*result.values, *map(str, optional)})
        found |= {target.id: names for target in manifest.definition.targets if not target.merge}
    return json.dumps(found, sort_keys=True)


async def _written_uids(children: Children) -> str:
    uids = {}
    for secret, pending in children.secrets.items():
        metadata = await sdk.settle(pending.resource.metadata)
        if isinstance(metadata, dict) and not pending.target.merge:
            uids[secret] = metadata.get("uid")
    return json.dumps(uids)
