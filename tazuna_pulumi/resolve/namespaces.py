"""Turns each output that has a `namespaceSelector` into one Secret for each of its namespaces."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from ..core.desired import Target
from ..core.plan import Definition, Plan
from ..core.problems import Report, quote
from ..core.selectors import Labels
from ..core.tree import Text

NamespacesOf = Callable[[Target], Iterable[str]]
"""Names the namespaces of a target that has a selector."""


def matching(namespaces: Mapping[str, Labels], target: Target) -> list[str]:
    selector = target.selector
    return [name for name, labels in namespaces.items() if selector and selector.matches(labels)]


def warn_of_empty_selectors(plan: Plan, namespaces: Mapping[str, Labels], report: Report) -> None:
    for target in (target for each in plan.definitions for target in each.targets):
        if target.selector and not matching(namespaces, target):
            message = f"no namespace matches the selector of {quote(target.name)} yet"
            report.warning(target.at, message, "compare `kubectl get namespaces --show-labels`")


def expand(plan: Plan, namespaces_of: NamespacesOf) -> Plan:
    """Return the plan with a target for each namespace in the place of each selector."""
    definitions = []
    # What a manifest that depends on a selector's Secrets has to wait for.
    stands_for: dict[str, tuple[str, ...]] = {}
    for written in plan.definitions:
        awaited = (each for secret in written.after for each in stands_for.get(secret, [secret]))
        after, targets = tuple(dict.fromkeys(awaited)), tuple(_targets(written, namespaces_of))
        for output in (target for target in written.targets if target.selector):
            stands_for[output.id] = tuple(target.id for target in targets) or after
        definitions.append(written._replace(targets=targets, after=after))
    return plan._replace(definitions=tuple(definitions))


def _targets(definition: Definition, namespaces_of: NamespacesOf) -> Iterator[Target]:
    """Outputs that differ only in where they go may overlap, and then give one Secret."""
    listed = [target for target in definition.targets if not target.selector]
    yield from listed
    by_id = {target.id: target for target in listed}
    for output in (target for target in definition.targets if target.selector):
        for namespace in sorted(namespaces_of(output)):
            target = output._replace(namespace=Text.of(namespace, output.at), selector=None)
            first = by_id.setdefault(target.id, target)
            if first is target or first._replace(at=target.at) != target:
                yield target
