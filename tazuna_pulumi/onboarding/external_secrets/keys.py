"""Turns an ExternalSecret's data and template into the keys of a GenesisSecret."""

import re
from collections import Counter
from collections.abc import Mapping

from ...core.problems import error
from ...core.tree import Text
from ...files.text.yaml_writer import OneLine
from ...gocompat.patterns import replace_all, sanitized
from ..drafts import YamlMapping, without_defaults
from .catalogue import Catalogue
from .models import DataEntry, DataFrom, Find, RemoteRef, SourceRef, Spec
from .resources import NO_COUNTERPART, RENDER, refuse_fields, require_rendered, require_usual
from .store import Store
from .stores import OnePasswordSdk
from .templates import convert, templates_of

# The SDK does not count an item's notes among its fields.
_ALL_BUT_NOTES = "^(?!notesPlain$)"
# What `whole` cannot have as its short form.
_FLAGS = ("true", "false")


class KeyMapping:
    """The keys of one ExternalSecret in one namespace. Raises ProblemError."""

    def __init__(self, spec: Spec, namespace: str, catalogue: Catalogue) -> None:
        self._spec = spec
        self._namespace = namespace
        self._catalogue = catalogue
        self.stores: list[Store] = []
        self.cautions: list[str] = []
        """What will differ, each as the rest of a sentence about the ExternalSecret."""
        template = spec.target.template
        self.original_templates = templates_of(template, namespace, catalogue) if template else {}
        """The templates as the ExternalSecret has them."""
        self._emits = True
        """Whether fetched keys reach the Secret by themselves."""
        if template and (template.data or template.template_from):
            self._emits = template.merge_policy == "Merge"

        data = {each.secret_key: each for each in spec.data}
        self._split_templates(data)
        self._entries = [self._extract(each) for each in spec.data_from]
        self._last_entry: dict[tuple[str, str], YamlMapping] = {}
        for data_entry in data.values():
            self._add_data(data_entry)

    def fields(self) -> YamlMapping:
        entries = [without_defaults(each) for each in self._entries]
        parts = {"secrets": entries, "static": self._static, "templates": self._templates}
        return {"provider": self.stores[0].name, **without_defaults(parts)}

    def _split_templates(self, data: Mapping[Text, DataEntry]) -> None:
        """Convert the templates, and use `static` or `mapTo` where that says the same."""
        converted = {key: convert(text, data) for key, text in self.original_templates.items()}
        uses = Counter(name for each in converted.values() for name in each.uses)
        self._uses_any = None in uses
        self._static: dict[str, str] = {}
        self._templates: dict[str, str] = {}
        self._mapped: dict[str, str] = {}
        for key, (text, _, copies) in converted.items():
            # Unlike a template, those two put a key where the other templates see it.
            unseen = not (uses[None] or uses[key])
            only_copies = copies in data and uses[copies] == 1 and not (uses[None] or self._emits)
            if unseen and "{{" not in text:
                self._static[key] = text
            elif only_copies and (key == copies or (unseen and key not in data)):
                self._mapped[copies] = key
            else:
                self._templates[key] = text

    def _store(self, source: SourceRef | None) -> Store:
        if source and source.generator_ref:
            hint = "a provider of type generated can adopt a live password (docs/generated.md)"
            raise error(source.at, '"generatorRef" makes a value that no source holds', hint)
        reference = self._spec.secret_store_ref
        if source and source.store_ref and source.store_ref.name:
            reference = source.store_ref
        if not reference:
            raise error(self._spec.at, 'it has no "secretStoreRef", like a patch', RENDER)
        self.stores.append(self._catalogue.store(self._namespace, reference))
        return self.stores[-1]

    def _extract(self, source: DataFrom) -> YamlMapping:
        store = self._store(source.source_ref)
        if not (reference := source.find or source.extract):
            raise error(source.at, 'this has no "extract"')
        decode = _decoding(reference)
        if isinstance(reference, Find):
            (uri, only, name), caution = store.place_of_find(reference)
            self.cautions += filter(None, [caution])
            match: str = reference.name.regexp if reference.name else ""
        else:
            uri, only, name = store.place_of_extract(reference)
            match = self._match(store, only)
        for step in source.rewrite:
            refuse_fields(step, transform=NO_COUNTERPART, merge=NO_COUNTERPART)
        rules = [step.regexp for step in source.rewrite if step.regexp]
        sanitize = not (source.rewrite or store.has_valid_keys)
        if sanitize:
            require_usual(reference.conversion_strategy, "conversionStrategy", "Default")
        if name:
            key = name if source.rewrite else sanitized(name)
            for rule in rules:
                key = replace_all(rule.source, rule.target, key)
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

    def _entry(self, store: Store, uri: str) -> YamlMapping:
        provider = "" if store.name == self.stores[0].name else store.name
        return {"provider": provider, "uri": uri, "preferLabel": store.by_label or None}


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
