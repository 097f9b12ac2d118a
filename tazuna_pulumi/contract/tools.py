"""Ways to reach a source that keep to the time limit."""

from collections.abc import Callable, Hashable, Iterable
from importlib import import_module
from typing import Any, TypeVar

from ..files.text.reading import File
from ..net.failure import Cause, CircuitBreaker, Failure
from ..net.process import run_tool
from ..net.threads import WORKERS, parallel_map
from ..net.within import within
from ._answers import Answer, Request

__all__ = [
    "CircuitBreaker",
    "File",
    "answer_each",
    "import_sdk",
    "parallel_map",
    "read_each",
    "run_tool",
    "within",
]

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


def read_each(
    read: Callable[[K], T], items: Iterable[K], *, workers: int = WORKERS
) -> dict[K, T | Failure]:
    """Reads each distinct item once, side by side. A Failure becomes that item's result."""

    def attempt(item: K) -> T | Failure:
        try:
            return read(item)
        except Failure as failure:
            return failure

    distinct = list(dict.fromkeys(items))
    return dict(zip(distinct, parallel_map(attempt, distinct, workers), strict=True))


def answer_each(
    requests: Iterable[Request],
    item: Callable[[Request], K],
    read: Callable[[K], T],
    answer: Callable[[T, Request], Answer],
    *,
    workers: int = WORKERS,
) -> dict[Request, Answer]:
    """All that most `fetch` methods do: name each request's item, `read_each`, and answer."""
    items = {request: item(request) for request in requests}
    found = read_each(read, items.values(), workers=workers)
    return {
        request: got if isinstance(got := found[each], Failure) else answer(got, request)
        for request, each in items.items()
    }


def import_sdk(module: str, extra: str, *, package: str = "tazuna-pulumi") -> Any:
    """A module that comes with an extra of `package`. Raises a Failure that names the extra."""
    try:
        return import_module(module)
    except ImportError:
        message = f'the package {module} is not installed; it comes with the extra "{extra}"'
        hint = f'install {package}[{extra}], for example: pip install ".[{extra}]" in its folder'
        raise Failure(Cause.UNAVAILABLE, message, hint) from None
