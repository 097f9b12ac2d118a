"""Turns an ExternalSecret's data and template into the keys of a GenesisSecret."""

import re
from collections import Counter
from collections.abc import Collection

from ...core.problems import error, quote
from ...files.text.yaml_writer import OneLine
from ...gocompat.patterns import replace_all, sanitized
from ..drafts import YamlMapping, without_defaults
from .catalogue import GENERATED, Catalogue, Scope
from .generators import recipes_of
from .models import DataEntry, DataFrom, Find, GeneratorRef, Regexp, RemoteRef, SourceRef, Spec
from .resources import NO_COUNTERPART, RENDER, refuse_fields, require_rendered, require_usual
from .store import Store
from .stores import OnePasswordSdk
from .templates import convert, templates_of

# The SDK does not count an item's notes among its fields.
_ALL_BUT_NOTES = "^(?!notesPlain$)"
# What `whole` cannot have as its short form.
_FLAGS = ("true", "false")


class KeyMapping:
    """The keys of one ExternalSecret in one scope. Raises ProblemError."""

    def __init__(self, spec: Spec, secret: str, scope: Scope, catalogue: Catalogue) -> None:
        self._spec = spec
        self._scope = scope
        self._catalogue = catalogue
        self.stores: list[Store] = []
        self.generated: dict[str, YamlMapping] = {}
        """The recipe of each generated value, by its name."""
        template = spec.target.template
        self.original_templates = templates_of(template, scope, catalogue) if template else {}
        """The templates as the ExternalSecret has them."""
        self._emits = True
        """Whether fetched keys reach the Secret by themselves."""
        if template and (template.data or template.template_from):
            self._emits = template.merge_policy == "Merge"

        data = {each.secret_key: each for each in spec.data}
        generated = {k: r for each in spec.data_from for k, r in self._recipes(each).items()}
        self._split_templates({*data, *generated})
        self._entries = [self._extract(each) for each in spec.data_from if not generator_of(each)]
        self._last_entry: dict[tuple[str, str], YamlMapping] = {}
        for data_entry in data.values():
            self._add_data(data_entry)
        for key in (key for key in generated if key not in data):
            self._add_generated(f"{scope}.{secret.replace('.', '_')}.{key}", key, generated[key])

    def fields(self) -> YamlMapping:
        entries = [without_defaults(each) for each in self._entries]
        parts = {"secrets": entries, "static": self._static, "templates": self._templates}
        return without_defaults({"provider": self._default_provider() if entries else "", **parts})

    def _default_provider(self) -> str:
        return self.stores[0].name if self.stores else GENERATED

    def _split_templates(self, data: Collection[str]) -> None:
        """Convert the templates, and use `static` or `mapTo` where that says the same."""
        converted = {key: convert(text, data) for key, text in self.original_templates.items()}
        uses = Counter(name for each in converted.values() for name in each.uses)
        self._uses, self._uses_any = uses, None in uses
        self._copies: dict[str, str] = {}
        """For a fetched key, a template that only copies it and can be replaced by `mapTo`."""
        self._static: dict[str, str] = {}
        self._templates: dict[str, str] = {}
        self._mapped: dict[str, str] = {}
        for key, (text, _, copies) in converted.items():
            # Unlike a template, those two put a key where the other templates see it.
            unseen = not (uses[None] or uses[key])
            replaceable = copies in data and (key == copies or (unseen and key not in data))
            if replaceable:
                self._copies[copies] = key
            if unseen and "{{" not in text:
                self._static[key] = text
            elif replaceable and uses[copies] == 1 and not (uses[None] or self._emits):
                self._mapped[copies] = key
            else:
                self._templates[key] = text

    def _store(self, source: SourceRef | None) -> Store:
        if source and source.generator_ref:
            raise error(
                source.at, 'the operator reads a "generatorRef" only by itself in "dataFrom"'
            )
        reference = self._spec.secret_store_ref
        if source and source.store_ref and source.store_ref.name:
            reference = source.store_ref
        if not reference:
            raise error(self._spec.at, 'it has no "secretStoreRef", like a patch', RENDER)
        self.stores.append(self._catalogue.store(self._scope, reference))
        return self.stores[-1]

    def _extract(self, source: DataFrom) -> YamlMapping:
        store = self._store(source.source_ref)
        if not (reference := source.find or source.extract):
            raise error(source.at, 'this has no "extract"')
        decode = _decoding(reference)
        if isinstance(reference, Find):
            uri, only, name = store.place_of_find(reference)
            match: str = reference.name.regexp if reference.name else ""
        else:
            uri, only, name = store.place_of_extract(reference)
            match = self._match(store, only)
        rules = _rules(source)
        sanitize = not (source.rewrite or store.has_valid_keys)
        if sanitize:
            require_usual(reference.conversion_strategy, "conversionStrategy", "Default")
        if name:
            key = _rewritten(name, source) if source.rewrite else sanitized(name)
            emit = _emit_flag(self._emits and key not in self._templates)
            item = {"mapTo": key, "decode": decode, "optional": True, "emit": emit}
            return {**self._entry(store, uri), "items": {only: OneLine(without_defaults(item))}}
        taken = {
            "match": match,
            "rename": [OneLine({"from": rule.source, "to": rule.target}) for rule in rules],
            "sanitize": sanitize or None,
            "decode": decode,
            "keepEmpty": True,
            "emit": _emit_flag(self._emits),
            "hide": list(self._templates) if self._emits else [],
        }
        layout = dict if rules else OneLine
        return {**self._entry(store, uri), "all": layout(without_defaults(taken))}

    def _match(self, store: Store, only: str) -> str:
        """Return the pattern for the fields that an extract takes, or "" for all of them."""
        if only:
            return f"^{re.escape(only)}$"
        notes_would_show = isinstance(store, OnePasswordSdk) and (self._emits or self._uses_any)
        return _ALL_BUT_NOTES if notes_would_show else ""

    def _add_data(self, data_entry: DataEntry) -> None:
        store, key = self._store(data_entry.source_ref), data_entry.secret_key
        decode = _decoding(data_entry.remote_ref)
        uri, field, _ = store.place_of_data(data_entry.remote_ref)
        emit = key in self._mapped or (self._emits and key not in self._templates)
        target = self._mapped.get(key, key)
        item = OneLine(
            without_defaults({"mapTo": target, "decode": decode, "emit": _emit_flag(emit)})
        )
        entry = self._last_entry.get((store.name, uri))
        if entry is None or (field in entry.get("items", ()) if field else "whole" in entry):
            entry = self._last_entry[store.name, uri] = self._entry(store, uri)
            self._entries.append(entry)
        if field:
            entry.setdefault("items", {})[field] = item
        else:
            entry["whole"] = target if len(item) == 1 and target.lower() not in _FLAGS else item

    def _recipes(self, source: DataFrom) -> dict[str, YamlMapping]:
        """Return the keys that the entry generates, if it is a generator."""
        if not (reference := generator_of(source)):
            return {}
        recipes = recipes_of(reference, self._scope, self._catalogue)
        return {_rewritten(key, source): recipe for key, recipe in recipes.items()}

    def _add_generated(self, name: str, key: str, recipe: YamlMapping) -> None:
        """Give the value a key of the Secret, as only there can `adopt` find the live one."""
        is_used = self._uses[key] or self._uses_any
        if self._emits and key not in self.original_templates:
            target = key
        elif target := self._copies.get(key, ""):
            self._templates.pop(target, None)
        elif is_used:
            message = f"only templates use the generated {quote(key)}, so it cannot be adopted"
            raise error(
                self._spec.at, message, "store the live password in a source, and read that"
            )
        else:
            return
        self.generated[name] = recipe
        items = [OneLine(mapTo=target)]
        if target != key and key not in self._mapped:
            items.append(OneLine(mapTo=key, emit=False))
        provider = GENERATED if self.stores else ""
        self._entries += [{"provider": provider, "items": {name: item}} for item in items]

    def _entry(self, store: Store, uri: str) -> YamlMapping:
        provider = "" if store.name == self.stores[0].name else store.name
        return {"provider": provider, "uri": uri, "preferLabel": store.by_label or None}


def generator_of(source: DataFrom) -> GeneratorRef | None:
    if source.find or source.extract or not source.source_ref:
        return None
    return source.source_ref.generator_ref


def _rules(source: DataFrom) -> list[Regexp]:
    for step in source.rewrite:
        refuse_fields(step, transform=NO_COUNTERPART, merge=NO_COUNTERPART)
    return [step.regexp for step in source.rewrite if step.regexp]


def _rewritten(key: str, source: DataFrom) -> str:
    for rule in _rules(source):
        key = replace_all(rule.source, rule.target, key)
    return key


def _emit_flag(emit: bool) -> bool | None:
    """Return None for true, which is the default and so stays out of the file."""
    return None if emit else False


def _decoding(reference: RemoteRef | Find) -> str:
    """Return the reference's `decode`, after refusing what no reference may have."""
    if isinstance(reference, Find):
        require_rendered(reference.path, *([reference.name.regexp] if reference.name else []))
    else:
        require_rendered(reference.key, reference.property, reference.version)
        require_usual(reference.metadata_policy, "metadataPolicy", "None")
    require_usual(reference.decoding_strategy, "decodingStrategy", "None", "Base64")
    return "base64" if reference.decoding_strategy == "Base64" else ""
