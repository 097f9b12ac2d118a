"""The `conditions` of a ClusterSecretStore: which namespaces the operator lets use it."""

from collections.abc import Iterator, Mapping
from functools import partial

from ...core.problems import Report
from ...core.tree import Text
from ...files.text.models import validate
from ...gocompat.patterns import compile_pattern, located_timeout, search
from .models import Condition, Selector
from .resources import Resource, list_at

NAME_LABEL = "kubernetes.io/metadata.name"


def conditions_of(store: Resource) -> list[Condition]:
    """Read the conditions of a store. Raises ProblemError."""
    report = Report()
    nodes = list_at(store.node, "spec", "conditions") if store.kind == "ClusterSecretStore" else ()
    found = [validate(Condition, node, report) for node in nodes]
    report.raise_errors()
    return [condition for condition in found if condition]


def allows(
    conditions: list[Condition], namespace: str, labels: Mapping[str, str] | None
) -> bool | None:
    """Tell whether the namespace may use the store. None means that its unknown labels decide."""
    answers = {answer for each in conditions for answer in _answers(each, namespace, labels)}
    if True in answers or not conditions:
        return True
    return None if None in answers else False


def requirements_of(selector: Selector) -> list[tuple[str, str, tuple[Text, ...]]]:
    """Return the key, the operator and the values of each part of a label selector."""
    equal = [(key, "In", (text,)) for key, text in selector.match_labels.items()]
    return [*equal, *((e.key, e.operator, e.values) for e in selector.match_expressions)]


def _answers(
    condition: Condition, namespace: str, labels: Mapping[str, str] | None
) -> Iterator[bool | None]:
    yield namespace in condition.namespaces
    for pattern in condition.namespace_regexes:
        with located_timeout(pattern.at):
            yield bool(search(compile_pattern(pattern), namespace))
    if condition.namespace_selector:
        meets = partial(_meets, namespace, labels)
        parts = {meets(*each) for each in requirements_of(condition.namespace_selector)}
        if False not in parts:
            yield None if None in parts else True


def _meets(
    namespace: str,
    labels: Mapping[str, str] | None,
    key: str,
    operator: str,
    values: tuple[Text, ...],
) -> bool | None:
    if key != NAME_LABEL and labels is None:
        return None
    value = namespace if key == NAME_LABEL else (labels or {}).get(key)
    results = {
        "In": value in values,
        "NotIn": value not in values,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }
    return results.get(operator, False)
