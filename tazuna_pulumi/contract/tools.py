"""Helps a provider to read each item once, in parallel and within the time limit."""

from collections.abc import Callable, Hashable, Iterable
from importlib import import_module
from typing import Any, TypeVar

from ..files.text.reading import File, decode_text
from ..net.failure import Cause, CircuitBreaker, Failure
from ..net.limits import within
from ..net.process import run_tool
from ..net.threads import WORKERS, parallel_map
from ._answers import Answer, Request

__all__ = [
    "WORKERS",
    "CircuitBreaker",
    "File",
    "answer_each",
    "decode_text",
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
    """Read each distinct item once, in parallel. A Failure becomes that item's result."""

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
    """Do what most `fetch` methods do: name each request's item, `read_each`, and answer."""
    items = {request: item(request) for request in requests}
    results = read_each(read, items.values(), workers=workers)
    answers: dict[Request, Answer] = {}
    for request, name in items.items():
        result = results[name]
        answers[request] = result if isinstance(result, Failure) else answer(result, request)
    return answers


def import_sdk(module: str, extra: str, *, package: str = "tazuna-pulumi") -> Any:
    """Import a module that comes with an extra of `package`, or raise a Failure that names it."""
    try:
        return import_module(module)
    except ImportError:
        message = f'the package {module} is not installed; it comes with the extra "{extra}"'
        hint = f'install {package}[{extra}], for example: pip install ".[{extra}]" in its folder'
        raise Failure(Cause.UNAVAILABLE, message, hint) from None
