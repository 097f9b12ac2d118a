"""Puts the rules of `cluster` between a component and its writes."""

import asyncio
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pulumi

from ..core.annotations import OWNER_ANNOTATION, SERIALS_ANNOTATION
from ..core.desired import Target
from ..core.plan import Plan
from ..core.values import UNKNOWN
from ..kube.client import SecretsApi
from ..resolve.cluster_sources import refuse_other_cluster
from ..safety.compare import serials_annotation
from ..safety.facts import Decision, Live, Remembered
from ..safety.rules import decide, is_routine
from . import sdk
from .anchor import Anchor, Intent
from .contents import Contents
from .delete_guard import DeleteGuard, guard_inputs
from .diagnostics import as_run_error
from .digests import release_values
from .generation import stored_serials
from .inspection import Findings, Inspection, declare
from .kubernetes_provider import CLUSTER_IDENTIFIER, Accepted
from .last_look import LastLook
from .mode import Route
from .own_resources import own_provider


class _Examined(NamedTuple):
    route: Route
    """The one that the Kubernetes plugin is to take."""
    api: SecretsApi
    findings: Findings


class _Verdict(NamedTuple):
    decision: Decision
    findings: Findings
    """All that the decision rests on."""


class Destination:
    """Each step waits for the one before: examine, decide, release the values, prepare, write."""

    def __init__(self, inspection: Inspection, plan: Plan) -> None:
        self._inspection = inspection
        self._component = component = inspection.component
        self._mode = mode = inspection.mode
        names = inspection.names
        self._receipts = tempfile.TemporaryDirectory(prefix="tazuna-pulumi-")
        self._receipt = Path(self._receipts.name, "receipt.json")
        self._writes: list[asyncio.Future[Any]] = []

        self._examined = asyncio.ensure_future(self._examine(plan))
        self._dynamic = own_provider(names, component)
        self.anchor = Anchor(names, self._intend(), component, self._dynamic, preview=mode.preview)
        self._verdict = asyncio.ensure_future(self._decide())
        own = pulumi.ResourceOptions(
            parent=component, provider=self._dynamic, depends_on=[self.anchor]
        )
        self._generated = inspection.generation.register(names, self._decision, own)
        key = asyncio.ensure_future(self._key())
        self._registered, self.released = release_values(component, names, inspection.contents, key)
        self._prepared = asyncio.ensure_future(self._prepare())
        accepted = asyncio.ensure_future(self._accepted())
        self.provider = inspection.kubernetes.register(names, self.anchor, accepted)

    def annotations(
        self, target: Target, contents: Contents, after: Sequence[pulumi.Resource]
    ) -> pulumi.Output[Any]:
        """Give a Secret's annotations, once it may be written. That is not before `after` is."""
        write = asyncio.ensure_future(self._allow_write(target, contents, after))
        self._writes.append(write)
        return sdk.depending_on([self.anchor.owner], write)

    def guard_deletes(self, secrets: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        """`secrets` has all Secret resources by id, and `opts` must depend on them."""

        async def accepted() -> Any:
            examined = await self._examined
            return examined.route, (await self._verdict).findings.wanted

        found = asyncio.ensure_future(accepted())
        inputs = guard_inputs(found, self._inspection.contents, secrets, self._mode)
        own = pulumi.ResourceOptions(parent=self._component, provider=self._dynamic, protect=False)
        # A refused destroy must leave the generated values too.
        own.depends_on = self._generated
        name, opts = self._inspection.names.child(pulumi.ResourceOptions.merge(opts, own))
        DeleteGuard(name, {**inputs, "owner": self.anchor.owner}, opts)

    def finish(self) -> None:
        """Call this once every Secret is registered."""

        async def close() -> None:
            api = (await self._examined).api
            try:
                await asyncio.gather(self._prepared, *self.released.values(), *self._writes)
            finally:
                api.close()

        # The program waits for an Output, but not for a task.
        pulumi.Output.all(close())

    async def _examine(self, plan: Plan) -> _Examined:
        route = await self._inspection.kubernetes.route()
        with as_run_error():
            connection = self._mode.connect(route, plan.guard, self._component)
            refuse_other_cluster(plan, connection)
            api = SecretsApi(connection)
        findings = await self._inspection.run(api, with_state=not self._mode.preview)
        return _Examined(route._replace(context=connection.context), api, findings)

    async def _intend(self) -> str:
        route, _, findings = await self._examined
        intent = Intent(
            remembered=findings.remembered,
            wanted=findings.wanted,
            live=findings.live,
            route=route.in_environment() if findings.wanted["server"] else None,
            receipt=str(self._receipt),
        )
        return json.dumps(intent)

    async def _decide(self) -> _Verdict:
        """In an update, this repeats what the anchor has accepted, unless the engine skipped it."""
        with self._receipts:
            await sdk.settle(self.anchor.urn)
            receipt = json.loads(self._receipt.read_text()) if self._receipt.exists() else None
        _, api, findings = await self._examined
        if not self._mode.has_cluster:
            return _Verdict(Decision([], [], [], {}, self._inspection.policy.upsert), findings)
        anchors, plugins = receipt or await self._without_the_anchor()
        # A routine preview spares the engine the work of showing the whole state.
        if self._mode.preview and not is_routine(anchors, findings.wanted, findings.live):
            obstacle = findings.live.get("obstacle")
            findings = await self._inspection.run(api, with_state=True, obstacle=obstacle)
        findings = findings._replace(
            remembered=findings.remembered | anchors, live=findings.live | plugins
        )
        decision = decide(findings.remembered, findings.wanted, findings.live)
        for warning in decision.warnings:
            pulumi.log.warn(warning, self._component)
        for notice in decision.notices:
            pulumi.log.info(notice, self._component)
        if decision.refusals:
            raise pulumi.RunError("\n".join(decision.refusals))
        return _Verdict(decision, findings)

    async def _without_the_anchor(self) -> tuple[Remembered, Live]:
        """The engine skips the anchor's check under --target, and in a refresh or a destroy."""
        route, _, findings = await self._examined
        owner, cluster = [
            await sdk.settle(each) for each in (self.anchor.owner, self.anchor.cluster)
        ]
        outputs = Remembered(
            owner=None if owner is UNKNOWN else owner,
            accepted=None if cluster is UNKNOWN else cluster,
        )
        # An inline program does not get the CLI's variables.
        unsure = self._mode.inline and findings.wanted["server"] and route.in_environment()
        return outputs, Live(unchecked="partial and inline" if unsure else "partial")

    async def _decision(self) -> Decision:
        return (await self._verdict).decision

    async def _key(self) -> Any:
        await self._verdict
        return self._mode.revision_key(await sdk.settle(self.anchor.key))

    async def _accepted(self) -> Accepted:
        decision, findings = await self._verdict
        identifier = findings.remembered.get("identifier", CLUSTER_IDENTIFIER)
        return Accepted((await self._examined).route.context, identifier, decision.overwrite)

    async def _prepare(self) -> tuple[Any, LastLook]:
        """Adopt and move Secrets. Gives the owner id, and what examines each of the others."""
        decision, findings = await self._verdict
        owner = await sdk.settle(self.anchor.owner)
        await self._registered
        patches = {
            s: patch for s, patch in decision.patches.items() if patch in ("create", "claim")
        }
        if findings.survey and patches and not self._mode.preview:
            await asyncio.gather(*self.released.values())
            with as_run_error():
                await self._inspection.generation.confirm()
                await asyncio.to_thread(findings.survey.apply, patches, owner)
        return owner, LastLook((await self._examined).api, findings, decision)

    async def _allow_write(
        self, target: Target, contents: Contents, after: Sequence[pulumi.Resource]
    ) -> Mapping[str, Any]:
        owner, last_look = await self._prepared
        decision, findings = await self._verdict
        await self.released[contents]
        serials = await stored_serials(contents.early)
        if last_look.applies_to(target.id):
            result = await contents.settled()
            known = {} if serials is UNKNOWN else serials
            (declared,) = declare(result, [target], findings.history, known)
            if last_look.is_needed(declared):
                for resource in (self.provider, *after):
                    await sdk.settle(resource.urn)
                await last_look.take(declared, result, owner)
        # The plugin cannot preview an update of a Secret that has yet to be created, and does not
        # try when an input is unknown.
        if self._mode.preview and decision.patches.get(target.id) in ("create", "restore"):
            owner = UNKNOWN
        marks = {SERIALS_ANNOTATION: UNKNOWN} if serials is UNKNOWN else serials_annotation(serials)
        annotations = target.metadata({OWNER_ANNOTATION: owner, **marks})["annotations"]
        return sdk.in_one_piece(annotations)
