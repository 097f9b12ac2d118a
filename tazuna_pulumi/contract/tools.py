"""Ways to reach a source that keep to the time limit."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from ..calls.failure import Cause, Failure
from ..calls.process import run_tool
from ..calls.threads import WORKERS, parallel_map, within
from ..problems import ProblemError
from ..text.files import File
from ._answers import Answer, Request, attempt

__all__ = ["File", "answer_each", "import_sdk", "parallel_map", "run_tool", "within"]

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


def answer_each(
    requests: Iterable[Request],
    item: Callable[[Request], K],
    read: Callable[[K], T],
    answer: Callable[[T, Request], Answer],
    *,
    workers: int = WORKERS,
) -> dict[Request, Answer]:
    """Reads the requests' items side by side, each once, and answers from what was read.

    A Failure or ProblemError from `read` answers the requests for that item.
    """
    items = {request: item(request) for request in requests}
    distinct = list(dict.fromkeys(items.values()))
    read_all = parallel_map(partial(attempt, read), distinct, workers)
    found: dict[K, T | Failure | ProblemError] = dict(zip(distinct, read_all, strict=True))
    return {
        request: got
        if isinstance(got := found[each], Failure | ProblemError)
        else attempt(answer, got, request)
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
