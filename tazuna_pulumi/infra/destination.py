"""Puts the rules of `cluster` between a component and its first write."""

import asyncio
import json
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pulumi

from ..cluster.facts import Decision, Live, Remembered
from ..cluster.kubeconfig import is_path
from ..cluster.rules import decide, is_routine
from ..model import Plan
from ..resolve.cluster_sources import refuse_other_cluster
from ..values import UNKNOWN
from . import sdk
from .anchor import Anchor, Intent
from .delete_guard import DeleteGuard
from .diagnostics import as_run_error
from .inspection import Findings, Inspection
from .kubernetes_provider import KubernetesProvider
from .mode import Route
from .own_resources import own_provider


class Destination:
    def __init__(self, inspection: Inspection, kubernetes: KubernetesProvider, plan: Plan) -> None:
        self._inspection = inspection
        self._kubernetes = kubernetes
        self._component = component = inspection.component
        self._mode = mode = inspection.mode
        names, policy = inspection.names, inspection.policy
        self.own_provider = kubernetes.given is None
        # The plugin then overwrites what it finds, which adoption and moves need.
        self._upsert = self.own_provider and (policy.adopt or policy.move_to_cluster is not None)
        self._receipts = tempfile.TemporaryDirectory(prefix="tazuna-pulumi-")
        self._receipt = Path(self._receipts.name, "decision.json")

        self._found = asyncio.ensure_future(self._find(plan))
        self._dynamic = own_provider(names, component)
        self.anchor = Anchor(names, self._intend(), mode.first_owner(), component, self._dynamic)
        self._decision = asyncio.ensure_future(self._accept())
        own = pulumi.ResourceOptions(
            parent=component, provider=self._dynamic, depends_on=[self.anchor]
        )
        self._generated = inspection.generation.register(names, self._decision, own)
        overwrite: pulumi.Output[bool] = pulumi.Output.from_input(self._overwrite())
        # A refusal must surface even while the owner id is unknown.
        decided = pulumi.Output.all(self.anchor.owner, overwrite)
        self._owner: pulumi.Output[str] = decided.apply(lambda both: self._prepare(both[0]))
        self.provider = kubernetes.given or kubernetes.own(
            names, self.anchor, self._context(), overwrite
        )

    def owner(self, secret: str) -> pulumi.Output[str]:
        """The owner id for a Secret, known once the Secret may be written."""
        if not (self._mode.preview and self._inspection.policy.move_to_cluster is not None):
            return self._owner
        # The plugin cannot preview an update of a Secret that the move has yet to create,
        # and does not try when an input is unknown.
        return self._owner.apply(
            lambda owner: (
                sdk.unknown() if self._decision.result().patches.get(secret) == "create" else owner
            )
        )

    def guard_deletes(self, secrets: Sequence[str], opts: pulumi.ResourceOptions) -> None:
        """`opts` must depend on all of those Secrets."""

        async def setting(name: str) -> Any:
            route, (_, wanted, *_) = await self._found
            value = {**route._asdict(), **wanted}[name] if wanted["server"] else None
            is_text = name == "kubeconfig" and value and not is_path(value)
            return pulumi.Output.secret(value) if is_text else value

        guarded = {
            **{name: setting(name) for name in (*Route._fields, "server", "clusterId")},
            "owner": self.anchor.owner,
            "secrets": sorted(secrets),
        }
        own = pulumi.ResourceOptions(parent=self._component, provider=self._dynamic, protect=False)
        # A refused destroy must leave the generated values too.
        own.depends_on = self._generated
        name, opts = self._inspection.names.child(pulumi.ResourceOptions.merge(opts, own))
        DeleteGuard(name, guarded, opts)

    async def _find(self, plan: Plan) -> tuple[Route, Findings]:
        """The route is the one that the Kubernetes plugin is to take."""
        route, own = await self._kubernetes.route(), self.own_provider
        with as_run_error():
            connection = self._mode.connect(route, plan.guard, self._component)
            refuse_other_cluster(plan, connection)
        self._inspect = partial(
            self._inspection.run, connection, own_provider=own, upsert=self._upsert
        )
        findings = await self._inspect(with_state=not self._mode.preview)
        return route._replace(context=connection.context) if own else route, findings

    async def _intend(self) -> str:
        route, (remembered, wanted, live, _) = await self._found
        intent = Intent(
            remembered=remembered,
            wanted=wanted,
            live=live,
            route=route.in_environment() if wanted["server"] else None,
            receipt=str(self._receipt),
        )
        return json.dumps(intent)

    async def _accept(self) -> Decision:
        with self._receipts:
            await sdk.settle(self.anchor.urn)
            receipt = json.loads(self._receipt.read_text()) if self._receipt.exists() else None
        if not self._mode.has_cluster:
            decision = Decision([], [], [], {}, self._upsert)
        elif receipt is None:
            decision = await self._decide_unchecked()
        elif self._mode.preview:
            decision = await self._decide_preview(*receipt)
        else:
            decision = Decision(*receipt)
        for warning in decision.warnings:
            pulumi.log.warn(warning, self._component)
        for notice in decision.notices:
            pulumi.log.info(notice, self._component)
        if decision.refusals:
            raise pulumi.RunError("\n".join(decision.refusals))
        return decision

    async def _decide_preview(self, anchors: Remembered, plugins: Live) -> Decision:
        """Spares the engine the work of showing the whole state, if that would add nothing."""
        remembered, wanted, live, _ = (await self._found)[1]
        if not is_routine(anchors, wanted, live):
            remembered, wanted, live, _ = await self._with_state()
        return decide(remembered | anchors, wanted, live | plugins)

    async def _with_state(self) -> Findings:
        findings = (await self._found)[1]
        if not self._mode.preview:
            return findings
        return await self._inspect(with_state=True, obstacle=findings.live.get("obstacle"))

    async def _decide_unchecked(self) -> Decision:
        """The engine skips the anchor's check under --target, and in a refresh or a destroy."""
        route, _ = await self._found
        remembered, wanted, live, _survey = await self._with_state()
        owner, cluster = [
            await sdk.settle(each) for each in (self.anchor.owner, self.anchor.cluster)
        ]
        outputs = Remembered(
            owner=None if owner is UNKNOWN else owner,
            accepted=None if cluster is UNKNOWN else cluster,
        )
        # An inline program does not get the CLI's variables.
        unsure = self._mode.inline and wanted["server"] and route.in_environment()
        skipped = Live(unchecked="partial and inline" if unsure else "partial")
        return decide(remembered | outputs, wanted, live | skipped)

    async def _context(self) -> Any:
        await self._decision
        return (await self._found)[0].context

    async def _overwrite(self) -> bool:
        return (await self._decision).overwrite

    async def _prepare(self, owner: str) -> str:
        patches, survey = (await self._decision).patches, (await self._found)[1].survey
        if survey and patches and not self._mode.preview:
            with as_run_error():
                if set(patches.values()) != {"shield"}:
                    await self._inspection.generation.confirm()
                await asyncio.to_thread(survey.apply, patches, owner)
        return owner
