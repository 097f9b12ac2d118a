"""The step that declares the component's resources, each behind a gate that a later step opens."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pulumi

from ...core.desired import DesiredSecret, Object, Target, settings_of, without_empty
from ...resolve.resolved import Resolved
from ...safety.facts import Decision
from .. import sdk
from ..anchor import Anchor
from ..delete_guard import DeleteGuard
from ..gates import Gate
from ..generation import Generation
from ..kubernetes_provider import AcceptedSettings, KubernetesProvider
from ..manifest import Manifest
from ..own_resources import own_provider
from .run import ComponentRun

if TYPE_CHECKING:
    from pulumi_kubernetes.core.v1 import Secret


class PendingSecret(NamedTuple):
    resource: "Secret"
    target: Target
    manifest: Manifest
    may_write: Gate[Object]
    """Opens with the Secret's annotations. Released values alone do not let the plugin write."""


class Children:
    """The component's resources, in the order in which the engine will get them."""

    def __init__(
        self, run: ComponentRun, manifests: Sequence[Manifest], generation: Generation
    ) -> None:
        self._run = run
        self.manifests = manifests
        self.generation = generation
        self.kubernetes = KubernetesProvider(run.component, run.arguments)

        self.intent: Gate[str] = run.gates.new()
        """The anchor waits here for what it is to check."""
        self._own_provider = own_provider(run.names, run.component)
        name, options = run.names.child(self._own_options())
        self.anchor = Anchor(name, self.intent.output(str), options, preview=run.mode.preview)

        self.accepted: Gate[Decision] = run.gates.new()
        """The generated values wait here for the rules to accept the run."""
        options = self._own_options(depends_on=[self.anchor])
        self._generated = generation.declare(run.names, self.accepted, options)

        self.provider_settings: Gate[AcceptedSettings] = run.gates.new()
        """The Kubernetes provider waits here for the same."""
        self.provider = self.kubernetes.declare(run.names, self.anchor, self.provider_settings)

        self.secrets: dict[str, PendingSecret] = {}
        for manifest in manifests:
            self._declare_secrets(manifest)

        self.guarded: Gate[Mapping[str, Any]] = run.gates.new()
        """The delete guard waits here for what it is to remember."""
        if run.arguments.guard_deletes:
            self._declare_guard()

    def _own_options(self, **more: Any) -> pulumi.ResourceOptions:
        """Give the options of a resource that this library implements itself."""
        parent = self._run.component
        return pulumi.ResourceOptions(parent=parent, provider=self._own_provider, **more)

    def _declare_secrets(self, manifest: Manifest) -> None:
        from pulumi_kubernetes.core.v1 import Secret

        run, early = self._run, manifest.early
        data = None
        for target in manifest.definition.targets:
            # A manifest's Secrets share one input, unless their values may differ: each has its own
            # salts in a template's hashes, and under `only` its own data in the state.
            if data is None or manifest.definition.templates or early.others:
                data = self._data_input(manifest, target)
            may_write = run.gates.new(depends_on=[self.anchor.owner])
            # The rest of the body needs no value, and a preview can show it in any case.
            body = DesiredSecret(target, {}).body()
            metadata = body["metadata"] | {"annotations": may_write.output(sdk.in_one_piece)}
            name, options = run.names.child(self._secret_options(manifest), target.id)
            settings = without_empty(settings_of(body))
            resource = Secret(name, metadata=metadata, data=data, opts=options, **settings)
            self.secrets[target.id] = PendingSecret(resource, target, manifest, may_write)

    def _data_input(self, manifest: Manifest, target: Target) -> pulumi.Output[Any] | None:
        """Give a Secret's `data`, which its resource marks as secret, or None if it is empty."""
        if manifest.early.complete and not manifest.early.values:
            return None
        return manifest.released.output(partial(self._released_data, target))

    def _released_data(self, target: Target, result: Resolved) -> Any:
        # The plugin shows unknown data as the removal of every key, so a preview names the keys
        # wherever it can. An update must never write a part.
        if result.known or (result.complete and self._run.mode.preview):
            return sdk.in_one_piece(result.data_of(target.id)) or None
        return sdk.unknown()

    def _secret_options(self, manifest: Manifest) -> pulumi.ResourceOptions:
        callers = self._run.options
        earlier = [self.secrets[secret].resource for secret in manifest.definition.after]
        options = pulumi.ResourceOptions(
            parent=self._run.component,
            provider=self.provider,
            depends_on=[self.anchor, *earlier],
            retain_on_delete=callers.retain_on_delete,
            deleted_with=callers.deleted_with,
            custom_timeouts=callers.custom_timeouts,
            # A refresh copies kubectl's last-applied annotation, with values, into it.
            additional_secret_outputs=["metadata"],
            # Creating first would fail, or with upsert leave no Secret after the delete.
            delete_before_replace=True,
        )
        return _also_depending_on(options, callers.depends_on)

    def _declare_guard(self) -> None:
        callers = self._run.options
        options = self._own_options(
            depends_on=[each.resource for each in self.secrets.values()],
            retain_on_delete=callers.retain_on_delete,
            deleted_with=callers.deleted_with,
            protect=False,
        )
        # A refused destroy must leave the generated values too.
        name, options = self._run.names.child(_also_depending_on(options, self._generated))
        DeleteGuard(name, self.anchor.owner, sorted(self.secrets), self.guarded, options)


def _also_depending_on(options: pulumi.ResourceOptions, more: Any) -> pulumi.ResourceOptions:
    if more is None:
        return options
    return pulumi.ResourceOptions.merge(options, pulumi.ResourceOptions(depends_on=more))
