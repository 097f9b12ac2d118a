"""The mappings of Outputs that the component offers."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any

import pulumi

from ..core.problems import choices, quote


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
        self._outputs: dict[str, pulumi.Output[str] | None] = dict.fromkeys(keys)
        self._make = make
        self._noun = noun
        self._any_key = any_key
        self._together = together

    def __getitem__(self, key: str) -> pulumi.Output[str]:
        if key not in self._outputs:
            if self._any_key:
                return self._make(key)
            hint = choices(key, self._outputs, "there are").replace("\n", " ")
            raise KeyError(f"{quote(key)} is not {self._noun}; {hint}")
        output = self._outputs[key]
        if output is None:
            output = self._outputs[key] = self._make(key)
        return output

    def __contains__(self, key: object) -> bool:
        return key in self._outputs

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)

    def __await__(self) -> Generator[Any, None, object]:
        # Pulumi takes any mapping but a dict for a list of its keys. An awaitable is an Input
        # wherever it is given, and stays lazy.
        yield from ()
        return self._together() if self._together else dict(self)
