"""Looks up the stores, ConfigMaps and Namespaces that ExternalSecrets refer to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.problems import NOWHERE, Location, Problem, ProblemError, error, listing, quote
from ...core.tree import Map, Text, field
from ...files.tazuna.declarations import DEFAULT_PROVIDER
from ...providers.external_secrets import DIALECT
from ..drafts import YamlMapping, provider_entry
from .conditions import allows, conditions_of
from .models import Condition, StoreRef
from .resources import RENDER, Resource, require_rendered
from .stores import KINDS, MissingSetting, Store

_Key = tuple[str, str, str]
"""A kind, a namespace and a name."""
_WITHOUT_NAMESPACE = ("ClusterSecretStore", "Namespace")


class _KnownStore(NamedTuple):
    store: Store
    conditions: list[list[Condition]]
    """The conditions of each of the store's definitions that has any."""


class Catalogue:
    """The input's resources by name. A look-up that fails raises ProblemError.

    A resource without a namespace serves each namespace that has none of its name.
    """

    def __init__(self, resources: Iterable[Resource]) -> None:
        self._resources: dict[_Key, list[Resource]] = {}
        self._errors: dict[_Key, Problem] = {}
        for each in resources:
            key = each.kind, "" if each.kind in _WITHOUT_NAMESPACE else each.namespace, each.name
            self._resources.setdefault(key, []).append(each)
            if each.errors:
                self._errors.setdefault(key, each.errors[0])
        self._stores: dict[int, _KnownStore | Problem] = {}
        self._provider_names: dict[str, str] = {}
        """The name of each provider, by everything that tells one store from another."""
        self._taken = {DEFAULT_PROVIDER}
        self._numbers: Counter[str] = Counter()

    def _find(self, kind: str, namespace: str, name: str, at: Location) -> Sequence[Resource]:
        for scope in (namespace, ""):
            if problem := self._errors.get((kind, scope, name)):
                raise error(problem.at, f"in the {kind} {quote(name)}: {problem.message}", RENDER)
            if found := self._resources.get((kind, scope, name)):
                return found
        where = "" if kind == "ClusterSecretStore" else f" in the namespace {quote(namespace)}"
        raise error(at, f"there is no {kind} {quote(name)}{where}", "add it to the input")

    def template(self, namespace: str, name: Text, key: Text) -> Text:
        maps = self._find("ConfigMap", namespace, name, name.at)
        found = [
            data.get(key) for each in maps if isinstance(data := field(each.node, "data"), Map)
        ]
        texts = {each for each in found if isinstance(each, Text)}
        if len(texts) != 1:
            problem = "is there several times, with different texts for" if texts else "has no key"
            raise error(key.at, f"the ConfigMap {quote(name)} {problem} {quote(key)}", RENDER)
        return texts.pop()

    def store(self, namespace: str, reference: StoreRef) -> Store:
        require_rendered(reference.name)
        found = self._find(reference.kind or "SecretStore", namespace, reference.name, reference.at)
        if id(found) not in self._stores:
            try:
                every = list(filter(None, map(conditions_of, found)))
                self._stores[id(found)] = _KnownStore(self._named(_read_store(found)), every)
            except ProblemError as raised:
                self._stores[id(found)] = raised.problems[0]
        if isinstance(read := self._stores[id(found)], Problem):
            raise ProblemError(read._replace(at=reference.at) if read.at == NOWHERE else read)
        for conditions in read.conditions:
            self._require_access(conditions, namespace, reference)
        return read.store

    def _require_access(
        self, conditions: list[Condition], namespace: str, reference: StoreRef
    ) -> None:
        """Refuse a namespace that the operator denies the store to: files have no conditions."""
        subject = f'the "conditions" of the ClusterSecretStore {quote(reference.name)}'
        definitions = self._resources.get(("Namespace", "", namespace), ())
        answers = {allows(conditions, namespace, _labels(each)) for each in definitions}
        answers = answers or {allows(conditions, namespace, None)}
        if False in answers:
            raise error(reference.at, f"{subject} exclude the namespace {quote(namespace)}")
        if None in answers:
            message = f"{subject} may exclude the namespace {quote(namespace)}, by its labels"
            raise error(reference.at, message, "add that Namespace to the input")

    def provider(self, store: Store) -> YamlMapping:
        return provider_entry(store.name, store.type, {**store.block(), "dialect": DIALECT})

    def _named(self, store: Store) -> Store:
        """Name the store's provider. Stores of one name share it, or else get a number."""
        own = store.name
        # The advice tells apart what a block does not, such as the roles of two accounts.
        reading = repr((self.provider(store), list(store.advice()), store.cautions()))
        if reading not in self._provider_names:
            while store.name in self._taken:
                self._numbers[own] += 1
                store.name = f"{own}-{self._numbers[own] + 1}"
            self._taken.add(store.name)
        store.name = self._provider_names.setdefault(reading, store.name)
        return store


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
    for each in definitions:
        provider = field(each.node, "spec", "provider")
        for kind, block in provider.items() if isinstance(provider, Map) else ():
            if kind not in KINDS:
                hint = f"those that can: {listing(KINDS)}"
                raise error(
                    NOWHERE, f"{subject} reads {quote(kind)}, which cannot be converted", hint
                )
            readings.append((KINDS[kind].settings_in(block), kind, each.node.at))
    if not readings:
        raise error(NOWHERE, f"{subject} at {definitions[0].node.at} has no provider", RENDER)
    settings, chosen, place = max(readings, key=lambda each: len(each[0]))
    for others, other_kind, elsewhere in readings:
        if other_kind != chosen or not others.items() <= settings.items():
            hint = f"give the files of one cluster, or {RENDER}"
            raise error(NOWHERE, f"{subject} differs between {place} and {elsewhere}", hint)
    require_rendered(*settings.values())
    try:
        return KINDS[chosen](definitions[0].name, settings)
    except MissingSetting as missing:
        raise error(NOWHERE, f"{subject} at {place} has no usable {quote(str(missing))}") from None
