"""Loads and runs a provider's code, which may be anyone's, so that no mistake shows a value."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from inspect import isabstract
from traceback import walk_tb
from typing import Any

from ..contract import Cause, Failure, Model, Provider, quote
from ..core.problems import ProblemError
from .registry import BUILT_IN, built_in

_ENTRY_POINT_GROUP = "tazuna_pulumi.providers"
# A type's block stands beside these fields.
_RESERVED = ("name", "type")


@contextmanager
def guarded(name: str, module: str) -> Iterator[None]:
    """Run the provider's code in `module`, and turn whatever it raises into a ProblemError."""
    try:
        yield
    except ProblemError:
        raise
    except (Exception, SystemExit) as unexpected:
        message = f"the provider {quote(name)} failed with {_describe(unexpected, module)}"
        hint = "the exception's text is not shown, as it may hold a value; check the provider's "
        raise Failure(Cause.UNAVAILABLE, message, f"{hint}settings and its source") from None


def _describe(exception: BaseException, module: str) -> str:
    """Give the exception's type and its last place in the package of `module`, never its text."""
    package = re.split("[.:]", module)[0]
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in walk_tb(exception.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] == package
    ]
    if isinstance(exception, SyntaxError) and str(exception.filename).endswith(".py"):
        places.append(f"{exception.filename}:{exception.lineno}")
    kind = type(exception).__name__
    if isinstance(exception, ImportError) and exception.name:
        kind += f" for {quote(exception.name)}"
    return f"{kind} at {places[-1]}" if places else kind


def type_names() -> list[str]:
    """List the built-in types, and then those that installed packages register."""
    return list(dict.fromkeys([*BUILT_IN, *sorted(_registered(*sys.path).names)]))


def provider_class(type_name: str) -> type[Provider[Any]]:
    """Load the class of one of `type_names`. Raises Failure."""
    points = [point for point in _registered(*sys.path) if point.name == type_name]
    owners = sorted(map(_package, points))
    if type_name in BUILT_IN:
        owners.insert(0, "tazuna-pulumi")
    if len(owners) > 1:
        message = f"the provider type {quote(type_name)} is offered by {' and by '.join(owners)}"
        hint = "uninstall the package that you do not mean, or have it rename its entry point"
        raise Failure(Cause.AMBIGUOUS, message, hint)
    return _load(points[0]) if points else built_in(type_name)


@cache
def _registered(*_search_path: str) -> EntryPoints:
    return entry_points(group=_ENTRY_POINT_GROUP)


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
        raise unusable(_describe(unexpected, point.value)) from None
    if not (isinstance(found, type) and issubclass(found, Provider)):
        raise unusable("it is no subclass of Provider")
    if isabstract(found):
        raise unusable('it lacks the method "fetch"')
    if not (isinstance(found.Config, type) and issubclass(found.Config, Model)):
        raise unusable('its "Config" is no subclass of Model')
    return found
