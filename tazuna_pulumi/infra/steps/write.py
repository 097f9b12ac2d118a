"""The steps that change the cluster. All writes of this library's own are in `perform`."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import assert_never

from ...core.desired import DesiredSecret, Object
from ...core.problems import NOWHERE, Location, error, quote
from ...core.values import UNKNOWN
from ...kube.client import WORKERS, Forbidden, SecretsApi
from ...resolve.resolved import Resolved
from ...safety import patches
from ...safety.compare import will_be_written
from ...safety.facts import CLAIMS, Action, Decision, Facts, Remembered, own_secrets
from .. import sdk
from ..changes import observe_workloads
from ..generation import stored_serials
from ..manifest import Manifest
from ..merged_keys import MergeOrder
from ..observer import Observer
from .decide import Verdict, ask_the_rules
from .declare import Children
from .observe import summarise
from .run import ComponentRun


def perform(actions: Mapping[str, Action], observer: Observer, owner: str) -> None:
    """Do what the rules decided. The server refuses it for a Secret that has changed meanwhile."""
    # One after another: they are in dependsOn order, and of two stacks that race for the same
    # Secrets, one then stops at the first.
    for secret, action in actions.items():
        api, desired, live = observer.api, observer.desired, observer.found[secret] or {}
        if action is Action.CREATE or action is Action.RESTORE:
            api.create(secret, desired[secret].body(owner))
        elif action is Action.KEEP_FOREIGN_FIELDS:
            deployed = observer.deployed.get(secret)
            patch = patches.keep_foreign_fields(desired[secret], deployed, live)
            # Whoever may not patch cannot rotate either, and loses nothing.
            with suppress(Forbidden):
                api.patch(secret, patch)
        elif action is Action.TAKE_OVER:
            patch = patches.take_over(desired[secret], owner, live)
            _must_patch(api, secret, patch, desired[secret].target.at)
        elif action is Action.UNMARK:
            _must_patch(api, secret, patches.unmark(live), NOWHERE)
        else:
            assert_never(action)


def _must_patch(api: SecretsApi, secret: str, patch: list[Object], at: Location) -> None:
    try:
        api.patch(secret, patch)
    except Forbidden:
        raise error(at, f"this user is forbidden to patch the Secret {quote(secret)}") from None


async def claim_secrets(run: ComponentRun, children: Children, verdict: Verdict) -> None:
    """Mark the Secrets that an update adopts or moves, and unmark those that it hands over.

    The latter are still in the state then, so the next update completes a hand-over that fails.
    """
    actions = verdict.decision.actions.items()
    claims = {secret: action for secret, action in actions if action in (*CLAIMS, Action.UNMARK)}
    if run.mode.preview or not claims:
        return
    for manifest in children.manifests:
        await manifest.released
    owner = await sdk.settle(children.anchor.owner)
    await children.generation.confirm()
    await asyncio.to_thread(perform, claims, verdict.observation.observer, owner)


async def write_secrets(run: ComponentRun, children: Children, verdict: Verdict) -> None:
    """Let the Kubernetes plugin write each Secret, as soon as its own values are released.

    A deployed Secret that changes is first observed and judged again. The first check can be long
    ago by then, and did not know the values that came late. This returns once all are written.
    """
    # This comes first: merging takes our owner mark off a Secret that was all ours.
    for resource in [children.forget(*each) for each in verdict.decision.forgotten.items()]:
        await sdk.urn_of(resource)
    writer = _Writer(run, children, verdict, owner=await sdk.settle(children.anchor.owner))
    await asyncio.gather(*map(writer.write_manifest, children.manifests))
    for pending in children.secrets.values():
        await sdk.urn_of(pending.resource)


class _Writer:
    def __init__(self, run: ComponentRun, children: Children, verdict: Verdict, owner: str) -> None:
        self._preview = run.mode.preview
        self._children = children
        self._owner = owner
        self._decision = verdict.decision
        self._actions = verdict.decision.actions
        self._destination = verdict.observation.destination()
        self._cluster = verdict.observation.cluster
        self._history = verdict.observation.history
        self._deployed = self._history.deployed
        self._facts = verdict.observation.facts
        self._stored = own_secrets(self._facts.remembered)
        self._requests = asyncio.Semaphore(WORKERS)

    async def write_manifest(self, manifest: Manifest) -> None:
        await manifest.released
        # A first preview releases the values as unknown, but the rules have to see them.
        result = await manifest.final()
        to_check = []
        for secret in result.desired_secrets(await stored_serials(manifest.early)):
            if self._needs_another_check(secret):
                to_check.append(secret)
            else:
                self._let_pulumi_write(secret, self._decision)
        await asyncio.gather(*(self._check_and_write(secret, result) for secret in to_check))

    def _needs_another_check(self, secret: DesiredSecret) -> bool:
        """Tell whether the plugin is about to write over a Secret that was seen a while ago.

        A new whole Secret needs no check, because the server refuses to create one that exists.
        """
        action = self._actions.get(secret.id)
        observed = secret.id in self._facts.live.get("secrets", {})
        known_before = self._facts.desired["secrets"][secret.id]["known"]
        if observed and secret.target.merge:
            if self._preview:
                return secret.complete and not known_before
            unchanged = will_be_written(secret, self._deployed.get(secret.id)) is False
            return secret.known and (secret.id in self._decision.reclaimed or not unchanged)
        if secret.id not in self._stored or not observed or action in CLAIMS:
            return False
        if self._preview:
            # A late value may have turned out to be empty or absent, which can need consent.
            shrinks = not set(self._stored[secret.id]["keys"]).issubset(secret.data)
            return bool(secret.empty_keys or (secret.complete and shrinks)) and not known_before
        if not secret.known:
            return False
        return bool(action or will_be_written(secret, self._deployed.get(secret.id)))

    async def _check_and_write(self, secret: DesiredSecret, result: Resolved) -> None:
        # The plugin will wait for these, so the check is the last thing before the write.
        pending = self._children.secrets[secret.id]
        earlier = [self._children.secrets[s].resource for s in pending.manifest.definition.after]
        for resource in (self._children.provider, *earlier):
            await sdk.urn_of(resource)
        deployed = {secret.id: self._deployed[secret.id]} if secret.id in self._deployed else {}
        observer = Observer(self._cluster.api, [secret], deployed)
        async with self._requests:
            facts = await asyncio.to_thread(self._observe_again, observer, secret, result)
            decision = ask_the_rules(facts)
            # Another Secret may have been refused meanwhile, which ends the run.
            if decision.actions and not self._preview and not pending.may_write.has_failed:
                await asyncio.to_thread(perform, decision.actions, observer, self._owner)
        self._let_pulumi_write(secret, decision)

    def _observe_again(self, observer: Observer, secret: DesiredSecret, result: Resolved) -> Facts:
        """Narrow the facts to one Secret. What concerns the run as a whole has been decided."""
        remembered, desired, first_live = self._facts
        live = observer.observe(desired)
        remembered = remembered | Remembered(
            storedSecrets=[self._stored[secret.id]] if secret.id in self._stored else [],
            server=desired["server"],
            storedValues=[],
            generated=[],
        )
        summary = summarise(secret, result, self._deployed.get(secret.id))
        desired = desired | {"secrets": {secret.id: summary}, "generated": {}, "rotations": {}}
        live.update(observe_workloads(self._cluster.workloads, self._history, desired["secrets"]))
        live["anchorSkipped"] = first_live.get("anchorSkipped", False)
        live["pluginServerUnverified"] = first_live.get("pluginServerUnverified", False)
        return Facts(remembered, desired, live)

    def _let_pulumi_write(self, secret: DesiredSecret, decision: Decision) -> None:
        gate = self._children.secrets[secret.id].may_write
        if secret.target.merge:
            gate.open(MergeOrder(secret, decision.reclaimed.get(secret.id, ()), self._destination))
            return
        # The plugin cannot preview an update of a Secret that has yet to be created, and does not
        # try when an input is unknown.
        missing = self._actions.get(secret.id) in (Action.CREATE, Action.RESTORE)
        owner = UNKNOWN if self._preview and missing else self._owner
        annotations = secret.body(owner)["metadata"].get("annotations", {})
        gate.open(annotations)
