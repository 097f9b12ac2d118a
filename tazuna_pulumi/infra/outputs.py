"""What a component gives to its program, and exports for other stacks.

Part of the stored format: the names and shapes of the stack outputs, and the formula of a revision.
"""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import pulumi

from ..core.problems import NOWHERE, choices, error, quote
from ..core.values import UNKNOWN
from . import sdk
from .gates import output_of
from .mode import Mode

if TYPE_CHECKING:
    from ..resolve.resolved import Resolved
    from .manifest import Manifest
    from .steps.declare import Children, PendingSecret

SECRETS = "secrets"
VALUES = "values"

_Describe = Callable[["PendingSecret"], Awaitable[object]]


class Outputs:
    """All wait until the run is accepted, and those about a Secret until that is written."""

    def __init__(self, component_name: str, children: "Children", mode: Mode) -> None:
        self._children = children
        self._mode = mode
        self.manifests = {manifest.name: manifest for manifest in children.manifests}
        self.values = {name: _values(manifest) for name, manifest in self.manifests.items()}
        noun = f"a Secret of the component {quote(component_name)}"
        self.names = LazyOutputs(children.secrets, partial(self._of_one, self._name), noun)
        self.revisions = LazyOutputs(children.secrets, partial(self._of_one, self._revision), noun)

    def export(self, manifests: Sequence[str] | None, prefix: str) -> None:
        """Export the summaries, and the values of these manifests unless they are None."""
        for name in manifests or ():
            if name not in self.manifests:
                hint = choices(name, self.manifests, "manifests")
                raise error(NOWHERE, f"cannot export {quote(name)}: no such manifest", hint)
        self._export_once(prefix + SECRETS, self._of_all(self._summary))
        if manifests is not None:
            self._export_once(prefix + VALUES, self._values_of(manifests))
        if last := self._mode.last_exports():
            # For one new revision, a preview would print every Secret's summary. But the engine
            # shows a hidden output as changed even if it is not, so this hides only a sure change.
            sdk.hide_output_diff(prefix + SECRETS, partial(self._differ_from, last, prefix))

    def for_the_package(self) -> dict[str, pulumi.Output[Any]]:
        return {
            VALUES: self._values_of(self.manifests),
            "names": self._of_all(self._name),
            "revisions": self._of_all(self._revision),
            SECRETS: self._of_all(self._summary),
        }

    def _differ_from(self, last: Callable[[str], Any], prefix: str) -> bool:
        """Tell whether the summaries surely change. `last` gives the last update's outputs."""
        summaries, values = last(prefix + SECRETS), last(prefix + VALUES)
        if not isinstance(summaries, dict):
            return False
        if summaries.keys() != self._children.secrets.keys():
            return True
        return isinstance(values, dict) and any(
            name in values and manifest.early.known and values[name] != manifest.early.texts()
            for name, manifest in self.manifests.items()
        )

    def _export_once(self, name: str, value: pulumi.Input[Any]) -> None:
        # Pulumi would let a second export replace the first without a word.
        taken = self._mode.exports()
        if name in taken:
            message = f"the stack output {quote(name)} is exported twice"
            raise error(NOWHERE, message, 'give each component its own "prefix"')
        taken[name] = None
        pulumi.export(name, value)

    def _values_of(self, names: Iterable[str]) -> pulumi.Output[Any]:
        gates = {name: self.manifests[name].released for name in names}

        async def texts() -> object:
            results = {name: await gate for name, gate in gates.items()}
            if not all(result.known for result in results.values()):
                return sdk.unknown()
            return {name: result.texts() for name, result in results.items()}

        sources = [output for gate in gates.values() for output in gate.depends_on]
        return output_of(texts(), sources, secret=True)

    def _of_one(self, describe: _Describe, secret: str) -> pulumi.Output[Any]:
        pending = self._children.secrets[secret]
        return output_of(_once_written(describe, pending), [pending.resource.urn])

    def _of_all(self, describe: _Describe) -> pulumi.Output[Any]:
        """Describe every Secret in one Output, as one for each would slow a large stack."""
        secrets = self._children.secrets

        async def describe_all() -> dict[str, object]:
            return {name: await _once_written(describe, each) for name, each in secrets.items()}

        return output_of(describe_all(), [each.resource.urn for each in secrets.values()])

    async def _summary(self, pending: "PendingSecret") -> dict[str, Any]:
        target, manifest = pending.target, pending.manifest
        result = manifest.early if manifest.early.known else await manifest.released
        return {
            "namespace": target.namespace.reveal(),
            "name": target.name.reveal(),
            "type": target.type,
            "keys": list(result.values) if result.known else sdk.unknown(),
            "manifest": manifest.name,
            "revision": await self._revision(pending),
        }

    async def _name(self, pending: "PendingSecret") -> str:
        return pending.target.name.reveal()

    async def _revision(self, pending: "PendingSecret") -> object:
        key, result = await self._anchor_key, await pending.manifest.released
        secret = pending.target.id
        if key is UNKNOWN or not result.known:
            return sdk.unknown()
        return revision(self._mode.revision_key(key), secret, result.data_of(secret))

    @cached_property
    def _anchor_key(self) -> asyncio.Future[Any]:
        return asyncio.ensure_future(sdk.settle(self._children.anchor.key))


