"""What a component gives to its program, and exports for other stacks.

Part of the stored format: the names and shapes of the stack outputs, and the formula of a revision.
"""

import hmac
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import pulumi

from ..core.desired import Target
from ..core.problems import NOWHERE, choices, error, quote
from ..core.values import UNKNOWN
from .mode import Mode

if TYPE_CHECKING:
    from ..resolve.resolved import Resolved
    from .manifest import Manifest
    from .steps.declare import Children

SECRETS = "secrets"
VALUES = "values"


class Outputs:
    """All wait until the run is accepted, and those about a Secret until that is written."""

    def __init__(self, component_name: str, children: "Children", mode: Mode) -> None:
        self._children = children
        self._mode = mode
        self.manifests = {manifest.name: manifest for manifest in children.manifests}
        self.values = {name: _values(manifest) for name, manifest in self.manifests.items()}
        noun = f"a Secret of the component {quote(component_name)}"
        self.names = LazyOutputs(children.secrets, self._name, noun)
        self.revisions = LazyOutputs(children.secrets, self._revision, noun)

    def export(self, manifests: Sequence[str] | None, prefix: str) -> None:
        """Export the summaries, and the values of these manifests unless they are None."""
        for name in manifests or ():
            if name not in self.manifests:
                hint = choices(name, self.manifests, "manifests")
                raise error(NOWHERE, f"cannot export {quote(name)}: no such manifest", hint)
        self._export_once(prefix + SECRETS, self.summaries())
        if manifests is not None:
            self._export_once(prefix + VALUES, self.values_of(manifests))

    def summaries(self) -> dict[str, Any]:
        return {
            target.id: self._summary(target, manifest)
            for manifest in self._children.manifests
            for target in manifest.definition.targets
        }

    def values_of(self, manifests: Iterable[str]) -> pulumi.Output[Any]:
        return pulumi.Output.secret({name: _texts(self.manifests[name]) for name in manifests})

    def _export_once(self, name: str, value: pulumi.Input[Any]) -> None:
        # Pulumi would let a second export replace the first without a word.
        taken = self._mode.exports()
        if name in taken:
            message = f"the stack output {quote(name)} is exported twice"
            raise error(NOWHERE, message, 'give each component its own "prefix"')
        taken[name] = None
        pulumi.export(name, value)

    def _summary(self, target: Target, manifest: "Manifest") -> dict[str, Any]:
        keys: pulumi.Input[list[str]] = list(manifest.early.values)
        if not manifest.early.known:
            keys = manifest.when_known(lambda result: list(result.values))
        return {
            "namespace": target.namespace.reveal(),
            "name": target.name.reveal(),
            "type": target.type,
            "keys": keys,
            "manifest": manifest.name,
            "revision": self.revisions[target.id],
        }

    def _name(self, secret: str) -> pulumi.Output[str]:
        pending = self._children.secrets[secret]
        return pending.resource.urn.apply(lambda _: pending.target.name.reveal())

    def _revision(self, secret: str) -> pulumi.Output[str]:
        pending, anchor = self._children.secrets[secret], self._children.anchor

        def with_key(anchor_key: str) -> pulumi.Output[str]:
            key = self._mode.revision_key(anchor_key)
            return pending.manifest.when_known(
                lambda result: revision(key, secret, result.data_of(secret))
            )

        # Waiting for the URN keeps a failed update from publishing a revision it never wrote.
        revised: pulumi.Output[str] = pending.resource.urn.apply(
            lambda _: anchor.key.apply(with_key)
        )
        return pulumi.Output.unsecret(revised)


def revision(key: str, secret: str, data: Mapping[str, object]) -> str:
    """Digest a Secret's data with a key. A change of this formula would restart workloads."""
    lines = [secret, *(f"{name}={value}" for name, value in sorted(data.items()))]
    return hmac.new(key.encode(), "\n".join(lines).encode(), "sha256").hexdigest()[:32]


def _texts(manifest: "Manifest") -> pulumi.Output[Any]:
    return manifest.when_known(lambda result: result.texts())


def _values(manifest: "Manifest") -> "LazyOutputs":
    name, early = quote(manifest.definition.name), manifest.early

    def one(key: str) -> pulumi.Output[str]:
        def pick(result: "Resolved") -> str:
            value = result.values.get(key, UNKNOWN)
            if value is UNKNOWN or (text := value.text()) is None:
                raise pulumi.RunError(f"the manifest {name} has no text value for {quote(key)}")
            return text

        return pulumi.Output.secret(manifest.when_known(pick))

    return LazyOutputs(
        early.texts() if early.known else early.values,
        one,
        f"a key with a UTF-8 value in the manifest {name}",
        any_key=not early.complete,
        together=lambda: pulumi.Output.secret(_texts(manifest)),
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
