"""Finds the fields of a 1Password item that a request names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...contract import (
    Answer,
    Cause,
    Caution,
    Failure,
    Field,
    Fields,
    Request,
    Value,
    Version,
    quote,
    text_value,
)
from ...contract.json_values import json_object
from ...contract.tools import parallel_map
from ..versions import Locking, parse_version
from . import ItemName, OpObject, group, lock_name, parse_uri
from .errors import NoItem

if TYPE_CHECKING:
    from .client import Op
    from .connect import Connect

_OPENSSH = "?ssh-format=openssh"
_FIELD, _FILE = "field/", "file/"
_ARCHIVED = Caution("is archived", "restore it, or point the uri at the item that replaces it")


def answer(
    requests: Sequence[Request], source: "Op | Connect", *, locking: Locking, as_operator: bool
) -> dict[Request, Answer]:
    """Answer the requests, reading each item and each wanted file once."""
    names = {request: parse_uri(request.uri) for request in requests}
    items = source.get_items(list(dict.fromkeys(names.values())))
    kind = _ExternalSecretsIndex if as_operator else _Index
    answers: dict[Request, Answer] = {}
    indexes: dict[Request, _Index] = {}
    versions: dict[Request, Mapping[str, Version]] = {}
    for request, name in names.items():
        item, listed_as = items[name], lock_name(request.uri)
        try:
            if isinstance(item, NoItem) and listed_as in locking.locked:
                raise locking.gone(listed_as)
            if isinstance(item, Failure):
                raise item
            versions[request] = locking.reported(listed_as, _version(item))
        except Failure as failure:
            answers[request] = failure
        else:
            indexes[request] = kind(name, item, request)
    downloads = {
        (index.item["id"], file["id"]): (index.name, index.item, file)
        for index in indexes.values()
        for file in [*index.wanted_files.values(), *index.document]
    }

    def download(what: tuple[ItemName, OpObject, OpObject]) -> Value | Failure:
        try:
            return Value(source.read_file(*what))
        except Failure as failure:
            return Failure(failure.cause, f"was not downloaded whole: {failure}", failure.hint)

    contents = dict(zip(downloads, parallel_map(download, list(downloads.values())), strict=True))
    for request, index in indexes.items():
        answers[request] = index.fields(contents)._replace(versions=versions[request])
    return answers


def _version(item: OpObject) -> Version | None:
    """Return the item's version, in whole seconds, so that op and Connect give the same."""
    found = parse_version(item.get("version"), item.get("updated_at") or item.get("updatedAt"))
    return found and found._replace(created=found.created.replace(microsecond=0))


