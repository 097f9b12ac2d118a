"""From an ExternalSecret's data and template to the keys of a GenesisSecret."""

import re
from collections import Counter
from collections.abc import Mapping

from ...core.problems import error
from ...core.tree import Text
from ...files.text.yaml_writer import OneLine
from ...gocompat.patterns import compile_pattern, located_timeout, replace_all, sanitized
from ..drafts import Fields, filled
from .catalogue import Catalogue
from .models import DataFrom, Datum, RemoteRef, SourceRef, Spec
from .refusals import refuse_fields, require_rendered, require_usual
from .resources import RENDER
from .stores import OnePasswordSdk, Store
from .templates import convert, templates_of

# The SDK does not count an item's notes among its fields.
_BUT_NOTES = "^(?!notesPlain$)"
# What `whole` cannot have as its short form.
_FLAGS = ("true", "false")


class Keys:
    """Those of one ExternalSecret in one namespace. Raises ProblemError."""

    def __init__(self, spec: Spec, namespace: str, catalogue: Catalogue) -> None:
        self._spec = spec
        self._namespace = namespace
        self._catalogue = catalogue
        self.stores: list[Store] = []
        template = spec.target.template
        self.written = templates_of(template, namespace, catalogue) if template else {}
        """The templates as the ExternalSecret has them."""
        shapes = template and (template.data or template.template_from)
        self._emits = not (template and shapes) or template.merge_policy == "Merge"
        """Whether fetched keys reach the Secret by themselves."""

        data = {each.secret_key: each for each in spec.data}
        self._split_templates(data)
        self._entries = [self._extract(each) for each in spec.data_from]
        self._open: dict[tuple[str, str], Fields] = {}
        for datum in data.values():
            self._add(datum)

    def fields(self) -> Fields:
        provider = self.stores[0].name
        entries = [
            filled({**each, "provider": "" if each["provider"] == provider else each["provider"]})
            for each in self._entries
        ]
        parts = {"secrets": entries, "static": self._static, "templates": self._templates}
        return {"provider": provider, **filled(parts)}

    def _split_templates(self, data: Mapping[Text, Datum]) -> None:
        """A template is spared where `static` or `mapTo` says the same."""
        converted = {key: convert(text, data) for key, text in self.written.items()}
        uses = Counter(name for each in converted.values() for name in each.uses)
        self._uses_any = None in uses
        self._static: dict[str, str] = {}
        self._templates: dict[str, str] = {}
        self._mapped: dict[str, str] = {}
        for key, (text, _, copies) in converted.items():
            # Unlike a template, those two put a key where the other templates see it.
            unseen = not (uses[None] or uses[key])
            lone = copies in data and uses[copies] == 1 and not (uses[None] or self._emits)
            if unseen and "{{" not in text:
                self._static[key] = text
            elif lone and (key == copies or (unseen and key not in data)):
                self._mapped[copies] = key
            else:
                self._templates[key] = text

    def _store(self, source: SourceRef | None) -> Store:
        if source and source.generator_ref:
            hint = "a provider of type generated can adopt a live password (docs/generated.md)"
            raise error(source.at, '"generatorRef" makes a value that no source holds', hint)
        own = source and source.store_ref and source.store_ref.name and source.store_ref
        if not (reference := own or self._spec.secret_store_ref):
            raise error(self._spec.at, 'it has no "secretStoreRef", like a patch', RENDER)
        self.stores.append(self._catalogue.store(self._namespace, reference))
        return self.stores[-1]

    def _extract(self, source: DataFrom) -> Fields:
        store = self._store(source.source_ref)
        refuse_fields(source, find="takes whichever items the store has, and a file must name each")
        if not (reference := source.extract):
            raise error(source.at, 'this has no "extract"')
        decode = _decoding(reference)
        uri, only, name = store.extract(reference)
        renames = []
        for step in source.rewrite:
            refuse_fields(
                step, transform="has no counterpart here", merge="has no counterpart here"
            )
            if rule := step.regexp:
                renames.append(OneLine({"from": rule.source, "to": rule.target}))
        if not (source.rewrite or store.has_valid_keys):
            require_usual(reference.conversion_strategy, "conversionStrategy", "Default")
        if name:
            key = _key_for(name, source)
            emit = self._emits and key not in self._templates
            item = {"mapTo": key, "decode": decode, "optional": True, "emit": emit and None}
            return {**_entry(store, uri), "items": {only: OneLine(filled(item))}}
        taken = {
            "match": f"^{re.escape(only)}$" if only else _BUT_NOTES * self._has_notes(store),
            "rename": renames,
            "sanitize": not (source.rewrite or store.has_valid_keys) or None,
            "decode": decode,
            "keepEmpty": True,
            "emit": self._emits and None,
            "hide": list(self._templates) * self._emits,
        }
        return {**_entry(store, uri), "all": (dict if renames else OneLine)(filled(taken))}

    def _has_notes(self, store: Store) -> bool:
        return isinstance(store, OnePasswordSdk) and (self._emits or self._uses_any)

    def _add(self, datum: Datum) -> None:
        store, key = self._store(datum.source_ref), datum.secret_key
        decode = _decoding(datum.remote_ref)
        uri, field, _ = store.datum(datum.remote_ref)
        emit = key in self._mapped or (self._emits and key not in self._templates)
        target = self._mapped.get(key, key)
        item = OneLine(filled({"mapTo": target, "decode": decode, "emit": emit and None}))
        entry = self._open.get((store.name, uri))
        if entry is None or (field in entry.get("items", ()) if field else "whole" in entry):
            entry = self._open[store.name, uri] = _entry(store, uri)
            self._entries.append(entry)
        if field:
            entry.setdefault("items", {})[field] = item
        else:
            entry["whole"] = target if len(item) == 1 and target.lower() not in _FLAGS else item


def _entry(store: Store, uri: str) -> Fields:
    return {"provider": store.name, "uri": uri, "preferLabel": store.by_label or None}


def _key_for(name: str, source: DataFrom) -> str:
    """Return the key that an extract gives the field of that name."""
    for rule in (step.regexp for step in source.rewrite if step.regexp):
        with located_timeout(rule.at):
            name = replace_all(compile_pattern(rule.source), rule.target, name)
    return name if source.rewrite else sanitized(name)


def _decoding(reference: RemoteRef) -> str:
    """Also refuses what no reference may have."""
    require_rendered(reference.key, reference.property, reference.version)
    require_usual(reference.metadata_policy, "metadataPolicy", "None")
    require_usual(reference.decoding_strategy, "decodingStrategy", "None", "Base64")
    return "base64" if reference.decoding_strategy == "Base64" else ""
