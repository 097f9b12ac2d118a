"""Gathers what the rules need: what a component wants, and what the state and the cluster hold."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pulumi

from ..cluster.compare import Declared
from ..cluster.facts import Live, Obstacle, Remembered, Wanted, WantedSecret, identity
from ..cluster.kubeconfig import Connection, normal_address
from ..cluster.rules import decide
from ..cluster.survey import Survey
from ..problems import listing
from ..values import UNKNOWN
from . import sdk
from .contents import Contents
from .diagnostics import as_run_error
from .generation import Generation
from .mode import Mode
from .names import Names
from .state import NO_HISTORY, History, StackState

# As long as the Kubernetes plugin retries a create.
NAMESPACE_SECONDS = 63.0
_POLL_SECONDS = 0.5


class Policy(NamedTuple):
    """What the component's arguments allow and demand."""

    adopt: bool
    cluster_id: pulumi.Input[str] | None
    move_to_cluster: pulumi.Input[str] | None
    guard_deletes: bool
    retained: bool
    only: bool


class Findings(NamedTuple):
    remembered: Remembered
    wanted: Wanted
    live: Live
    survey: Survey | None


class Inspection(NamedTuple):
    names: Names
    component: pulumi.Resource
    contents: Sequence[Contents]
    generation: Generation
    policy: Policy
    state: StackState
    mode: Mode
    depends_on: object
    """The option of the component, as the caller gave it."""

    async def run(
        self,
        connection: Connection,
        *,
        own_provider: bool,
        upsert: bool,
        with_state: bool,
        obstacle: Obstacle | None = None,
    ) -> Findings:
        """A cluster at which an earlier inspection met an `obstacle` is not waited for again."""
        wanted = await self._aim(connection, own_provider=own_provider, upsert=upsert)
        urn = await sdk.settle(self.component.urn)
        history = NO_HISTORY
        if with_state:
            history = await self.state.history(urn, self.names, identity(wanted))
            adopting = connection if wanted["adopt"] and wanted["server"] and not obstacle else None
            with as_run_error():
                results = [each.early for each in self.contents]
                await self.generation.foresee(history, results, adopting, upsert=upsert)
        wanted["generated"] = self.generation.uses()
        declared = await self._declared(history, settled=upsert)
        wanted["secrets"] = {each.target.id: self._describe(each, wanted) for each in declared}
        wanted["reads"] = {u: str(at) for c in self.contents for u, at in c.early.read.items()}
        findings = Findings(history.remembered, wanted, Live(), None)
        if not wanted["server"]:
            return findings
        if obstacle:
            return findings._replace(live=Live(obstacle=obstacle))

        survey = Survey(connection, declared, history.inputs)
        writing = not self.mode.preview
        look = partial(survey.look, writing=writing, adopt=wanted["adopt"], moving=wanted["moving"])
        findings = findings._replace(live=await asyncio.to_thread(look), survey=survey)
        if writing and await self._namespaces_appear(findings, survey):
            findings = findings._replace(live=await asyncio.to_thread(look))
        if not writing and (missing := findings.live.get("missingNamespaces")):
            coming = await self._namespaces_depended_on()
            findings.live["missingNamespaces"] = [name for name in missing if name not in coming]
        return findings

    async def _namespaces_depended_on(self) -> list[object]:
        """Name those that the update will create before the Secrets, so that a preview is quiet."""
        from pulumi_kubernetes.core.v1 import Namespace

        resources = self.depends_on if isinstance(self.depends_on, Sequence) else [self.depends_on]
        namespaces = [each for each in resources if isinstance(each, Namespace)]
        return [await sdk.settle(each.metadata.name) for each in namespaces]

    async def _aim(self, connection: Connection, *, own_provider: bool, upsert: bool) -> Wanted:
        """Still without the Secrets."""
        cluster_id = await sdk.settle(self.policy.cluster_id)
        move_to = await sdk.settle(self.policy.move_to_cluster)
        server = None if UNKNOWN in (cluster_id, move_to) else connection.server
        return Wanted(
            server=server,
            clusterId=cluster_id if server else None,
            ownProvider=own_provider,
            secrets={},
            action="preview" if self.mode.preview else "update",
            adopt=self.policy.adopt,
            moving=bool(server and move_to)
            and (move_to == cluster_id if cluster_id else normal_address(move_to) == server),
            overwrites=upsert,
            guarded=self.policy.guard_deletes,
            retained=self.policy.retained,
            only=self.policy.only,
        )

    async def _declared(self, history: History, *, settled: bool) -> list[Declared]:
        """Unless `settled`, a late value holds up the other Secrets only if it can remove keys."""
        declared = []
        for each in self.contents:
            result, targets = each.early, each.definition.targets
            removes = not result.complete and any(t.id in history.inputs for t in targets)
            if settled or removes or each.foreseen_at_once:
                result = await each.foreseen()
            shared = result.data()
            for target in targets:
                data = result.of(target.id).data() if target.id in result.others else shared
                before = history.inputs.get(target.id)
                declared.append(Declared(target, data, result.complete, before))
        return declared

    def _describe(self, declared: Declared, wanted: Wanted) -> WantedSecret:
        claims: dict[tuple[str, str], Inspection] = self.mode.claims()
        server = wanted["server"]
        first = claims.setdefault((server, declared.target.id), self) if server else self
        return WantedSecret(
            at=str(declared.target.at),
            known=declared.known,
            changes=declared.changes(),
            rival="" if first is self else first.names.present,
        )

    async def _namespaces_appear(self, findings: Findings, survey: Survey) -> bool:
        """Waits for the missing ones, which this update may be creating. False if it did not."""
        remembered, wanted, live, _ = findings
        if not (missing := live.get("missingNamespaces")):
            return False
        # Without its own anchor in the state, the program cannot judge the owner marks.
        if "owner" in remembered and (
            decide(remembered, wanted, {**live, "missingNamespaces": []}).refusals
        ):
            return False

        async def patience() -> None:
            # The plugin starts to count only once it has the values.
            for each in self.contents:
                await each.foreseen()
            await asyncio.sleep(NAMESPACE_SECONDS)

        pulumi.log.info(
            f"waiting for the namespaces {listing(missing)}", self.component, None, True
        )
        timer = asyncio.ensure_future(patience())
        while not timer.done() and await asyncio.to_thread(survey.still_lacks, missing):
            await asyncio.wait([timer], timeout=_POLL_SECONDS)
        if not timer.cancel():
            timer.result()
        return True