class _Index:
    """An item's fields under each name that a request may use."""

    def __init__(self, name: ItemName, item: OpObject, request: Request) -> None:
        self.name = name
        self.item = item
        self._request = request
        self._all_fields: list[OpObject] = item.get("fields") or []
        # Connect gives a field only its section's id.
        self._sections = {s.get("id"): s.get("label") for s in item.get("sections") or []}
        self._named_by = "label" if request.prefer_label else "id"
        self._not_named_by = "id" if request.prefer_label else "label"
        sectioned = group(
            (f"{self._section(field)}/{field['label']}", field)
            for field in self._all_fields
            if field.get("label") and self._section(field)
        )
        self._fields = sectioned | group(
            (field.get(self._named_by), field) for field in self._all_fields
        )
        self._files = group((file.get("name"), file) for file in item.get("files") or [])
        self.wanted_files = {
            key: self._files[key][0]
            for key in request.keys
            if key not in self._fields and len(self._files.get(key, ())) == 1
        }
        is_document = request.whole and item.get("category") == "DOCUMENT"
        self.document: list[OpObject] = (item.get("files") or [])[:1] if is_document else []
        """The file that is the whole item, if that is wanted."""

    def _section(self, field: OpObject) -> str:
        section = field.get("section") or {}
        return section.get("label") or self._sections.get(section.get("id")) or ""

    def fields(self, contents: Mapping[tuple[str, str], Value | Failure]) -> Fields:
        repeated = Failure(Cause.AMBIGUOUS, "is the name of several files", "rename one of them")
        values = self._urls() | self._openssh_keys() | dict.fromkeys(self._files, repeated)
        for key, file in self.wanted_files.items():
            values[key] = contents[self.item["id"], file["id"]]
        values |= {key: self._shared_value(fields) for key, fields in self._fields.items()}

        keys = self._request.keys
        named = {id(field) for key in keys for field in self._fields.get(key, ())}
        whole: Field | None = None
        if self.document:
            whole = contents[self.item["id"], self.document[0]["id"]]
        elif self._request.whole:
            whole = json_object(self._by_name(self._all_fields))
        switch = "remove" if self._request.prefer_label else "set"
        hint = f'a field has that {self._not_named_by}: {switch} "preferLabel: true" on this entry'
        origin = f"the 1Password item {quote(self.name.item)} in the vault {quote(self.name.vault)}"
        empty = [Caution(f"is empty in {origin}", "fill it in")]
        return Fields(
            origin,
            values,
            rest=self._by_name(field for field in self._all_fields if id(field) not in named),
            whole=whole,
            hints={
                field.get(self._not_named_by, "") + form: hint
                for field in self._all_fields
                for form in ("", _OPENSSH)
            },
            warnings={key: empty for key in keys if not values.get(key, True)},
            item_warnings=[_ARCHIVED] if self.item.get("state") == "ARCHIVED" else [],
        )

    def _by_name(self, fields: Iterable[OpObject]) -> dict[str, Field]:
        groups = group(
            (field.get(self._named_by) or field.get(self._not_named_by), field) for field in fields
        )
        return {name: self._shared_value(alike) for name, alike in groups.items()}

    def _openssh_keys(self) -> dict[str, Field]:
        found: dict[str, Field] = {}
        for key, fields in self._fields.items():
            forms = [
                field | {"value": form.get("value")}
                for field in fields
                if (form := (field.get("ssh_formats") or {}).get("openssh"))
            ]
            if forms:
                found[key + _OPENSSH] = self._shared_value(forms)
        return found

    def _urls(self) -> dict[str, Field]:
        """Return the URLs by label. A field of that name wins, by its id or by its label."""
        taken = {field.get(self._not_named_by) for field in self._all_fields}
        several = Failure(Cause.AMBIGUOUS, "is the label of several URLs", "relabel one of them")
        found: dict[str, Field] = {}
        for label, urls in group((u.get("label"), u) for u in self.item.get("urls") or []).items():
            primary = [url for url in urls if url.get("primary")]
            first, *more = {url.get("href", "") for url in primary or urls}
            if label not in taken:
                found[label] = several if more else text_value(first)
        return found

    def _shared_value(self, fields: list[OpObject]) -> Value | Failure:
        """Return the value of fields that share a name, or a failure if they differ."""
        filled = [field for field in fields if field.get("value")]
        if len({field["value"] for field in filled}) < 2:
            return text_value(filled[0]["value"] if filled else "")
        places = "; ".join(
            f"section {quote(self._section(field))}, id {quote(field.get('id', ''))}"
            for field in filled
        )
        return Failure(
            Cause.AMBIGUOUS,
            f"names several fields with different values: {places}",
            'write "<section>/<label>", use the id without preferLabel, or rename one of them',
        )


class _ExternalSecretsIndex(_Index):
    """An item as External Secrets sees it.

    A document has files in place of fields, and a field without a label is not there. The prefixes
    "field/" and "file/" say which of the two a key means, in any kind of item.
    """

    def __init__(self, name: ItemName, item: OpObject, request: Request) -> None:
        self._is_document = item.get("category") == "DOCUMENT"
        labelled = [field for field in item.get("fields") or [] if field.get("label")]
        super().__init__(name, item | {"fields": [] if self._is_document else labelled}, request)
        self._fields = {k: v for k, v in self._fields.items() if not k.startswith(_FILE)}
        self._fields |= group((_FIELD + field["label"], field) for field in labelled)
        for key in request.keys:
            if key.startswith(_FILE) and (files := self._files.get(key.removeprefix(_FILE))):
                self.wanted_files[key] = files[0]
        if self._is_document:
            for key, files in self._files.items():
                if len(files) == 1 and request.wants(key):
                    self.wanted_files[key] = files[0]
            # The operator's default is the password, and of a document its first file.
            if "password" in request.keys and self._files:
                self.wanted_files.setdefault("password", item["files"][0])

    def fields(self, contents: Mapping[tuple[str, str], Value | Failure]) -> Fields:
        fields = super().fields(contents)
        files = {name: fields.values[name] for name in self._files}
        return fields._replace(rest=files) if self._is_document else fields
