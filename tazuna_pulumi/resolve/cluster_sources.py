"""Checks the entries that read a Secret from whichever cluster kubectl points at."""

from collections.abc import Container, Iterator

from ..core.plan import Entry, Plan
from ..core.problems import Report, error, quote
from ..kube.kubeconfig import Connection, find_connection


def refuse_other_cluster(plan: Plan, destination: Connection) -> None:
    """Raise if kubectl's cluster is a source, and the Secrets go to another one."""
    if not (destination.server and (entry := next(_ambient_entries(plan), None))):
        return
    ambient = find_connection(None, None, None)
    if ambient.server not in (None, destination.server):
        raise error(
            entry.uri_at,
            f"this reads from {ambient.describe()} ({ambient.server}), which is kubectl's current "
            f"one, but the Secrets go to {destination.describe()} ({destination.server})",
            'set "context" on the provider to the one that it is to read from',
        )


def own_outputs(plan: Plan, outputs: Container[str]) -> Iterator[tuple[Entry, str]]:
    """Yield the entries that read one of `outputs`, by name. The component compares real UIDs."""
    for entry in _ambient_entries(plan):
        if (secret := entry.uri.removeprefix("kubernetes://").partition("#")[0]) in outputs:
            yield entry, secret


def refuse_own_outputs(plan: Plan, report: Report) -> None:
    outputs = {target.id for each in plan.definitions for target in each.targets}
    for entry, secret in own_outputs(plan, outputs):
        hint = (
            "take the values from where that Secret gets them;\n"
            'if another cluster or another stack has it, set "context" on the provider'
        )
        message = f"this reads the Secret {quote(secret)}, which the same component writes"
        report.error(entry.uri_at, message, hint)


def _ambient_entries(plan: Plan) -> Iterator[Entry]:
    for entry in (entry for each in plan.definitions for entry in each.entries):
        if entry.provider and entry.provider.type == "kubernetes":
            block = dict(entry.provider.config)
            if not (block["context"] or block["kubeconfig"]):
                yield entry
