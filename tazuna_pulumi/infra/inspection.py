"""Gathers what the rules need: what a component wants, and what the state and the cluster hold."""

import asyncio
from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pulumi

from ..core.arguments import Arguments
from ..core.desired import Target
from ..core.problems import listing
from ..core.values import UNKNOWN
from ..kube.client import SecretsApi
from ..kube.kubeconfig import Connection, normal_address
from ..resolve.resolved import Resolved
from ..safety.compare import Declared
from ..safety.facts import Live, Obstacle, Remembered, Wanted, WantedSecret, identity
from ..safety.rules import decide
from . import sdk
from .contents import Contents
from .diagnostics import as_run_error
from .generation import Generation, forecast_serials
from .kubernetes_provider import KubernetesProvider
from .mode import Mode
from .names import Names
from .state import NO_HISTORY, History, StackState
from .survey import Survey

# As long as the Kubernetes plugin retries a create.
NAMESPACE_SECONDS = 63.0
_POLL_SECONDS = 0.5


class Findings(NamedTuple):
    remembered: Remembered
    wanted: Wanted
    live: Live
    survey: Survey | None
    history: History


class Inspection(NamedTuple):
    names: Names
    component: pulumi.Resource
    contents: Sequence[Contents]
    generation: Generation
    kubernetes: KubernetesProvider
    policy: Arguments
    state: StackState
    mode: Mode
    opts: pulumi.ResourceOptions
    under_any_tags: Callable[[], Container[str] | None] | None
    """If tags are selected, gives the Secrets of all manifests, or None if it cannot tell."""

    async def run(
        self, api: SecretsApi, *, with_state: bool, obstacle: Obstacle | None = None
    ) -> Findings:
        """A cluster at which an earlier inspection met an `obstacle` is not waited for again."""
        wanted = await self._aim(api.connection)
        urn = await sdk.settle(self.component.urn)
        history = NO_HISTORY
        if with_state:
            history = await self.state.history(urn, self.names, identity(wanted))
            adopting = api if wanted["adopt"] and wanted["server"] and not obstacle else None
            with as_run_error():
                results = [each.early for each in self.contents]
                await self.generation.foresee(history, results, adopting, upsert=self.policy.upsert)
        remembered = history.remembered.copy()
        if remembered.get("records") is not None:
            succession = await self.kubernetes.succession(history, api.connection)
            remembered["identifier"], wanted["replacedBySwitch"] = succession
            wanted["serials"] = self.generation.known_serials()
        wanted["generated"] = self.generation.uses()
        declared = []
        for each in self.contents:
            result = await self._known_in_time(each, history)
            serials = forecast_serials(each.early)
            for secret in declare(result, each.definition.targets, history, serials):
                declared.append(secret)
                rival = self._rival(secret.target.id, wanted["server"])
                wanted["secrets"][secret.target.id] = describe(secret, result, rival)
        wanted["reads"] = {u: str(at) for c in self.contents for u, at in c.early.read.items()}
        wanted["unselected"] = self._unselected(history, wanted)
        findings = Findings(remembered, wanted, Live(), None, history)
        if not wanted["server"]:
            return findings
        if obstacle:
            return findings._replace(live=Live(obstacle=obstacle))

        survey = Survey(api, declared, history.inputs)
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

        depends_on = self.opts.depends_on
        resources = depends_on if isinstance(depends_on, Sequence) else [depends_on]
        namespaces = [each for each in resources if isinstance(each, Namespace)]
        return [await sdk.settle(each.metadata.name) for each in namespaces]

    async def _aim(self, connection: Connection) -> Wanted:
        """Still without the Secrets."""
        cluster_id = await sdk.settle(self.policy.cluster_id)
        move_to = await sdk.settle(self.policy.move_to_cluster)
        server = None if UNKNOWN in (cluster_id, move_to) else connection.server
        return Wanted(
            server=server,
            clusterId=cluster_id if server else None,
            secrets={},
            action="preview" if self.mode.preview else "update",
            adopt=self.policy.adopt,
            moving=bool(server and move_to)
            and (move_to == cluster_id if cluster_id else normal_address(move_to) == server),
            overwrites=self.policy.upsert,
            retained=bool(self.opts.retain_on_delete),
            only=bool(self.policy.only),
            allowRemoval=sorted(self.policy.allow_removal or ()),
            spelling=self.policy.spelling,
        )

    async def _known_in_time(self, contents: Contents, history: History) -> Resolved:
        """A late value holds up the others only if it can remove keys, or has to be compared."""
        early = contents.early
        deployed = any(target.id in history.inputs for target in contents.definition.targets)
        wait = self.policy.upsert or contents.foreseen_at_once or (deployed and not early.complete)
        return await contents.foreseen() if wait else early

    def _rival(self, secret: str, server: str | None) -> str:
        claims: dict[tuple[str, str], Inspection] = self.mode.claims()
        first = claims.setdefault((server, secret), self) if server else self
        return "" if first is self else first.names.present

    def _unselected(self, history: History, wanted: Wanted) -> list[str]:
        dropped = [secret for secret in history.inputs if secret not in wanted["secrets"]]
        if not (dropped and self.under_any_tags):
            return []
        in_the_files = self.under_any_tags()
        return [secret for secret in dropped if in_the_files is None or secret in in_the_files]

    async def _namespaces_appear(self, findings: Findings, survey: Survey) -> bool:
        """Waits for the missing ones, which this update may be creating. False if it did not."""
        remembered, wanted, live, *_ = findings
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


def declare(
    result: Resolved, targets: Sequence[Target], history: History, serials: Mapping[str, int]
) -> list[Declared]:
    """Give these Secrets of one manifest."""
    shared = result.data()
    return [
        Declared(
            target,
            result.of(target.id).data() if target.id in result.others else shared,
            result.complete,
            history.inputs.get(target.id),
            serials,
        )
        for target in targets
    ]


def describe(declared: Declared, result: Resolved, rival: str = "") -> WantedSecret:
    return WantedSecret(
        at=str(declared.target.at),
        known=declared.known,
        changes=declared.changes(),
        rival=rival,
        type=declared.target.type,
        keys=list(declared.data) if declared.complete else None,
        named=result.named_keys(),
    )
