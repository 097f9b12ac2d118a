"""Secrets that the files both read and write, as far as that shows without a component."""

from collections.abc import Container, Iterator

from ..model import Entry, Plan
from ..problems import Report, quote


def own_outputs(plan: Plan, outputs: Container[str]) -> Iterator[tuple[Entry, str]]:
    """The outputs are taken to go to the ambient cluster. The component compares real UIDs."""
    for entry in (entry for each in plan.definitions for entry in each.entries):
        secret = entry.uri.removeprefix("kubernetes://")
        if secret in outputs and entry.provider and entry.provider.type == "kubernetes":
            block = dict(entry.provider.config)
            if not (block["context"] or block["kubeconfig"]):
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
