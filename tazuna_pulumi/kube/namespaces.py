"""Lists the namespaces of an API server."""

from typing import Any

from ..core.desired import Object
from ..core.problems import NOWHERE, error
from ..core.selectors import Labels
from .bodies import is_page
from .client import METADATA_LIST
from .paging import read_list
from .transport import Transport


def list_namespaces(transport: Transport) -> dict[str, Labels]:
    """Return the labels of each namespace that is not being deleted. Raises ProblemError."""

    def read_page(page: Any) -> list[Object] | None:
        if not is_page(page, "name", kind="Namespace"):
            return None
        return [each["metadata"] for each in page["items"] or ()]

    url = f"{transport.address}/api/v1/namespaces"
    found = read_list(transport, url, "the namespaces", read_page, accept=METADATA_LIST)
    if found is None:
        message = 'this user is forbidden to list namespaces, which "namespaceSelector" needs'
        raise error(
            NOWHERE, message, "bind the ClusterRole namespaces-list (docs/reference/security.md)"
        )
    # Kubernetes does not let "default" be deleted.
    if not found:
        hint = "check that the context's server is an API server, and any proxy on the way"
        raise error(NOWHERE, "the list of namespaces is empty, which no cluster's is", hint)
    active = (each for each in found if "deletionTimestamp" not in each)
    return {each["name"]: each.get("labels") or {} for each in active}
