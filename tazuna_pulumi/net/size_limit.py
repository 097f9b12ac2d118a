"""Reading from the outside up to a size."""

import io
from collections.abc import Callable

from .failure import Cause, Failure

_CHUNK_BYTES = 64 * 1024


class TooLarge(Failure):
    def __init__(self, what: str, limit: int) -> None:
        message = f"{what} is larger than the limit of {limit >> 20} MiB"
        hint = "check that the address or the command is the right one, and the size of the item"
        super().__init__(Cause.UNREADABLE, message, hint)


def read_within(read: Callable[[int], bytes], limit: int, what: str) -> bytes:
    """Read a stream to its end, and raise a Failure about `what` once it passes `limit` bytes."""
    joined = io.BytesIO()
    while chunk := read(_CHUNK_BYTES):
        joined.write(chunk)
        if joined.tell() > limit:
            # The failure's traceback would keep these bytes for the rest of the run.
            joined.close()
            raise TooLarge(what, limit)
    return joined.getvalue()
