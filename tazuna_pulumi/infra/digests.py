"""Keeps an update plan from printing values.

Under `up --plan` and `up --strict`, the engine shows whatever differs from the plan, secrets too,
and a program cannot tell that there is a plan. So the engine first gets a keyed digest of each
value, as the outputs of a component. It compares those even under --target, and shows no change of
them in a preview. Only when it has taken them do the values go on.

Part of the stored format: the outputs, and the type and name of `LateDigests`.
"""

import asyncio
import hmac
from collections.abc import Awaitable, Sequence
from typing import Any
from urllib.parse import quote

import pulumi

from ..core.values import UNKNOWN, Unknown
from ..resolve.resolved import Resolved
from . import sdk
from .contents import Contents
from .late import Sealed
from .names import Names
from .own_resources import served_type


class LateDigests(pulumi.ComponentResource):
    """Has the digests of one manifest that waits for other resources, so that no other does."""

    def __init__(self, names: Names, contents: Contents, parent: pulumi.Resource) -> None:
        definition = contents.definition
        manifest = quote(definition.name.reveal(), safe="")
        first = min((target.id for target in definition.targets), default=manifest)
        name, opts = names.child(pulumi.ResourceOptions(parent=parent, protect=False), first)
        super().__init__(served_type("Digests"), name, None, opts)


def release_values(
    component: pulumi.Resource, names: Names, contents: Sequence[Contents], key: Awaitable[Any]
) -> tuple["asyncio.Future[Any]", dict[Contents, "asyncio.Future[Sealed]"]]:
    """Return the end of the component's own registration, and each manifest's values.

    `key` is awaited many times. Where it gives no key, as in a first preview, the values stay
    unknown: a plan must hold none that it has no digest of.
    """

    async def register(holder: pulumi.Resource, group: Sequence[Contents]) -> dict[Any, Resolved]:
        found = await key
        results = {each: await each.settled() for each in group}
        if not isinstance(found, str):
            results = {each: _hidden(result) for each, result in results.items()}
        digests = {_label(result): _digests(found, result) for result in results.values()}
        await sdk.register_outputs(holder, digests)
        return results

    prompt = [each for each in contents if each.foreseen_at_once]
    together = asyncio.ensure_future(register(component, prompt))

    async def release(each: Contents, registered: Awaitable[dict[Any, Resolved]]) -> Sealed:
        return Sealed((await registered)[each])

    released: dict[Contents, asyncio.Future[Sealed]] = {}
    for each in contents:
        own = None if each.foreseen_at_once else LateDigests(names, each, component)
        registered = register(own, [each]) if own else together
        released[each] = asyncio.ensure_future(release(each, registered))
    return together, released


def _hidden(result: Resolved) -> Resolved:
    return result._replace(values=dict.fromkeys(result.values, UNKNOWN), others={})


def _label(result: Resolved) -> str:
    """Name where the values go, since a change of that would get them printed too."""
    secrets = sorted(target.id for target in result.definition.targets)
    return f"manifest {result.definition.name.reveal()} for {','.join(secrets) or 'no Secret'}"


def _digests(key: str, result: Resolved) -> dict[str, str | Unknown] | Unknown:
    """Give the data's own shape, so that a plan allows a change of both or of neither."""
    if not result.complete:
        return UNKNOWN
    digests: dict[str, str | Unknown] = dict.fromkeys(result.values, UNKNOWN)
    for name, value in result.values.items():
        if value is not UNKNOWN:
            place = f"\0{result.definition.name.reveal()}\0{name}\0".encode()
            digests[name] = hmac.digest(key.encode(), place + value.reveal(), "sha256").hex()[:12]
    return digests
