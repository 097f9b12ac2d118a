"""Reads a list from an API server page by page, within limits."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlencode

from ..core.problems import NOWHERE, error
from ..net.http import HttpRequest
from ..net.limits import TooLarge
from .transport import Transport, is_status, unexpected

T = TypeVar("T")

# A page of the last size stays within the limit of a reply, however large its objects are.
_PAGE_SIZES = (500, 50, 5)
_MAX_LIST_BYTES = 256 * 1024 * 1024
# Each page counts as at least this large, so that a list of empty pages ends too.
_MIN_PAGE_BYTES = 64 * 1024
_LIST_RESTARTS = 2


def read_list(
    transport: Transport,
    url: str,
    what: str,
    read_page: Callable[[Any], list[T] | None],
    *,
    accept: str = "application/json",
    selector: str = "",
) -> list[T] | None:
    """Return what `read_page` keeps of each page, or None if this user may not list `what`.

    `read_page` gives None for a page that is not valid. Raises ProblemError.
    """
    found: list[T] = []
    query: dict[str, Any] = {"labelSelector": selector} if selector else {}
    page_sizes, total_bytes, restarts = list(_PAGE_SIZES), 0, 0
    while total_bytes <= _MAX_LIST_BYTES:
        query["limit"] = page_sizes[0]
        request = HttpRequest("GET", f"{url}?{urlencode(query)}", {"Accept": accept})
        try:
            reply = transport.send(request)
        except TooLarge:
            del page_sizes[0]
            if not page_sizes:
                raise
            continue
        total_bytes += max(len(reply.body), _MIN_PAGE_BYTES)
        if reply.status == 403:
            return None
        if reply.status == 410 and "continue" in query:
            if restarts == _LIST_RESTARTS:
                message = f"cannot list {what}: the list keeps expiring (HTTP status 410)"
                raise error(NOWHERE, message, "run again when the cluster is less busy")
            del query["continue"]
            found, total_bytes, restarts = [], 0, restarts + 1
            continue
        if is_status(reply, 400) and selector:
            hint = "write it as for kubectl, such as app=shop,tier!=test"
            raise error(NOWHERE, "the API server refuses the label selector", hint)
        page = reply.json()
        if reply.status != 200 or (kept := read_page(page)) is None:
            raise unexpected(f"list {what}", reply)
        found += kept
        if not page["metadata"].get("continue"):
            return found
        query["continue"] = page["metadata"]["continue"]
    raise error(NOWHERE, f"the list of {what} passes the limit of {_MAX_LIST_BYTES >> 20} MiB")
