"""Looks up the stores and ConfigMaps that ExternalSecrets refer to."""

from collections.abc import Iterable, Sequence
from itertools import count

from ...problems import Location, error, listing, quote
from ...providers.external_secrets import DIALECT
from ...text.tree import Map, Text, field
from ..tazuna.declarations import DEFAULT_PROVIDER
from ..tazuna.writing import Fields, provider_entry
from .models import StoreRef
from .refusals import require_rendered
from .resources import RENDER, Resource
from .stores import KINDS, Incomplete, Store


class Catalogue:
    """Its look-ups raise ProblemError. What has no namespace serves those that lack their own."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        self._resources: dict[tuple[str, str, str], list[Resource]] = {}
        for each in resources:
            namespace = "" if each.kind == "ClusterSecretStore" else each.namespace
            self._resources.setdefault((each.kind, namespace, each.name), []).append(each)
        self._stores: dict[tuple[int, str], Store] = {}
        self._providers: dict[str, object] = {DEFAULT_PROVIDER: None}

    def _find(self, kind: str, namespace: str, name: str, at: Location) -> Sequence[Resource]:
        for scope in (namespace, ""):
            if found := self._resources.get((kind, scope, name)):
                for fault in (fault for each in found for fault in each.faults):
                    raise error(fault.at, f"in the {kind} {quote(name)}: {fault.message}", RENDER)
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
        if (key := (id(found), reference.name)) not in self._stores:
            self._stores[key] = self._named(_read_store(found, reference.at))
        return self._stores[key]

    def provider(self, store: Store) -> Fields:
        return provider_entry(store.name, store.type, {**store.block(), "dialect": DIALECT})

    def _named(self, store: Store) -> Store:
        """Stores of one name share a provider if they can, and else get a number."""
        own = store.name
        for number in count(2):
            # The advice tells apart what a block does not, such as the roles of two accounts.
            reading = self.provider(store), list(store.advice())
            if self._providers.setdefault(store.name, reading) == reading:
                break
            store.name = f"{own}-{number}"
        return store


def _read_store(definitions: Sequence[Resource], at: Location) -> Store:
    """A store may stand in the input several times, and in part, as long as they all agree."""
    subject = f"the {definitions[0].kind} {quote(definitions[0].name)}"
    readings: list[tuple[dict[str, Text], str, Location]] = []
    for each in definitions:
        provider = field(each.node, "spec", "provider")
        for kind, block in provider.items() if isinstance(provider, Map) else ():
            if kind not in KINDS:
                hint = f"those that can: {listing(KINDS)}"
                raise error(at, f"{subject} reads {quote(kind)}, which cannot be converted", hint)
            readings.append((KINDS[kind].settings_in(block), kind, each.node.at))
    if not readings:
        raise error(at, f"{subject} at {definitions[0].node.at} has no provider", RENDER)
    settings, chosen, place = max(readings, key=lambda each: len(each[0]))
    for others, other_kind, elsewhere in readings:
        if other_kind != chosen or not others.items() <= settings.items():
            hint = f"give the files of one cluster, or {RENDER}"
            raise error(at, f"{subject} differs between {place} and {elsewhere}", hint)
    require_rendered(*settings.values())
    try:
        return KINDS[chosen](definitions[0].name, settings)
    except Incomplete as missing:
        raise error(at, f"{subject} at {place} has no usable {quote(str(missing))}") from None
