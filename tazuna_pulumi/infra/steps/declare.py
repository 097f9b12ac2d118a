"""The step that declares the component's resources, each behind a gate that a later step opens."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pulumi

from ...core.desired import DesiredSecret, Target, settings_of, without_empty
from ...resolve.resolved import Resolved
from ...safety.facts import Decision
from .. import sdk
from ..anchor import Anchor
from ..delete_guard import DeleteGuard
from ..gates import Gate
from ..generation import Generation
from ..kubernetes_provider import AcceptedSettings, KubernetesProvider
from ..manifest import Manifest
from ..merged_keys import MergedKeys, as_values
from ..own_resources import own_provider
from ..state import FORGOTTEN
from .run import ComponentRun

if TYPE_CHECKING:
    from pulumi_kubernetes.core.v1 import Secret


class PendingSecret(NamedTuple):
    resource: "Secret | MergedKeys"
    target: Target
    manifest: Manifest
    may_write: Gate[Any]
    """Opens with a Secret's annotations, or a MergeOrder. Released values alone write nothing."""


class Children:
    """The component's resources, in the order in which the engine will get them."""

    def __init__(
        self,
        run: ComponentRun,
        manifests: Sequence[Manifest],
        generation: Generation,
        kubernetes: KubernetesProvider,
    ) -> None:
        self._run = run
        self.manifests = manifests
        self.generation = generation
        self.kubernetes = kubernetes

        self.last_digests: Gate[dict[str, Any]] = Gate()
        """In a preview, the component's outputs in the state. They are read meanwhile."""
        if run.mode.preview:
            self.last_digests.open_with(sdk.stored_outputs(run.component))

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
        sdk.skip_progress_of_secrets()
        with sdk.without_call_stacks(), sdk.awaited_together():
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
        run, early = self._run, manifest.early
        data = None
        for target in manifest.definition.targets:
            if target.merge:
                self._declare_merge(manifest, target)
                continue
            # A manifest's Secrets share one input, unless their values may differ: each has its own
            # salts in a template's hashes, and under `only` its own data in the state.
            if data is None or manifest.definition.templates or early.others:
                data = self._data_input(manifest, target)
            may_write = run.gates.new()
            # The rest of the body needs no value, and a preview can show it in any case.
            body = DesiredSecret(target, {}).body()
            metadata = body["metadata"] | {"annotations": may_write.output(sdk.in_one_piece)}
            name, options = run.names.child(self._secret_options(manifest), target.id)
            settings = without_empty(settings_of(body))
            resource = sdk.secret_class()(name, options, metadata=metadata, data=data, **settings)
            self.secrets[target.id] = PendingSecret(resource, target, manifest, may_write)

    def _declare_merge(self, manifest: Manifest, target: Target) -> None:
        order, data = self._run.gates.new(), self._data_input(manifest, target)
        options = pulumi.ResourceOptions.merge(self._own_options(), self._options(manifest))
        name, options = self._run.names.child(options, target.id)
        resource = MergedKeys(name, target.id, self.anchor.owner, data, order, options)
        self.secrets[target.id] = PendingSecret(resource, target, manifest, order)

    def forget(self, secret: str, urn: str) -> pulumi.Resource:
        """Keep a deployed Secret for this update, as it is, so that the next only drops it.

        Pulumi deletes what a program leaves out, unless the state has it as retained already. The
        new name gets into the state together with that option, and so tells the next run of it.
        """
        options = pulumi.ResourceOptions(
            parent=self._run.component,
            provider=self.provider,
            aliases=[urn],
            retain_on_delete=True,
            protect=False,
            ignore_changes=["data", "metadata", "type"],
            additional_secret_outputs=["metadata"],
        )
        return sdk.secret_class()(f"{self._run.names.present}/{secret}/{FORGOTTEN}", options)

    def _data_input(self, manifest: Manifest, target: Target) -> pulumi.Output[Any] | None:
        """Give a Secret's `data`, which its resource marks as secret, or None if it is empty."""
        if manifest.early.complete and not manifest.early.values:
            return None
        return manifest.released.output(partial(self._released_data, target))

    def _released_data(self, target: Target, result: Resolved) -> Any:
        # The plugin shows unknown data as the removal of every key, so a preview names the keys
        # wherever it can. An update must never write a part.
        if result.known or (result.complete and self._run.mode.preview):
            data = result.data_of(target.id)
            return (as_values(data) if target.merge else sdk.in_one_piece(data)) or None
        return sdk.unknown()

    def _secret_options(self, manifest: Manifest) -> pulumi.ResourceOptions:
        options = self._options(manifest)
        options.provider = self.provider
        # A refresh copies kubectl's last-applied annotation, with values, into it.
        options.additional_secret_outputs = ["metadata"]
        return options

    def _options(self, manifest: Manifest) -> pulumi.ResourceOptions:
        """Give the options that a whole Secret and merged keys have in common."""
        callers = self._run.options
        earlier = [self.secrets[secret].resource for secret in manifest.definition.after]
        options = pulumi.ResourceOptions(
            parent=self._run.component,
            depends_on=[self.anchor, *earlier],
            retain_on_delete=callers.retain_on_delete,
            deleted_with=callers.deleted_with,
            custom_timeouts=callers.custom_timeouts,
            # Creating first would fail, or else leave nothing after the delete.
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
            # For one new key, a preview would print those of every Secret.
            hide_diffs=["keys", "secrets", "uids"],
        )
        # A refused destroy must leave the generated values too.
        name, options = self._run.names.child(_also_depending_on(options, self._generated))
        # Merged keys check their own removal.
        whole = sorted(secret for secret, each in self.secrets.items() if not each.target.merge)
        DeleteGuard(name, self.anchor.owner, whole, self.guarded, options)


def _also_depending_on(options: pulumi.ResourceOptions, more: Any) -> pulumi.ResourceOptions:
    if more is None:
        return options
    return pulumi.ResourceOptions.merge(options, pulumi.ResourceOptions(depends_on=more))
