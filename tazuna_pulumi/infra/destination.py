"""Puts the rules of `cluster` between a component and its first write."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import pulumi

from ..cluster.compare import Declared
from ..cluster.kubeconfig import Connection, normal_address
from ..cluster.rules import Live, Patch, Remembered, Wanted, decide
from ..model import ContextGuard
from ..values import UNKNOWN
from . import sdk
from .anchor import Anchor, Intent
from .contents import Contents
from .diagnostics import as_run_error
from .kubernetes_provider import KubernetesProvider
from .mode import Mode

if TYPE_CHECKING:
    from ..cluster.survey import Survey


class Consent(NamedTuple):
    """The component's arguments that widen what it may do."""

    adopt: bool
    cluster_id: pulumi.Input[str] | None
    move_to_cluster: pulumi.Input[str] | None


class Destination:
    def __init__(
        self,
        name: str,
        component: pulumi.Resource,
        kubernetes: KubernetesProvider,
        guard: ContextGuard,
        consent: Consent,
        contents: Sequence[Contents],
        mode: Mode,
    ) -> None:
        self._component = component
        self._kubernetes = kubernetes
        self._consent = consent
        self._contents = contents
        self._mode = mode
        self._survey: Survey | None = None
        self._patches: dict[str, Patch] = {}
        self.upsert = kubernetes.given is None and (
            consent.adopt or consent.move_to_cluster is not None
        )
        """Whether the plugin overwrites what it finds, which adoption and moves need."""

        self._connection = asyncio.ensure_future(self._connect(guard))
        self._intent = asyncio.ensure_future(self._intend())
        self.anchor = Anchor(name, self._intent, mode.first_owner(), component)
        self._accepted = asyncio.ensure_future(self._accept())
        self._owner: pulumi.Output[str] = self.anchor.owner.apply(self._prepare)
        self.provider = kubernetes.resource(name, self.anchor, self._accepted, upsert=self.upsert)

    def owner(self, secret: str) -> pulumi.Output[str]:
        """The owner id for a Secret, known once the Secret may be written."""
        if not (self._mode.preview and self._consent.move_to_cluster is not None):
            return self._owner
        # The plugin cannot preview an update of a Secret that the move has yet to create,
        # and does not try when an input is unknown.
        return self._owner.apply(
            lambda owner: sdk.unknown() if self._patches.get(secret) == "create" else owner
        )

    async def _connect(self, guard: ContextGuard) -> Connection:
        route = await self._kubernetes.route()
        with as_run_error():
            return self._mode.connect(route, guard, self._component)

    async def _intend(self) -> Intent:
        connection, consent = await self._connection, self._consent
        cluster_id = await sdk.settle(consent.cluster_id)
        move_to = await sdk.settle(consent.move_to_cluster)
        server = None if UNKNOWN in (cluster_id, move_to) else connection.server
        wanted = Wanted(
            server=server,
            clusterId=cluster_id if server else None,
            ownProvider=self._kubernetes.given is None,
            secrets=[target.id for each in self._contents for target in each.definition.targets],
            preview=self._mode.preview,
            adopt=consent.adopt,
            moving=bool(server and move_to)
            and (move_to == cluster_id if cluster_id else normal_address(move_to) == server),
            overwrites=self.upsert and self._mode.has_cluster,
        )
        look = server and wanted["overwrites"]
        return Intent(wanted=wanted, live=await self._look(connection) if look else Live())

    async def _look(self, connection: Connection) -> Live:
        from ..cluster.survey import Survey

        results = [await each.settled() for each in self._contents]
        secrets = [Declared(t, r.data(), r.complete) for r in results for t in r.definition.targets]
        self._survey = await asyncio.to_thread(Survey, connection, secrets)
        return self._survey.live

    async def _accept(self) -> Connection:
        """Decide with the anchor's outputs. They hold the owner id, and `--target` can skip the
        anchor's own check."""
        owner, cluster = [
            await sdk.settle(each) for each in (self.anchor.owner, self.anchor.cluster)
        ]
        remembered = Remembered(
            owner=None if owner is UNKNOWN else owner,
            accepted=None if cluster is UNKNOWN else cluster,
        )
        refusals, warnings, self._patches = decide(remembered, **await self._intent)
        for warning in warnings:
            pulumi.log.warn(warning, self._component)
        if refusals:
            raise pulumi.RunError("\n".join(refusals))
        return await self._connection

    async def _prepare(self, owner: str) -> str:
        await self._accepted
        if self._survey and not self._mode.preview:
            with as_run_error():
                await asyncio.to_thread(self._survey.apply, self._patches, owner)
        return owner
