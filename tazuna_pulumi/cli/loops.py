"""Secrets that the files both read and write, as far as that shows without a component."""

from ..model import Plan
from ..problems import Report, quote


def refuse_own_outputs(plan: Plan, report: Report) -> None:
    """The outputs are taken to go to the ambient cluster. The component compares real UIDs."""
    outputs = {f"kubernetes://{t.id}": t.id for each in plan.definitions for t in each.targets}
    for entry in (entry for each in plan.definitions for entry in each.entries):
        if entry.uri not in outputs or not entry.provider or entry.provider.type != "kubernetes":
            continue
        block = dict(entry.provider.config)
        if not (block["context"] or block["kubeconfig"]):
            secret = quote(outputs[entry.uri])
            hint = (
                "take the values from where that Secret gets them;\n"
                'if another cluster or another stack has it, set "context" on the provider'
            )
            message = f"this reads the Secret {secret}, which the same component writes"
            report.error(entry.uri_at, message, hint)