async def _once_written(describe: _Describe, pending: "PendingSecret") -> object:
    # Waiting keeps a failed update from publishing a revision that it never wrote.
    await sdk.urn_of(pending.resource)
    return await describe(pending)


def revision(key: str, secret: str, data: Mapping[str, object]) -> str:
    """Digest a Secret's data with a key. A change of this formula would restart workloads."""
    lines = [secret, *(f"{name}={value}" for name, value in sorted(data.items()))]
    return hmac.new(key.encode(), "\n".join(lines).encode(), "sha256").hexdigest()[:32]


def _values(manifest: "Manifest") -> "LazyOutputs":
    name, early = quote(manifest.definition.name), manifest.early

    def one(key: str) -> pulumi.Output[str]:
        def pick(result: "Resolved") -> str:
            value = result.values.get(key, UNKNOWN)
            if value is UNKNOWN or (text := value.text()) is None:
                raise pulumi.RunError(f"the manifest {name} has no text value for {quote(key)}")
            return text

        return manifest.when_known(pick)

    return LazyOutputs(
        early.texts() if early.known else early.values,
        one,
        f"a key with a UTF-8 value in the manifest {name}",
        any_key=not early.complete,
        together=lambda: manifest.when_known(lambda result: result.texts()),
    )


class LazyOutputs(Mapping[str, pulumi.Output[str]]):
    """Makes each Output on first use: most are never read, and a thousand slow a preview.

    :param noun: What a key is, for the KeyError.
    :param any_key: There may be more keys than `keys`.
    :param together: Gives all items as one Input; by default, a dict of each.
    """

    def __init__(
        self,
        keys: Iterable[str],
        make: Callable[[str], pulumi.Output[str]],
        noun: str,
        *,
        any_key: bool = False,
        together: Callable[[], object] | None = None,
    ) -> None:
        self._keys = dict.fromkeys(keys)
        self._make = cache(make)
        self._noun = noun
        self._any_key = any_key
        self._together = together

    def __getitem__(self, key: str) -> pulumi.Output[str]:
        if key not in self._keys and not self._any_key:
            hint = choices(key, self._keys, "there are").replace("\n", " ")
            raise KeyError(f"{quote(key)} is not {self._noun}; {hint}")
        return self._make(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __await__(self) -> Generator[Any, None, object]:
        # Pulumi takes any mapping but a dict for a list of its keys. An awaitable is an Input
        # wherever it is given, and stays lazy.
        yield from ()
        return self._together() if self._together else dict(self)
