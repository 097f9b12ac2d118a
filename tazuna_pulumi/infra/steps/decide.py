"""The step that puts the facts to the safety rules: first in the anchor, then in the program.

A refusal by the anchor is one by the engine, which then stores nothing and deletes nothing, even
under --continue-on-error. But the anchor does not refuse in a preview, and the engine skips its
check under --target. There, the program's own answer is the only one.
"""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple, cast

import pulumi

from ...core.values import UNKNOWN
from ...safety import rules
from ...safety.facts import Decision, Facts, Live, Remembered
from .. import sdk
from ..anchor import Intent, Receipt, RouteSettings
from .declare import Children
from .observe import Observation, observe
from .run import ComponentRun


class Verdict(NamedTuple):
    decision: Decision
    observation: Observation
    """All that the decision rests on, with what the anchor knows."""


async def decide(run: ComponentRun, children: Children, observation: Observation) -> Verdict:
    """Return what the run may do, or raise a RunError with every reason to refuse it."""
    receipt = await _ask_the_anchor(children, observation)
    if run.mode.mocked:
        return Verdict(Decision(overwrites=run.arguments.overwrites), observation)
    receipt = receipt or await _without_the_anchor(run, children, observation)
    # A preview has not read the state yet, which is slow. If what the anchor remembers does not
    # settle the matter, observe again with it.
    if run.mode.preview and not rules.is_routine(receipt.added_to(observation.facts)):
        cluster, obstacle = observation.cluster, observation.facts.live.get("obstacle")
        observation = await observe(run, children, cluster, with_state=True, obstacle=obstacle)
    facts = receipt.added_to(observation.facts)
    return Verdict(ask_the_rules(facts, log_to=run.component), observation._replace(facts=facts))


def ask_the_rules(facts: Facts, *, log_to: pulumi.Resource | None = None) -> Decision:
    """Raise the refusals as a RunError. Every decision that the program acts on comes from here."""
    decision = rules.decide(facts)
    if log_to is not None:
        for warning in decision.warnings:
            pulumi.log.warn(warning, log_to)
        for notice in decision.notices:
            pulumi.log.info(notice, log_to)
    if decision.refusals:
        raise pulumi.RunError("\n".join(decision.refusals))
    return decision


async def _ask_the_anchor(children: Children, observation: Observation) -> Receipt | None:
    """Have the engine run the anchor's check. None means that the engine has skipped it."""
    facts = observation.facts
    route = cast(RouteSettings, observation.cluster.route) if facts.desired["server"] else None
    with tempfile.TemporaryDirectory(prefix="tazuna-pulumi-") as folder:
        receipt = Path(folder, "receipt.json")
        children.intent.open(json.dumps(Intent(facts=facts, route=route, receipt=str(receipt))))
        await sdk.urn_of(children.anchor)
        return Receipt(*json.loads(receipt.read_text())) if receipt.exists() else None


async def _without_the_anchor(
    run: ComponentRun, children: Children, observation: Observation
) -> Receipt:
    """Make do with the anchor's outputs, as under --target, and in a refresh or a destroy."""
    owner = await sdk.settle(children.anchor.owner)
    cluster = await sdk.settle(children.anchor.cluster)
    remembered = Remembered(
        owner=None if owner is UNKNOWN else owner,
        acceptedCluster=None if cluster is UNKNOWN else cluster,
    )
    live = Live(anchorSkipped=True)
    # An inline program does not get the CLI's variables, which the plugins do.
    if run.mode.inline and observation.facts.desired["server"]:
        live["pluginServerUnverified"] = observation.cluster.route.depends_on_environment
    return Receipt(remembered, live)
