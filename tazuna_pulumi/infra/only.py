"""Narrows a run to the manifests in `only`. The others keep what the stack's state has."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core.desired import Object
from ..core.plan import Definition, Plan
from ..core.problems import NOWHERE, Report, listing, quote
from ..core.values import Value
from ..resolve.resolved import Resolved
from .outputs import SECRETS, VALUES, revision
from .state import LastUpdate

_WAY_OUT = 'add it to "only", or run without "only"'


def narrow_plan(plan: Plan, only: Sequence[str], report: Report) -> Plan:
    """Return the plan with nothing to fetch or render for the other manifests."""
    plan.named(only, '"only"', report)
    message = f'"only" is on: this run fetches {listing(only)}, and no other manifest changes'
    report.warning(NOWHERE, message, "remove it afterwards, or the others are never updated")
    definitions = (
        each
        if each.name in only
        else each._replace(
            entries=(), static={}, templates={}, docker_login=None, tls=None, complete=False
        )
        for each in plan.definitions
    )
    return plan._replace(definitions=tuple(definitions))


def keep_the_rest(
    results: Sequence[Resolved], only: Sequence[str], last: LastUpdate | None, report: Report
) -> list[Resolved]:
    """Complete the results of a narrowed plan with the other manifests as they were deployed."""
    if last is None:
        hint = "deploy everything once; also, older CLIs hide it under PULUMI_SKIP_CHECKPOINTS"
        report.error(NOWHERE, '"only" needs this component in the stack\'s state', hint)
        return []
    rest = _OtherManifests(last, report)
    for name in sorted(set(rest.values).difference(each.definition.name for each in results)):
        message = f'with "only", nothing is deleted, but the manifest {quote(name)} is gone'
        report.error(NOWHERE, message, 'restore it, or run without "only"')
    for each in results:
        if each.definition.name in only:
            _refuse_replacements(each.definition, last, report)
    return [
        each if each.definition.name in only else rest.as_deployed(each.definition)
        for each in results
    ]


def _refuse_replacements(definition: Definition, last: LastUpdate, report: Report) -> None:
    for target in definition.targets:
        if (
            not target.merge
            and last.deployed.get(target.id, {}).get("type", target.type) != target.type
        ):
            message = (
                f'with "only", nothing is deleted, but a new type would replace {quote(target.id)}'
            )
            report.error(target.at, message, 'restore its type, or run without "only"')


class _OtherManifests:
    def __init__(self, last: LastUpdate, report: Report) -> None:
        self._last = last
        self._report = report
        exports = list(_own_exports(last))
        self._summaries: Mapping[str, Any] = exports[0][0] if exports else {}
        self.values: dict[str, Mapping[str, str]] = {}
        """What the stack last exported, by manifest."""
        for _, values in exports:
            self.values |= values

    def as_deployed(self, definition: Definition) -> Resolved:
        name, bodies = quote(definition.name), self._last.deployed
        exported = self.values.get(definition.name)
        if not definition.targets:
            if exported is None:
                message = f'"only" cannot keep {name}: it has no Secret and no exported values'
                self._report.error(definition.at, message, _WAY_OUT)
            texts = sorted((exported or {}).items())
            return Resolved(definition, {key: Value(text.encode()) for key, text in texts}, True)
        if absent := [target for target in definition.targets if target.id not in bodies]:
            secrets = listing(target.id for target in absent)
            message = f'"only" cannot keep {name}: the state has no Secret {secrets}'
            self._report.error(absent[0].at, message, _WAY_OUT)
            return Resolved(definition, {}, False)

        targets = tuple(target.as_deployed(bodies[target.id]) for target in definition.targets)
        first, *rest = sorted(target.id for target in targets)
        others = {s: _values(bodies[s]) for s in rest if _data(bodies[s]) != _data(bodies[first])}
        result = Resolved(
            definition._replace(targets=targets), _values(bodies[first]), True, others=others
        )
        listed = (secret for secret in (first, *rest) if secret in self._summaries)
        if exported not in (None, result.texts()) or not all(
            _has_revision(self._last, secret, self._summaries[secret]) for secret in listed
        ):
            message = f'"only" cannot keep {name}: its data in the state is not what was exported'
            hint = f"a refresh, or an update that was partial or failed, does that\n{_WAY_OUT}"
            self._report.error(definition.at, message, hint)
        return result


def _own_exports(last: LastUpdate) -> Iterator[tuple[Mapping[str, Any], Mapping[str, Any]]]:
    """Find the pairs of stack outputs that this component exported, under any prefix."""
    found = {
        name.removesuffix(SECRETS): output
        for name, output in last.stack_outputs.items()
        if name.endswith(SECRETS) and _are_summaries(output, last)
    }
    # Components for two clusters may use the same names. A revision is one component's alone.
    for prefix, summaries in found.items():
        if len(found) == 1 or any(
            _has_revision(last, secret, each)
            for secret, each in summaries.items()
            if secret in last.deployed
        ):
            yield summaries, last.stack_outputs.get(prefix + VALUES) or {}


def _has_revision(last: LastUpdate, secret: str, summary: Mapping[str, Any]) -> bool:
    return bool(summary["revision"] == revision(last.key, secret, _data(last.deployed[secret])))


def _are_summaries(output: object, last: LastUpdate) -> bool:
    return (
        isinstance(output, dict)
        and not output.keys().isdisjoint(last.deployed)
        and all(isinstance(each, dict) and "revision" in each for each in output.values())
    )


def _data(body: Object) -> Mapping[str, str]:
    return body.get("data") or {}


def _values(body: Object) -> dict[str, Value]:
    return {key: Value(base64.b64decode(text)) for key, text in sorted(_data(body).items())}
