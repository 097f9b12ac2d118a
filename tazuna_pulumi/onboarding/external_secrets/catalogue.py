"""Looks up the stores, generators, ConfigMaps and Namespaces that ExternalSecrets refer to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...core.problems import NOWHERE, Location, Problem, ProblemError, Report, error, listing, quote
from ...core.tree import Map, Text, field, plain
from ...files.tazuna.declarations import DEFAULT_PROVIDER
from ...files.text.models import validate
from ...gocompat.patterns import matches
from .models import Condition, GeneratorRef, Requirement, Selector, StoreRef
from .resources import ONE_CLUSTER, RENDER, Resource, list_at, require_rendered
from .store import Store
from .stores import KINDS

NAME_LABEL = "kubernetes.io/metadata.name"
GENERATED = "generated"
"""The name of the provider that has the generators' values."""
_WITHOUT_NAMESPACE = ("ClusterSecretStore", "ClusterGenerator", "Namespace")
_FROM_STATUS = "import it from `kubectl get`, whose status lists the namespaces that it selects"

Scope = str | Selector
"""Where an ExternalSecret is: in one namespace, or in each that a selector may come to select."""


class _KnownStore(NamedTuple):
    store: Store
    conditions: list[list[Condition]]
    """The conditions of each of the store's definitions that has any."""


class Catalogue:
    """The input's resources by name. A look-up that fails raises ProblemError.

    A resource without a namespace serves each namespace that has none of its name.
    """

    def __init__(self, resources: Iterable[Resource]) -> None:
        self._resources: dict[tuple[str, str, str], list[Resource]] = {}
        for each in resources:
            key = each.kind, "" if each.kind in _WITHOUT_NAMESPACE else each.namespace, each.name
            self._resources.setdefault(key, []).append(each)
        self._namespaces = {
            name: found for (kind, _, name), found in self._resources.items() if kind == "Namespace"
        }
        self._stores: dict[int, _KnownStore | Problem] = {}
        self._provider_names: dict[str, str] = {}
        """The name of each provider, by everything that tells one store from another."""
        self._taken = {DEFAULT_PROVIDER, GENERATED}
        self._numbers: Counter[str] = Counter()

    def _find(self, kind: str, scope: Scope, name: str, at: Location) -> Sequence[Resource]:
        if kind in _WITHOUT_NAMESPACE:
            scope = ""
        elif isinstance(scope, Selector):
            message = f"each namespace that it selects has its own {kind} {quote(name)}"
            raise error(at, message, _FROM_STATUS)
        for namespace in (scope, ""):
            if found := self._resources.get((kind, namespace, name)):
                for problem in (problem for each in found for problem in each.errors):
                    message = f"in the {kind} {quote(name)}: {problem.message}"
                    raise error(problem.at, message, RENDER)
                return found
        where = f" in the namespace {quote(scope)}" if scope else ""
        raise error(at, f"there is no {kind} {quote(name)}{where}", "add it to the input")

    def generator(self, scope: Scope, reference: GeneratorRef) -> Resource:
        first, *others = self._find(reference.kind, scope, reference.name, reference.at)
        for other in others:
            if plain(field(other.node, "spec")) != plain(field(first.node, "spec")):
                places = f"{first.node.at} and {other.node.at}"
                message = f"the {first.kind} {quote(first.name)} differs between {places}"
                raise error(reference.at, message, ONE_CLUSTER)
        return first

    def selected_by(self, selector: Selector) -> Iterator[str]:
        """Yield the Namespaces of the input that the selector selects."""
        requirements = selector.requirements()
        for name, definitions in self._namespaces.items():
            if all(_meets(r, name, _labels(each)) for r in requirements for each in definitions):
                yield name

    def template(self, scope: Scope, name: Text, key: Text) -> Text:
        maps = self._find("ConfigMap", scope, name, name.at)
        found = [
            data.get(key) for each in maps if isinstance(data := field(each.node, "data"), Map)
        ]
        texts = {each for each in found if isinstance(each, Text)}
        if len(texts) != 1:
            problem = "is there several times, with different texts for" if texts else "has no key"
            raise error(key.at, f"the ConfigMap {quote(name)} {problem} {quote(key)}", RENDER)
        return texts.pop()

    def store(self, scope: Scope, reference: StoreRef) -> Store:
        require_rendered(reference.name)
        found = self._find(reference.kind or "SecretStore", scope, reference.name, reference.at)
        if id(found) not in self._stores:
            try:
                every = list(filter(None, map(_conditions, found)))
                self._stores[id(found)] = _KnownStore(self._named(_read_store(found)), every)
            except ProblemError as raised:
                self._stores[id(found)] = raised.problems[0]
        if isinstance(read := self._stores[id(found)], Problem):
            raise ProblemError(read._replace(at=reference.at) if read.at == NOWHERE else read)
        for conditions in read.conditions:
            if isinstance(scope, Selector):
                _require_access_for_all(conditions, scope, reference)
            else:
                self._require_access(conditions, scope, reference)
        return read.store

    def _require_access(
        self, conditions: list[Condition], namespace: str, reference: StoreRef
    ) -> None:
        """Refuse a namespace that the operator denies the store to: files have no conditions."""
        subject = f'the "conditions" of the ClusterSecretStore {quote(reference.name)}'
        definitions = self._namespaces.get(namespace, ())
        for labels in map(_labels, definitions) if definitions else [None]:
            answers = set(_answers(conditions, namespace, labels))
            if True in answers:
                continue
            if None in answers:
                message = f"{subject} may exclude the namespace {quote(namespace)}, by its labels"
                raise error(reference.at, message, "add that Namespace to the input")
            raise error(reference.at, f"{subject} exclude the namespace {quote(namespace)}")

    def _named(self, store: Store) -> Store:
        """Name the store's provider. Stores of one name share it, or else get a number."""
        own = name = store.name
        # The advice tells apart what a block does not, such as the roles of two accounts.
        reading = repr((store.provider, store.advice, store.cautions))
        if reading not in self._provider_names:
            while name in self._taken:
                self._numbers[own] += 1
                name = f"{own}-{self._numbers[own] + 1}"
            self._taken.add(name)
        return type(store)(self._provider_names.setdefault(reading, name), store.settings)


