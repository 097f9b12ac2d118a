"""A tazuna.yaml that exists, and its text with more providers and manifests."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.problems import ProblemError, Report, error, quote
from ..core.tree import Map, Node, field, plain
from ..files.tazuna.rendering import render_yaml
from ..files.text.new_files import Change
from ..files.text.reading import MAX_BYTES, File, read_bytes
from ..files.text.yaml_insertion import Entries, as_template, with_entries, with_list
from ..files.text.yaml_writer import dump_yaml
from .drafts import YamlMapping

_PIPE_SECONDS = 1.0
_ENCODING_BY_MARK = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


class RootFile:
    """A file that is known to load in each of `environments`, which is [""] if it has none."""

    def __init__(self, path: Path, environments: Sequence[str]) -> None:
        self._path = path
        self._environments = environments
        self._bytes = read_bytes(File.root(path), MAX_BYTES, _PIPE_SECONDS)
        self._mark = next(mark for mark in _ENCODING_BY_MARK if self._bytes.startswith(mark))
        self._encoding = _ENCODING_BY_MARK[self._mark]
        self._text = self._bytes.removeprefix(self._mark).decode(self._encoding)

    def declares(self, provider: YamlMapping, environments: Sequence[str]) -> bool:
        """Return whether each of the environments has just this provider."""
        (wanted,) = self._as_read("providers", [provider])
        specs = (self._spec(self._text, name) for name in environments)
        return all(wanted in _entries(spec, "providers") for spec in specs)

    def with_more(
        self,
        providers: Sequence[YamlMapping],
        manifests: Sequence[YamlMapping],
        only: Sequence[str],
    ) -> Change:
        """Add the entries. The manifests are there `only` in those environments, if it has any."""
        text = self._text
        if providers:
            text = self._extended(text, "providers", Entries(providers), self._environments)
        entries = Entries(manifests)
        if any(only):
            tests = [f"eq .Environment {quote(name)}" for name in only]
            test = "or " + " ".join(f"({each})" for each in tests) if tests[1:] else tests[0]
            entries = Entries(manifests, "{{- if " + test + " }}", "{{- end }}")
        text = self._extended(text, "manifests", entries, only)
        return Change(self._path, self._bytes, self._mark + text.encode(self._encoding))

    def _extended(self, text: str, name: str, entries: Entries, only: Sequence[str]) -> str:
        """Return the first proposal that adds the entries and, in every environment, no more."""
        added = self._as_read(name, entries.nodes)
        before = {each: self._spec(text, each) for each in self._environments}
        for proposal in _proposals(text, before[only[0]], name, entries):
            with suppress(ProblemError):
                if all(
                    _adds(old, self._spec(proposal, each), name, added if each in only else [])
                    for each, old in before.items()
                ):
                    return proposal
        hint = (
            f'nothing was written; write "{name}:" once, with its entries on the lines below it,\n'
            "and end the lines with LF or CRLF"
        )
        raise error(before[only[0]].at, f"cannot add to {quote(name)} as it is written", hint)

    def _as_read(self, name: str, entries: Sequence[object]) -> list[object]:
        return _entries(self._spec(as_template(dump_yaml({"spec": {name: entries}})), ""), name)

    def _spec(self, text: str, environment: str) -> Map:
        name = File.root(self._path).name
        root = render_yaml(text.replace("\r\n", "\n"), name, environment, None, Report())
        spec = field(root, "spec")
        return spec if isinstance(spec, Map) else Map.of(root.at)


def _proposals(text: str, spec: Map, name: str, entries: Entries) -> Iterator[str]:
    places = {key.lower(): key.at for key in spec}
    if name in places:
        yield from with_entries(text, places[name], entries)
    elif "manifests" in places:
        yield from with_list(text, places["manifests"], name, entries)


def _entries(spec: Node, name: str) -> list[Any]:
    return found if isinstance(found := plain(field(spec, name)), list) else []


def _adds(old: Map, new: Map, name: str, added: list[object]) -> bool:
    """Return whether the two specs differ just in that the list `name` has gained `added`."""
    old_rest, new_rest = (
        {key: plain(node) for key, node in spec.items() if key.lower() != name}
        for spec in (old, new)
    )
    had = _entries(old, name)
    return old_rest == new_rest and _entries(new, name) in (had + added, added + had)
