"""The Kubernetes provider of a component's Secrets: the caller's, or one of its own."""

import asyncio
import json
import os
from collections.abc import Awaitable, Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as kubernetes

from ..cluster.kubeconfig import is_path
from ..problems import NOWHERE, error
from . import sdk
from .mode import Route
from .names import Names

# Never changes, because a provider whose identifier changes is replaced, with all its Secrets.
_CLUSTER_IDENTIFIER = "tazuna-pulumi"


class KubernetesProvider:
    """Chooses it. Raises ProblemError for settings that are not safe."""

    def __init__(
        self,
        component: pulumi.Resource,
        kubeconfig: Any,
        context: pulumi.Input[str] | None,
        *,
        adopt: bool,
    ) -> None:
        self._component = component
        self._config = config = pulumi.Config("kubernetes")
        explicit = kubeconfig is not None or context is not None
        self.given = None if explicit else component.get_provider("kubernetes:core/v1:Secret")
        """The caller's, when it is the one to use."""
        self._kubeconfig = _as_text(config.get("kubeconfig") if kubeconfig is None else kubeconfig)
        context = config.get("context") if context is None else context
        # An Output, since a coroutine could be awaited only once.
        self._context: pulumi.Output[str] | None = (
            None if context is None else pulumi.Output.from_input(context)
        )

        if self.given is None:
            if config.get("renderYamlToDirectory"):
                message = "kubernetes:renderYamlToDirectory would write the values to disk in clear"
                raise error(NOWHERE, message, "deploy the Secrets from a stack without it")
        elif adopt:
            message = "adopt needs the component's own Kubernetes provider"
            raise error(NOWHERE, message, 'pass "kubeconfig" or "context" to the component')
        else:
            pulumi.log.warn(
                "using the caller's Kubernetes provider: unless it has enable_secret_mutable=True, "
                "a changed value deletes and recreates its Secret. Pass kubeconfig or context to "
                "let the component set up a safe provider of its own.",
                component,
            )

    async def route(self) -> Route:
        # The kubeconfig may be written by a resource that the component depends on.
        await sdk.settle(self._component.urn)
        if self.given:
            settings = [sdk.read_back(self.given, name) for name in Route._fields]
        else:
            own = self._kubeconfig, self._context, self._config.get("cluster")
            settings = [sdk.settle(each) for each in own]
        return Route(*await asyncio.gather(*settings))

    def own(
        self,
        names: Names,
        anchor: pulumi.Resource,
        context: Awaitable[str],
        upsert: pulumi.Input[bool],
    ) -> pulumi.ProviderResource:
        """Registered only once `context`, the one that was accepted, has a result."""
        config = self._config
        found: pulumi.Output[str] = pulumi.Output.from_input(context)
        # A refused update must not store the new context, or `destroy` would follow it.
        after_the_anchor = pulumi.ResourceOptions(parent=self._component, depends_on=[anchor])
        name, opts = names.child(after_the_anchor)
        return kubernetes.Provider(
            name,
            # An empty one means the ambient kubeconfig; None would store this $KUBECONFIG.
            kubeconfig=self._kubeconfig,
            # Recording the context keeps `destroy` and `refresh` from following a later switch.
            context=found if self._context is None else self._context,
            cluster_identifier=found.apply(lambda _: _CLUSTER_IDENTIFIER),
            enable_secret_mutable=True,
            enable_server_side_apply=True,
            enable_patch_force=True,
            upsert_existing_objects=upsert,
            cluster=config.get("cluster"),
            namespace=config.get("namespace"),
            delete_unreachable=config.get_bool("deleteUnreachable"),
            skip_update_unreachable=config.get_bool("skipUpdateUnreachable"),
            suppress_deprecation_warnings=config.get_bool("suppressDeprecationWarnings"),
            suppress_helm_hook_warnings=config.get_bool("suppressHelmHookWarnings"),
            kube_client_settings=config.get_object("kubeClientSettings"),
            opts=opts,
        )


def _as_text(kubeconfig: Any) -> pulumi.Output[str]:
    def convert(value: Any) -> pulumi.Input[str]:
        text = json.dumps(value) if isinstance(value, Mapping) else os.fspath(value or "")
        return text if is_path(text) else pulumi.Output.secret(text)

    return pulumi.Output.from_input(kubeconfig).apply(convert)