def _require_access_for_all(
    conditions: list[Condition], selector: Selector, reference: StoreRef
) -> None:
    """Refuse a selector unless it repeats all that one of the store's own selectors asks for."""

    def demands(of: Selector) -> set[object]:
        return {(each.key, each.operator, frozenset(each.values)) for each in of.requirements()}

    allowed = (each.namespace_selector for each in conditions if each.namespace_selector)
    if not any(demands(each) <= demands(selector) for each in allowed):
        subject = f'the "conditions" of the ClusterSecretStore {quote(reference.name)}'
        raise error(
            reference.at, f"{subject} may exclude a namespace that it selects", _FROM_STATUS
        )


def _conditions(store: Resource) -> list[Condition]:
    report = Report()
    nodes = list_at(store.node, "spec", "conditions") if store.kind == "ClusterSecretStore" else ()
    found = [validate(Condition, node, report) for node in nodes]
    report.raise_errors()
    return [condition for condition in found if condition]


def _answers(
    conditions: list[Condition], namespace: str, labels: Mapping[str, str] | None
) -> Iterator[bool | None]:
    """Try each way to allow the namespace. None means that its unknown labels decide."""
    for condition in conditions:
        yield namespace in condition.namespaces
        yield from (matches(pattern, namespace) for pattern in condition.namespace_regexes)
        if selector := condition.namespace_selector:
            parts = {_meets(each, namespace, labels) for each in selector.requirements()}
            if False not in parts:
                yield None if None in parts else True


def _meets(required: Requirement, namespace: str, labels: Mapping[str, str] | None) -> bool | None:
    if required.key != NAME_LABEL and labels is None:
        return None
    value = namespace if required.key == NAME_LABEL else (labels or {}).get(required.key)
    results = {
        "In": value in required.values,
        "NotIn": value not in required.values,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }
    return results.get(required.operator, False)


def _labels(namespace: Resource) -> dict[str, str]:
    labels = field(namespace.node, "metadata", "labels")
    pairs = labels.items() if isinstance(labels, Map) else ()
    return {key: text for key, text in pairs if isinstance(text, Text)}


def _read_store(definitions: Sequence[Resource]) -> Store:
    """Read a store, which the input may define several times and in part, if all agree.

    A problem without a place belongs at each reference to the store.
    """
    subject = f"the {definitions[0].kind} {quote(definitions[0].name)}"
    readings: list[tuple[dict[str, Text], str, Location]] = []
    blocks = []
    for each in definitions:
        provider = field(each.node, "spec", "provider")
        for kind, block in provider.items() if isinstance(provider, Map) else ():
            if kind not in KINDS:
                hint = f"those that can: {listing(KINDS)}"
                raise error(
                    NOWHERE, f"{subject} reads {quote(kind)}, which cannot be converted", hint
                )
            readings.append((KINDS[kind].settings_in(block), kind, each.node.at))
            blocks.append(block)
    if not readings:
        raise error(NOWHERE, f"{subject} at {definitions[0].node.at} has no provider", RENDER)
    settings, chosen, place = max(readings, key=lambda each: len(each[0]))
    for others, other_kind, elsewhere in readings:
        if other_kind != chosen or not others.items() <= settings.items():
            raise error(NOWHERE, f"{subject} differs between {place} and {elsewhere}", ONE_CLUSTER)
    require_rendered(*settings.values())
    try:
        return KINDS[chosen](definitions[0].name, settings | KINDS[chosen].login_in(blocks))
    except KeyError as missing:
        message = f"{subject} at {place} has no usable {quote(missing.args[0])}"
        raise error(NOWHERE, message) from None
