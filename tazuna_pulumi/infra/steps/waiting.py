"""Observes the cluster, and waits for the namespaces and the owners' Secrets that it lacks yet."""

import asyncio
from collections.abc import Sequence
from functools import partial

import pulumi

from ...core.problems import listing
from ...safety.facts import Facts, Live
from ...safety.rules import is_worth_waiting
from ..manifest import Manifest
from ..observer import Observer
from .run import ComponentRun
from .select import namespaces_depended_on

# As long as the Kubernetes plugin retries a create.
WAIT_SECONDS = 63.0
_POLL_SECONDS = 0.5


async def observe_live(
    run: ComponentRun, manifests: Sequence[Manifest], observer: Observer, facts: Facts
) -> Live:
    """Read the live Secrets. In an update, wait a while for what is missing."""
    look = partial(observer.observe, facts.desired, try_writes=not run.mode.preview)
    live = await asyncio.to_thread(look)
    namespaces, secrets = live.get("missingNamespaces", []), live.get("missingSecrets", [])
    if not (namespaces or secrets):
        return live
    if run.mode.preview:
        # The update will create these before the Secrets.
        coming = await namespaces_depended_on(run.options)
        live["missingNamespaces"] = [name for name in namespaces if name not in coming]
    elif is_worth_waiting(facts._replace(live=live)):
        kinds = {"namespaces": namespaces, "Secrets": secrets}
        missing = " and ".join(
            f"the {kind} {listing(each)}" for kind, each in kinds.items() if each
        )
        pulumi.log.info(f"waiting for {missing}", run.component, ephemeral=True)
        await _wait_for_the_missing(live, manifests, observer)
        live = await asyncio.to_thread(look)
    return live


async def _wait_for_the_missing(
    live: Live, manifests: Sequence[Manifest], observer: Observer
) -> None:
    """Wait until they exist or the time is up. This very update may be creating them."""

    async def time_limit() -> None:
        # The plugin starts to count only once it has the values.
        for manifest in manifests:
            await manifest.forecast()
        await asyncio.sleep(WAIT_SECONDS)

    timer = asyncio.ensure_future(time_limit())
    while not timer.done() and await asyncio.to_thread(observer.still_lacks, live):
        await asyncio.wait([timer], timeout=_POLL_SECONDS)
    if not timer.cancel():
        timer.result()  # It has ended already, perhaps with the error of a late value.
