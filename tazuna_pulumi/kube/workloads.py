"""Lists and restarts the workloads of an API server."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ..core.annotations import RESTART_ANNOTATION, RESTART_MANAGER
from ..core.desired import Target
from ..core.problems import NOWHERE, Report, listing, quote
from ..core.workloads import KINDS, User, Workload, read_workload, users_by_secret
from ..net.http import HttpRequest, Reply
from ..net.threads import parallel_map
from .client import WORKERS
from .paging import read_list
from .transport import Transport, forbids, is_status, unexpected


class WorkloadsApi:
    """Lists each kind at most once in a namespace. Methods raise ProblemError."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._lock = threading.Lock()
        self._lists: dict[tuple[str, str], list[Workload] | None] = {}
        """By namespace and kind. None is for a list that this user may not read."""

    def near(self, secrets: Iterable[str]) -> list[Workload]:
        """Return the workloads in the namespaces of these Secrets."""
        namespaces = sorted({secret.partition("/")[0] for secret in secrets})
        places = [(namespace, kind) for namespace in namespaces for kind in KINDS]
        with self._lock:
            new = [place for place in places if place not in self._lists]
            self._lists |= zip(new, parallel_map(self._list, new, WORKERS), strict=True)
        return [workload for place in places for workload in self._lists[place] or ()]

    def users_of(self, targets: Iterable[Target], report: Report) -> dict[str, list[User]]:
        """Find the users of each Secret, and warn of the kinds that this user may not list."""
        restarts = {target.id: target.restart for target in targets}
        users = users_by_secret(self.near(restarts), restarts)
        if message := self.not_examined():
            report.warning(NOWHERE, message)
        return users

    @property
    def forbidden(self) -> list[tuple[str, str]]:
        """The namespace and the kind of each list that was refused so far."""
        return [place for place, found in self._lists.items() if found is None]

    def not_examined(self) -> str:
        """Say in one line which lists were refused. It is empty if none was."""
        if not self.forbidden:
            return ""
        kinds = ", ".join(dict.fromkeys(KINDS[kind].plural for _, kind in self.forbidden))
        namespaces = listing(dict.fromkeys(namespace for namespace, _ in self.forbidden))
        return (
            f"the {kinds} in {namespaces} were not examined: this user may not list them "
            "(docs/reference/security.md has the Roles)"
        )

    def may_restart(self, workload: Workload) -> bool:
        return not forbids(self._patch(workload, "dryRun=All", {}), "cannot patch resource")

    def restart(self, workload: Workload, reason: str) -> None:
        """Write `reason` into the pod template. The same reason again restarts nothing."""
        template = {"metadata": {"annotations": {RESTART_ANNOTATION: reason}}}
        query = f"fieldManager={RESTART_MANAGER}"
        reply = self._patch(workload, query, {"spec": {"template": template}})
        is_patched = reply.status == 200 and reply.json("metadata", "name") == workload.name
        if not (is_patched or is_status(reply, 404)):
            hint = "a policy may forbid it: `kubectl rollout restart` shows the server's reason"
            raise unexpected(f"restart {workload.id} in {quote(workload.namespace)}", reply, hint)

    def _patch(self, workload: Workload, query: str, body: object) -> Reply:
        url = f"{self._url(workload.namespace, workload.kind)}/{workload.name}?{query}"
        headers = {"Accept": "application/json", "Content-Type": "application/merge-patch+json"}
        return self._transport.send(HttpRequest("PATCH", url, headers, json.dumps(body).encode()))

    def _list(self, place: tuple[str, str]) -> list[Workload] | None:
        namespace, kind = place
        what = f"the {KINDS[kind].plural} in {quote(namespace)}"
        return read_list(self._transport, self._url(*place), what, partial(_read_page, kind))

    def _url(self, namespace: str, kind: str) -> str:
        version = KINDS[kind].api_version
        root = f"{self._transport.address}/{'apis' if '/' in version else 'api'}/{version}"
        return f"{root}/namespaces/{namespace}/{KINDS[kind].plural}"


def _read_page(kind: str, page: Any) -> list[Workload] | None:
    with suppress(AttributeError, LookupError, TypeError):
        if page["kind"] == f"{KINDS[kind].title}List" and isinstance(page["metadata"], dict):
            workloads = (read_workload(kind, body) for body in page["items"] or ())
            return [workload for workload in workloads if workload]
    return None
