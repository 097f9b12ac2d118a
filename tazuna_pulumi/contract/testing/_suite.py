"""The tests that every source must pass, and the set-up that a source supplies for them."""

import base64
import json
import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pytest

from ._trial import CANARY, PROVIDER, BuildResult, resolve, write_files

_PAIR = {"PASSWORD": CANARY, "USER": f"{CANARY}-user"}
_AWKWARD = {
    "LINES": f"-----BEGIN KEY-----\r\n{CANARY}\n-----END KEY-----\n\n",
    "SPACES": " \tboth ends \t ",
    "SIGNS": "$HOME ${HOME} `id` #1 = 'a' \"b\" \\n \\ %41 <&>",
    "TEMPLATE": "{{ .USER }}",
    "UNICODE": "合言葉 é 🔑",
    "NUMBER": "0123.10",
    "JSON": '{"b": 1.10,  "a": null}',
}


class Conformance:
    """Subclass it under a name that starts with "Test", and supply the set-up.

    A test reads the attributes after `store`, which may set them. Each test also holds that no
    value is shown, and that every error is foreseen and has a line.
    """

    type: str
    """The name of the entry point."""
    settings: Mapping[str, object] = MappingProxyType({})
    """The provider's block in tazuna.yaml."""
    uri = ""
    """Selects the stored item."""
    all: bool | Mapping[str, object] = True
    """How an entry writes `all` to get every field of the item. False if `check` refuses it."""
    stores_empty = True
    """False if the source refuses to store an empty value, so that `store` raises."""
    infallible = False
    """True for a source inside the process, which has no item to lose and is never down or slow."""
    folder: Path
    """The folder of tazuna.yaml, which is new for each test."""
    # For the built-in types that need more than their block.
    _spec: Mapping[str, object] = MappingProxyType({})
    _supplied: Mapping[str, object] = MappingProxyType({})

    @pytest.fixture(autouse=True)
    def _new_folder(self, tmp_path: Path) -> None:
        self.folder = tmp_path

    def store(self, values: dict[str, str]) -> None:
        """Put one item with these fields into the source."""
        raise NotImplementedError

    def store_binary(self, data: bytes) -> str | None:
        """Store an item with one binary field and return its name, or None if there is no way."""
        return None

    def key(self, name: str) -> str:
        """Return the name under which `items` finds a stored field."""
        return name

    def whole(self, values: dict[str, str]) -> bytes | None:
        """Return what `whole` gives for an item with these fields, or None if it is refused."""
        return json.dumps(
            values, ensure_ascii=False, sort_keys=True, separators=(",", ":")
        ).encode()

    def lose_item(self) -> None:
        """Make `uri` select nothing, in a source that works."""
        self.uri += "-gone"

    def break_down(self) -> None:
        """Make the source fail, with CANARY in what it says."""
        raise NotImplementedError

    def stall(self) -> None:
        """Make the source take seconds to answer, or never do so."""
        raise NotImplementedError

    def reads(self) -> int:
        """Count how often the provider has read the item."""
        raise NotImplementedError

    def _entry(self, *names: str, **options: object) -> dict[str, object]:
        items = {self.key(name): {"mapTo": name, **options} for name in names}
        return {"uri": self.uri, "items": items}

    def _write(self, *entries: dict[str, object]) -> Path:
        provider = {"name": PROVIDER, "type": self.type, self.type: dict(self.settings)}
        return write_files(self.folder, provider, list(entries), **self._spec)

    def _resolve(self, *entries: dict[str, object], offline: bool = False) -> BuildResult:
        return resolve(self._write(*entries), {} if offline else self._supplied, offline=offline)

    def _values(self, entry: dict[str, object]) -> dict[str, bytes]:
        result = self._resolve(entry)
        assert result.errors == []
        return result.values[0]

    def _error(self, entry: dict[str, object], *, offline: bool = False) -> str:
        result = self._resolve(entry, offline=offline)
        assert result.values == [{}]
        assert result.errors
        return "\n".join(map(str, result.errors))

    def _store_awkward(self) -> dict[str, str]:
        self.store(stored := _AWKWARD | ({"EMPTY": ""} if self.stores_empty else {}))
        return stored

    def test_exact_bytes(self) -> None:
        self.store(dict(_AWKWARD))
        assert self._values(self._entry(*_AWKWARD)) == _encoded(_AWKWARD)

    def test_binary_bytes(self) -> None:
        data = bytes(range(256)) + b"\r\n"
        if name := self.store_binary(data):
            assert self._values(self._entry(name)) == {name: data}
        else:
            self.store({"B": base64.b64encode(data).decode()})
            assert self._values(self._entry("B", decode="base64")) == {"B": data}

    def test_an_empty_value_is_a_value(self) -> None:
        if self.stores_empty:
            self.store(_PAIR | {"EMPTY": ""})
            entry = self._entry("EMPTY", optional=True, verbatim=True)
            assert self._values(entry) == {"EMPTY": b""}
        else:
            with pytest.raises(Exception, match=r"."):
                self.store({"EMPTY": ""})

    def test_a_value_in_doubt_is_an_error_unless_it_is_taken_verbatim(self) -> None:
        self.store({"TOKEN": f"op://vault/item/{CANARY}"})
        assert '"verbatim: true"' in "".join(map(str, self._resolve(self._entry("TOKEN")).errors))
        exact = {"TOKEN": f"op://vault/item/{CANARY}".encode()}
        assert self._values(self._entry("TOKEN", verbatim=True)) == exact

    def test_all_takes_every_field_that_is_not_empty_or_is_refused(self) -> None:
        self._store_awkward()
        entry = self._entry() | {"all": self.all or True}
        if self.all:
            assert self._values(entry) == _encoded(_AWKWARD)
        else:
            assert '"all"' in self._error(entry, offline=True)

    def test_whole_takes_the_item_as_one_value_or_is_refused(self) -> None:
        whole = self.whole(self._store_awkward())
        entry = self._entry("LINES") | {"whole": "item"}
        if whole is None:
            assert '"whole"' in self._error(entry, offline=True)
        else:
            assert self._values(entry) == {"LINES": _AWKWARD["LINES"].encode(), "item": whole}

    def test_a_missing_key_is_an_error_that_names_the_nearest(self) -> None:
        self.store(dict(_PAIR))
        error = self._error(self._entry("USER", "PASWORD"))
        assert f'error: "{self.key("PASWORD")}" is not in ' in error
        assert f'did you mean "{self.key("PASSWORD")}"' in error

    def test_a_missing_key_may_be_optional(self) -> None:
        self.store(dict(_PAIR))
        entry = self._entry("USER", "PASWORD", optional=True)
        assert self._values(entry) == {"USER": _PAIR["USER"].encode()}

    def test_a_missing_item_is_one_error_even_for_optional_keys(self) -> None:
        self.store(dict(_PAIR))
        self.lose_item()
        error = self._error(self._entry("USER", optional=not self.infallible))
        assert error.count(": error: ") == 1

    def test_a_missing_item_cannot_be_taken_whole(self) -> None:
        self.store(dict(_PAIR))
        self.lose_item()
        assert self._error(self._entry() | {"whole": "item"}).count(": error: ") == 1

    def test_a_source_that_is_down_is_an_error_even_for_optional_keys(self) -> None:
        self.store(dict(_PAIR))
        entry = self._entry(*_PAIR, optional=True)
        if self.infallible:
            assert self._values(entry) == _encoded(_PAIR)
        else:
            self.break_down()
            assert self._error(entry)

    def test_a_source_that_stalls_never_holds_up_the_run(
        self, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        self.store(dict(_PAIR))
        monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.2")
        entry = self._entry(*_PAIR, optional=True)
        if self.infallible:
            assert self._values(entry) == _encoded(_PAIR)
        else:
            self.stall()
            result = self._resolve(entry)
            assert result.values == [{}]
            assert result.errors or result.waiting

    def test_each_item_is_fetched_once(self) -> None:
        self.store(dict(_PAIR))
        result = self._resolve(self._entry("USER"), self._entry("USER", "PASSWORD"))
        assert result.errors == []
        assert result.values == [{"USER": _PAIR["USER"].encode()}, _encoded(_PAIR)]
        assert self.reads() == 1

    def test_check_reads_nothing(self) -> None:
        self.store(dict(_PAIR))
        result = self._resolve(self._entry(*_PAIR), offline=True)
        assert (result.errors, result.warnings, self.reads()) == ([], [], 0)


class FileConformance(Conformance):
    """The suite for a source that is one file, read through `Run`. A subclass writes `store`."""

    path: str
    """The file's path, relative to `folder`."""

    @pytest.fixture(autouse=True)
    def _watch_files(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self._opened: list[object] = []
        real = os.open

        def watched(path: str, *arguments: Any, **options: Any) -> int:
            self._opened.append(path)
            return real(path, *arguments, **options)

        monkeypatch.setattr(os, "open", watched)

    def lose_item(self) -> None:
        (self.folder / self.path).unlink()

    def break_down(self) -> None:
        (self.folder / self.path).write_text(f'{{"A": "{CANARY}\n{CANARY}\n')

    def stall(self) -> None:
        """Replace the file with a named pipe that nothing writes to."""
        (self.folder / self.path).unlink()
        os.mkfifo(self.folder / self.path)

    def reads(self) -> int:
        return self._opened.count(str(self.folder / self.path))


def _encoded(values: Mapping[str, str]) -> dict[str, bytes]:
    return {key: text.encode() for key, text in values.items()}
