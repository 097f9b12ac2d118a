"""The provider types: our own, and those that installed packages register."""

import sys
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from inspect import isabstract
from typing import Any

from ..contract import Cause, Failure, Model, Provider, quote
from .guard import describe

GROUP = "tazuna_pulumi.providers"
# By name, so that a run imports only the types that it declares.
BUILT_IN = {
    "onepassword": ("onepassword", "OnePassword"),
    "envfile": ("envfile", "EnvFile"),
    "tfstate": ("tfstate.provider", "TerraformState"),
    "vault": ("vault", "Vault"),
    "aws": ("aws", "Aws"),
    "gcp": ("gcp", "Gcp"),
    "azure": ("azure", "Azure"),
    "kubernetes": ("kubernetes", "Kubernetes"),
    "env": ("env", "Environment"),
    "file": ("file", "Folder"),
    "sops": ("sops", "Sops"),
    "pulumi": ("inputs", "PulumiInputs"),
    "generated": ("generated", "Generated"),
}
# A type's block stands beside these fields.
_RESERVED = ("name", "type")


def type_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(_registered(*sys.path).names)]))


def provider_class(type_name: str) -> type[Provider[Any]]:
    """Of one of `type_names`. Raises Failure."""
    points = [point for point in _registered(*sys.path) if point.name == type_name]
    owners = ["tazuna-pulumi"] * (type_name in BUILT_IN) + sorted(map(_package, points))
    if len(owners) > 1:
        message = f"the provider type {quote(type_name)} is offered by {' and by '.join(owners)}"
        hint = "uninstall the package that you do not mean, or have it rename its entry point"
        raise Failure(Cause.AMBIGUOUS, message, hint)
    return _load(points[0]) if points else built_in(type_name)


def built_in(type_name: str) -> type[Provider[Any]]:
    module, name = BUILT_IN[type_name]
    found: type[Provider[Any]] = getattr(import_module(f"{__package__}.{module}"), name)
    return found


@cache
def _registered(*_search_path: str) -> EntryPoints:
    return entry_points(group=GROUP)


def _package(point: EntryPoint) -> str:
    return f"the package {point.dist.name}" if point.dist else "a package"


def _load(point: EntryPoint) -> type[Provider[Any]]:
    def unusable(reason: str) -> Failure:
        message = f"the provider type {quote(point.name)} of {_package(point)} cannot be loaded"
        hint = f"repair or reinstall that package; its entry point is {point.value}"
        return Failure(Cause.UNAVAILABLE, f"{message}: {reason}", hint)

    if point.name.lower() in _RESERVED:
        raise unusable("that name is reserved")
    try:
        found = point.load()
    except (Exception, SystemExit) as unexpected:
        raise unusable(describe(unexpected, point.value)) from None
    if not (isinstance(found, type) and issubclass(found, Provider)):
        raise unusable("it is no subclass of Provider")
    if isabstract(found):
        raise unusable('it lacks the method "fetch"')
    if not (isinstance(found.Config, type) and issubclass(found.Config, Model)):
        raise unusable('its "Config" is no subclass of Model')
    return found
