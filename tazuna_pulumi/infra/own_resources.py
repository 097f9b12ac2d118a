"""The base of the resources that this library implements itself, such as the anchor.

They are dynamic resources in a Python program, and resources of the package in any other.
Part of the stored format, as both kinds of type are in URNs.
"""

import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import pulumi
from pulumi import dynamic

from ..kube.kubeconfig import is_path
from . import sdk
from .names import Names
from .serving import Serving

PACKAGE = "tazuna"

Props = dict[str, Any]


def dynamic_type(kind: str) -> str:
    return f"pulumi-python:dynamic/{PACKAGE}:{kind}"


def served_type(kind: str) -> str:
    return f"{PACKAGE}:index:{kind}"


class Refused(Exception):
    __module__ = "builtins"  # Pulumi prints the qualified name.


def refuse(message: str) -> NoReturn:
    """Fail a provider's call with this message, and without a traceback."""
    sys.tracebacklimit = 0
    raise Refused(message) from None


def hide_credentials(settings: Mapping[str, Any]) -> Props:
    """Leave out the settings that are None, and mark a kubeconfig's text as a secret."""
    shown = {name: value for name, value in settings.items() if value is not None}
    if (kubeconfig := shown.get("kubeconfig")) and not is_path(kubeconfig):
        shown["kubeconfig"] = pulumi.Output.secret(kubeconfig)
    return shown


class OwnProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False


class OwnResource(dynamic.Resource):
    """The name of a subclass is the last part of its type."""

    def __init__(
        self, provider: OwnProvider, name: str, inputs: Props, opts: pulumi.ResourceOptions
    ) -> None:
        if not Serving.current():
            super().__init__(provider, name, inputs, opts)
            return
        # If a Python program had this stack before, the state has the dynamic type.
        kind = type(self).__name__
        former = [each.name for each in opts.aliases or () if isinstance(each, pulumi.Alias)]
        aliases = [pulumi.Alias(name=each, type_=dynamic_type(kind)) for each in (name, *former)]
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(aliases=aliases))
        pulumi.CustomResource.__init__(self, served_type(kind), name, inputs, opts)


def start_own_provider() -> None:
    """Start the Python process that serves these resources, as it takes a while to be ready."""
    if not (Serving.current() or _default_is_disabled()):
        sdk.start_plugin("pulumi-python")


def own_provider(names: Names, component: pulumi.Resource) -> pulumi.ProviderResource | None:
    """Give these resources a provider, if the stack forbids the default one."""
    if Serving.current() or not _default_is_disabled():
        return None
    name, opts = names.child(pulumi.ResourceOptions(parent=component))
    given = component.get_provider("pulumi-python:dynamic:Resource")
    return given or pulumi.ProviderResource("pulumi-python", name, None, opts)


def _default_is_disabled() -> bool:
    disabled = pulumi.Config("pulumi").get_object("disable-default-providers") or ()
    return not {"*", "pulumi-python"}.isdisjoint(disabled)
