"""Where a component's Secrets go: the checks, the anchor and the Kubernetes provider."""

import asyncio
import json
import os
import secrets
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pulumi
import pulumi_kubernetes as kubernetes

from ..cluster.kubeconfig import Connection, find_connection, is_path, normal_address
from ..formats.tazuna.guard import Guard
from ..problems import NOWHERE, ProblemError, error
from ..values import UNKNOWN
from .anchor import Anchor, Intent, foreign_owners, identity
from .contents import Contents
from .runtime import as_run_error, settle, under_mocks, unknown

if TYPE_CHECKING:
    from .takeover import Takeover

# Never changes, because a provider whose identifier changes is replaced, with all its Secrets.
_CLUSTER_IDENTIFIER = "tazuna-pulumi"


class Settings(NamedTuple):
    kubeconfig: Any
    context: pulumi.Input[str] | None
    cluster_id: pulumi.Input[str] | None
    move_to_cluster: pulumi.Input[str] | None
    adopt: bool
    given: pulumi.ProviderResource | None
    """The caller's Kubernetes provider, when it is the one to use."""

    @property
    def takes_over(self) -> bool:
        return self.given is None and (self.adopt or self.move_to_cluster is not None)


class Destination:
    def __init__(
        self,
        name: str,
        parent: pulumi.Resource,
        settings: Settings,
        guard: Guard,
        contents: Sequence[Contents],
    ) -> None:
        self._parent = parent
        self._settings = settings
        self._contents = contents
        self._preview = pulumi.runtime.is_dry_run()
        self._takeover: Takeover | None = None

        config = pulumi.Config("kubernetes")
        kubeconfig = _as_text(_first(settings.kubeconfig, config.get("kubeconfig"), ""))
        context = _first(settings.context, config.get("context"))
        if settings.given:
            inputs = [_read_back(settings.given, n) for n in ("kubeconfig", "context", "cluster")]
        else:
            inputs = [settle(each) for each in (kubeconfig, context, config.get("cluster"))]
        connection = asyncio.ensure_future(self._connect(inputs, guard))

        first_owner = unknown() if self._preview else secrets.token_hex(16)
        self._intended = asyncio.ensure_future(self._intent(connection))
        self.anchor = Anchor(name, self._intended, first_owner, parent)
        self._owner: pulumi.Output[str] = self.anchor.owner.apply(self._take_over)
        # Recording the context keeps `destroy` and `refresh` from following a later switch.
        context = _context_of(connection) if context is None and not settings.given else context
        self.provider = settings.given or self._own_provider(name, config, kubeconfig, context)

    def owner(self, secret: str) -> pulumi.Output[str]:
        """The owner id for a Secret, known once the Secret may be written."""
        if not (self._preview and self._settings.move_to_cluster is not None):
            return self._owner

        # The plugin cannot preview an update of a Secret that the move has yet to create,
        # and does not try when an input is unknown.
        def unless_missing(owner: str) -> pulumi.Input[str]:
            return unknown() if self._takeover and secret in self._takeover.missing else owner

        return self._owner.apply(unless_missing)

    async def _connect(self, inputs: list[Any], guard: Guard) -> Connection:
        # The kubeconfig may be written by a resource that the component depends on.
        await self._parent.urn.future()
        kubeconfig, context, cluster = await asyncio.gather(*inputs)
        if UNKNOWN in (kubeconfig, context, cluster):
            name = None if context is UNKNOWN else context
            connection = Connection(name, None, "the kubeconfig is not known yet")
        else:
            connection = find_connection(kubeconfig, context, cluster)
        later = not connection.server and (self._preview or under_mocks())
        with as_run_error():
            if connection.context or not later:
                guard.check(connection.context)
            if not connection.server and not later:
                hint = "set KUBECONFIG, kubernetes:kubeconfig or kubernetes:context"
                raise error(
                    NOWHERE, f"there is no cluster to deploy to: {connection.obstacle}", hint
                )
        if later and not under_mocks():
            checks = "the cluster and context_matches" if guard.patterns else "the cluster"
            message = (
                f"{connection.obstacle}; `pulumi up` checks {checks} before it writes a Secret"
            )
            pulumi.log.warn(message, self._parent)
        return connection

    async def _intent(self, pending: "asyncio.Future[Connection]") -> Intent:
        settings, connection = self._settings, await pending
        cluster_id, move_to = (
            await settle(settings.cluster_id),
            await settle(settings.move_to_cluster),
        )
        server = None if UNKNOWN in (cluster_id, move_to) else connection.server
        moving = bool(server and move_to) and (
            move_to == cluster_id or (not cluster_id and normal_address(move_to) == server)
        )
        refusals = []
        if server and settings.takes_over and not under_mocks():
            refusals = await self._examine(connection, moving=moving)
        return Intent(
            server=server,
            clusterId=cluster_id if server else None,
            ownProvider=settings.given is None,
            secrets=[target.id for each in self._contents for target in each.manifest.targets],
            moving=moving,
            marks=self._takeover.marks if self._takeover else {},
            refusals=refusals,
        )

    async def _examine(self, connection: Connection, *, moving: bool) -> list[str]:
        """The reasons not to take the live Secrets over."""
        from .takeover import Takeover

        results = [await each.settled() for each in self._contents]
        try:
            self._takeover = await asyncio.to_thread(
                Takeover, connection, results, adopt=self._settings.adopt, moving=moving
            )
        except ProblemError as raised:
            if not self._preview:
                return [str(raised)]
            reason = raised.problems[0].message
            pulumi.log.warn(f"{reason}; `pulumi up` examines the live Secrets", self._parent)
            return []
        return [str(problem) for problem in self._takeover.refusals]

    async def _once_accepted(self, result: str) -> str:
        """`result`, if the anchor has accepted this cluster: `--target` can skip its check."""
        accepted, intended = await settle(self.anchor.cluster), identity(await self._intended)
        if intended and accepted not in (UNKNOWN, None, intended):
            raise pulumi.RunError(
                f"these Secrets were deployed to {accepted}, but the kubeconfig now points at "
                f"{intended}\n  switch the context back, or run without --target"
            )
        return result

    async def _take_over(self, owner: str) -> str:
        await self._once_accepted(owner)
        if self._preview or not self._settings.takes_over or under_mocks():
            return owner
        # The anchor has refused all this already, unless `--target` left it out of the update.
        if self._takeover is None:
            raise pulumi.RunError("the live Secrets could not be examined")
        if foreign := list(foreign_owners(self._takeover.marks, owner)):
            raise pulumi.RunError("\n".join(foreign))
        with as_run_error():
            await asyncio.to_thread(self._takeover.apply, owner)
        return owner

    def _own_provider(
        self, name: str, config: pulumi.Config, kubeconfig: Any, context: Any
    ) -> pulumi.ProviderResource:
        return kubernetes.Provider(
            name,
            # An empty one means the ambient kubeconfig; None would store this $KUBECONFIG.
            kubeconfig=kubeconfig,
            context=context,
            cluster_identifier=self._once_accepted(_CLUSTER_IDENTIFIER),
            enable_secret_mutable=True,
            enable_server_side_apply=True,
            enable_patch_force=True,
            upsert_existing_objects=self._settings.takes_over,
            cluster=config.get("cluster"),
            namespace=config.get("namespace"),
            delete_unreachable=config.get_bool("deleteUnreachable"),
            skip_update_unreachable=config.get_bool("skipUpdateUnreachable"),
            suppress_deprecation_warnings=config.get_bool("suppressDeprecationWarnings"),
            suppress_helm_hook_warnings=config.get_bool("suppressHelmHookWarnings"),
            kube_client_settings=config.get_object("kubeClientSettings"),
            # A refused update must not store the new context, or `destroy` would follow it.
            opts=pulumi.ResourceOptions(parent=self._parent, depends_on=[self.anchor]),
        )


async def _context_of(pending: "asyncio.Future[Connection]") -> str | None:
    return (await pending).context


def _first(*candidates: Any) -> Any:
    return next((each for each in candidates if each is not None), None)


def _as_text(kubeconfig: Any) -> pulumi.Output[str]:
    def convert(value: Any) -> pulumi.Input[str]:
        text = json.dumps(value) if isinstance(value, Mapping) else os.fspath(value or "")
        return text if is_path(text) else pulumi.Output.secret(text)

    return pulumi.Output.from_input(kubeconfig).apply(convert)


async def _read_back(provider: pulumi.ProviderResource, setting: str) -> Any:
    """A setting of the caller's provider: its value, None when it is unset, or UNKNOWN."""
    output = getattr(provider, setting, None)
    if output is None:
        return UNKNOWN
    # In a preview an unset setting is "not known" too, but carries no unknown marker.
    value = await output.future(with_unknowns=True)
    return UNKNOWN if isinstance(value, type(pulumi.UNKNOWN)) else value
