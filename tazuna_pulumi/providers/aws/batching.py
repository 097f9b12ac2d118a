"""Reads in batches where the role may, and singly where it may not."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from ...contract import Failure
from ...contract.tools import parallel_map, read_each
from .client import WORKERS, Denied

K = TypeVar("K")
T = TypeVar("T")


def chunks(names: Sequence[K], size: int) -> list[Sequence[K]]:
    """Split the names into batches."""
    if len(names) == 1:
        # A batch of one would save nothing, and needs a permission of its own.
        return []
    return [names[start : start + size] for start in range(0, len(names), size)]


def read_all(
    names: Iterable[K],
    batches: Sequence[Sequence[K]],
    batch: Callable[[Sequence[K]], Mapping[K, T | Failure]],
    single: Callable[[K], T],
) -> dict[K, T | Failure]:
    """Read the batches, then singly each name that they leave out."""
    found: dict[K, T | Failure] = {}

    def read_batch(chunk: Sequence[K]) -> None:
        with suppress(Denied):
            found.update(batch(chunk))

    parallel_map(read_batch, batches, WORKERS)
    return found | read_each(single, (name for name in names if name not in found), workers=WORKERS)
