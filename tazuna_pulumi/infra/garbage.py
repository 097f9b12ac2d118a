"""Spares a program the searches of Python's cycle collector that find nothing of use.

Pulumi's SDK keeps hundreds of objects alive for each resource. With many Secrets, going through
them again and again would take a third of the program's time.
"""

import atexit
import gc
import io
from contextlib import suppress
from types import CoroutineType

# Allocations between two searches, in place of about a thousand.
_COLLECT_EVERY = 100_000
# The finalizers of these only warn, or close what the end of the process closes anyway.
_NEED_NO_FINALIZER = ("asyncio", "_asyncio", "grpc")
_STANDARD_STREAMS = ("<stdin>", "<stdout>", "<stderr>")


def collect_rarely() -> None:
    """Search less often, and not at the exit unless an object may still have work to do."""
    if 0 < gc.get_threshold()[0] < _COLLECT_EVERY:
        gc.set_threshold(_COLLECT_EVERY)
    atexit.unregister(_skip_the_last_searches)
    atexit.register(_skip_the_last_searches)


def _skip_the_last_searches() -> None:
    # Those are what flushes a file that the program has left open, or deletes a temporary one.
    objects = gc.get_objects()
    # An odd object may raise at any question, and is then left to Python.
    with suppress(Exception):
        kinds = set(filter(_has_finalizer, set(map(type, objects))))
        if not any(_is_unfinished(each) for each in objects if type(each) in kinds):
            gc.freeze()


def _has_finalizer(kind: type) -> bool:
    if kind is CoroutineType or not hasattr(kind, "__del__"):
        return False
    return kind.__module__.partition(".")[0] not in _NEED_NO_FINALIZER


def _is_unfinished(instance: object) -> bool:
    if isinstance(instance, io.IOBase):
        return not (instance.closed or getattr(instance, "name", None) in _STANDARD_STREAMS)
    return True
