"""The Kubernetes provider that a component makes for its Secrets, and where that leads."""

import asyncio
import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import pulumi
import pulumi_kubernetes as kubernetes

from ..core.arguments import Arguments, Spelling, spell
from ..core.desired import is_merge
from ..core.problems import NOWHERE, error
from ..core.values import UNKNOWN
from ..kube.kubeconfig import Connection, find_connection, is_path
from ..safety.facts import Replacer
from . import sdk
from .diagnostics import as_run_error
from .gates import Gate
from .mode import Route
from .names import Names
from .state import History

# Never changes, because a provider whose identifier changes is replaced, with all its Secrets.
CLUSTER_IDENTIFIER = "tazuna-pulumi"
_IN_CLEAR = "would write the values to disk in clear"


class AcceptedSettings(NamedTuple):
    """The settings that depend on the checks."""

    context: Any
    identifier: str
    overwrites: bool


class Switch(NamedTuple):
    """How Secrets go from the caller's provider to the component's own."""

    identifier: str
    """The `clusterIdentifier` that the component's provider must have."""
    replaced_by: Replacer | None = None
    """Who might replace the Secrets anyway."""


class KubernetesProvider:
    """Takes its route from the arguments, else the caller's provider, else the stack config.

    The caller's provider is never used itself: Pulumi stores its settings before the checks can
    refuse them, and by default it deletes a Secret to change it. Raises ProblemError.
    """

    def __init__(self, component: pulumi.Resource, arguments: Arguments) -> None:
        self._component = component
        kubeconfig, context = arguments.kubeconfig, arguments.context
        explicit = kubeconfig is not None or context is not None
        self._callers = None if explicit else component.get_provider("kubernetes:core/v1:Secret")
        if self._callers:
            self._settings = _settings_of(self._callers, arguments.spelling)
        else:
            self._settings = _configured(kubeconfig, context)

    async def route(self) -> Route:
        # The kubeconfig may be written by a resource that the component depends on.
        await sdk.urn_of(self._component)
        settings = (sdk.settle(self._settings[name]) for name in Route._fields)
        return Route(*await asyncio.gather(*settings))

    async def plan_switch(self, history: History, connection: Connection) -> Switch:
        """Choose the `clusterIdentifier`, and say who might replace the Secrets anyway.

        Secrets in the state can still belong to the caller's provider. The plugin lets another
        take them over if that has the same identifier, or else the same entry for the cluster.
        """
        if history.own_provider:
            return Switch(history.own_provider.identifier or CLUSTER_IDENTIFIER)
        if all(map(is_merge, history.deployed.values())):
            return Switch(CLUSTER_IDENTIFIER)
        # Without its anchor, the component is new or has an alias that only the engine sees.
        deployed = "owner" in history.remembered
        if deployed and not await sdk.can_switch_providers():
            return Switch(CLUSTER_IDENTIFIER, "engine")
        former = history.providers.get(await sdk.urn_of(self._callers) if self._callers else "")
        if former is None:
            return Switch(CLUSTER_IDENTIFIER, "plugin" if deployed else None)
        if former.identifier:
            return Switch(former.identifier)
        if not (former.kubeconfig and connection.server):
            return Switch(CLUSTER_IDENTIFIER)
        entry = find_connection(former.kubeconfig, former.context, former.cluster).cluster
        return Switch(
            CLUSTER_IDENTIFIER, "plugin" if entry and entry != connection.cluster else None
        )

    def declare(
        self, names: Names, anchor: pulumi.Resource, accepted: Gate[AcceptedSettings]
    ) -> pulumi.ProviderResource:
        # A refused update must not store the new context, or `destroy` would follow it.
        after = [anchor, self._callers] if self._callers else [anchor]
        name, opts = names.child(pulumi.ResourceOptions(parent=self._component, depends_on=after))
        # Recording the context keeps `destroy` and `refresh` from following a later switch.
        context = self._settings["context"]
        if context is None or self._callers:
            context = accepted.output(lambda settings: settings.context)
        return kubernetes.Provider(
            name,
            **{**self._settings, "context": context},
            cluster_identifier=accepted.output(lambda settings: settings.identifier),
            enable_secret_mutable=True,
            enable_server_side_apply=True,
            enable_patch_force=True,
            upsert_existing_objects=accepted.output(lambda settings: settings.overwrites),
            opts=opts,
        )


def _configured(kubeconfig: Any, context: pulumi.Input[str] | None) -> dict[str, Any]:
    config = pulumi.Config("kubernetes")
    if config.get("renderYamlToDirectory"):
        message = f"kubernetes:renderYamlToDirectory {_IN_CLEAR}"
        raise error(NOWHERE, message, "deploy the Secrets from a stack without it")
    context = config.get("context") if context is None else context
    return {
        "kubeconfig": _as_text(config.get("kubeconfig") if kubeconfig is None else kubeconfig),
        # An Output, since a coroutine could be awaited only once.
        "context": None if context is None else pulumi.Output.from_input(context),
        "cluster": config.get("cluster"),
        "namespace": config.get("namespace"),
        "delete_unreachable": config.get_bool("deleteUnreachable"),
        "skip_update_unreachable": config.get_bool("skipUpdateUnreachable"),
        "suppress_deprecation_warnings": config.get_bool("suppressDeprecationWarnings"),
        "suppress_helm_hook_warnings": config.get_bool("suppressHelmHookWarnings"),
        "kube_client_settings": config.get_object("kubeClientSettings"),
    }


def _settings_of(callers: pulumi.ProviderResource, spelling: Spelling) -> dict[str, Any]:
    async def read() -> dict[str, Any]:
        settings = await sdk.read_back(callers)
        if settings.get("renderYamlToDirectory"):
            message = f"the caller's Kubernetes provider renders YAML, which {_IN_CLEAR}"
            setting = spell("render_yaml_to_directory", spelling)
            hint = f'pass a provider without {setting}, or "kubeconfig" or "context"'
            with as_run_error():
                raise error(NOWHERE, message, hint)
        return settings

    found = asyncio.ensure_future(read())

    async def setting(name: str, default: object) -> Any:
        value = (await found).get(name, default)
        if value is UNKNOWN:
            return sdk.unknown()
        # The engine holds a provider's booleans and objects as JSON, and the SDK encodes ours.
        return json.loads(value) if isinstance(value, str) and default is not None else value

    def copied(name: str, default: object = None) -> pulumi.Output[Any]:
        return pulumi.Output.from_input(setting(name, default))

    return {
        "kubeconfig": _as_text(copied("kubeconfig")),
        "context": copied("context"),
        "cluster": copied("cluster"),
        "delete_unreachable": copied("deleteUnreachable", False),
        "skip_update_unreachable": copied("skipUpdateUnreachable", False),
        "kube_client_settings": copied("kubeClientSettings", {}),
    }


def _as_text(kubeconfig: Any) -> pulumi.Output[str]:
    """Give a path or text, which is empty for the ambient one: None would store $KUBECONFIG."""

    def convert(value: Any) -> pulumi.Input[str]:
        text = json.dumps(value) if isinstance(value, Mapping) else os.fspath(value or "")
        return text if is_path(text) else pulumi.Output.secret(text)

    return pulumi.Output.from_input(kubeconfig).apply(convert)
