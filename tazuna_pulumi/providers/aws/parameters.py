"""SSM Parameter Store: a path is an item, and the names below it are its keys.

A parameter can also be an item by itself, as a secret is.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache

from ...contract import Answer, Cause, Failure, Field, Fields, Request, Value, quote
from ...contract.json_values import NullField, json_object, with_paths
from ...contract.tools import parallel_map
from .client import WORKERS, Denied, region_of
from .parameter_names import (
    TOP_LEVEL,
    full_name,
    holders,
    origin_of,
    path_origin,
    without_selector,
)
from .parameter_store import Found, Parameter, ParameterStore


class Parameters:
    def __init__(self, store: ParameterStore) -> None:
        self._store = store
        self.found: dict[str, Found] = {}
        """What was read, by whole name."""
        self._listed = cache(store.read_path)
        self._holders_tried: dict[tuple[str, str], list[str]] = {}
        """For a path and a dotted key, the whole names of the parameters that decided its value."""

    def answer(self, paths: Mapping[Request, str]) -> dict[Request, Answer]:
        folders = sorted({path for r, path in paths.items() if r.all and not region_of(path)})
        listed = dict(zip(folders, parallel_map(self._listed, folders, WORKERS), strict=True))
        keys: dict[str, set[str]] = {path: set() for path in paths.values()}
        for request, path in paths.items():
            # A listing has neither older versions nor all that the top level can name.
            covered = path in listed and path not in TOP_LEVEL
            asked = ["value"] if region_of(path) else request.keys
            keys[path].update(key for key in asked if not covered or ":" in key)
        self._read(full_name(path, key) for path in keys for key in keys[path])
        named = {p: {key: self._field(full_name(p, key)) for key in keys[p]} for p in keys}
        for path, below in listed.items():
            if isinstance(below, dict) and path not in TOP_LEVEL:
                self.found |= {full_name(path, key): each for key, each in below.items()}
        for path, key in self._read_holders(paths):
            named[path][key] = self._inside(path, key)
        self._read(path for r, path in paths.items() if r.whole and path not in TOP_LEVEL)
        answers = {path: self._item(path, named[path], listed.get(path)) for path in keys}
        return {
            r: self._with_whole(answers[p], p) if r.whole else answers[p] for r, p in paths.items()
        }

    def texts(self, names: Collection[str]) -> dict[str, str | Failure]:
        """Read parameters by their whole names, each as text."""

        def text(name: str) -> str | Failure:
            if isinstance(found := self._field(name), Value):
                return found.reveal().decode()
            absent = Failure(Cause.NOT_FOUND, f"{origin_of(name)} does not exist", "check its name")
            return found if isinstance(found, Failure) else absent

        self._read(names)
        return {name: text(name) for name in names}

    def used_by(self, request: Request, path: str) -> dict[str, Found]:
        """Return the parameters on which a request's Fields rest, by their whole names."""
        names = [full_name(path, key) for key in request.keys]
        names += (name for key in request.keys for name in self._holders_tried.get((path, key), ()))
        if request.whole or region_of(path):
            names.append(path)
        used = {name: self.found.get(name) for name in names}
        takes_all_below = request.whole and not self._has_own_value(path)
        lists = (request.all or takes_all_below) and not region_of(path)
        if not (lists and isinstance(below := self._listed(path), dict)):
            return used
        wants = request._replace(whole=takes_all_below).wants
        return used | {full_name(path, key): each for key, each in below.items() if wants(key)}

    def _field(self, name: str) -> Field | None:
        return _field(self.found.get(name))

    def _read(self, wanted: Iterable[str]) -> None:
        self.found |= self._store.read(set(wanted).difference(self.found))

    def _read_holders(self, paths: Mapping[Request, str]) -> set[tuple[str, str]]:
        """Read the holders of dotted keys that name no parameter. Return each such path and key."""
        dotted = {
            (path, key)
            for request, path in paths.items()
            for key in request.keys
            if "." in key and (region_of(path) or self.found.get(full_name(path, key)) is None)
        }
        self._read(full_name(path, name) for path, key in dotted for name in holders(key))
        return dotted

    def _inside(self, path: str, key: str) -> Field | None:
        """Look up a key that is no parameter's name as a dotted path into one."""
        dotted = without_selector(key)
        tried = self._holders_tried[path, key] = []
        for name in holders(key):
            tried.append(full_name(path, name))
            holder = self._field(full_name(path, name))
            # The key may be an optional name, and this start of it none of the role's business.
            if isinstance(holder, Failure) and not isinstance(holder, Denied):
                return holder
            if isinstance(holder, Value):
                document = {without_selector(name): holder.text()}
                found = with_paths(Fields("", {}), document, Request("", (dotted,)))
                if dotted in found.values:
                    return found.values[dotted]
        return None

    def _has_own_value(self, path: str) -> bool:
        return not isinstance(self.found.get(path), Denied | None)

    def _with_whole(self, item: Answer, path: str) -> Answer:
        """Add `whole`: the parameter with the path's own name, or else all below the path."""
        if not isinstance(item, Fields):
            return item
        if self._has_own_value(path):
            return item._replace(whole=self._field(path))
        if isinstance(listed := self._listed(path), Failure):
            return listed
        if below := _fields(listed):
            return item._replace(whole=json_object(below))
        return (
            denial if isinstance(denial := self.found.get(path), Denied) else _nothing_below(path)
        )

    def _item(
        self,
        path: str,
        named: Mapping[str, Field | None],
        listed: Mapping[str, Found] | Failure | None,
    ) -> Answer:
        if isinstance(listed, Failure):
            return listed
        failed = (each for each in named.values() if isinstance(each, Failure))
        if failure := next((each for each in failed if not isinstance(each, NullField)), None):
            return failure
        origin = path_origin(path)
        values = {key: value for key, value in named.items() if value is not None}
        if region_of(path):
            absent = Failure(Cause.NOT_FOUND, f"{origin} does not exist", "check the ARN")
            return Fields(origin, values) if values else absent
        others = rest = None if listed is None else _fields(listed)
        if others is None and len(values) < len(named):
            # Only a listing tells a wrong path from an absent key, and knows the nearest names.
            with suppress(Denied):
                unread = Failure(Cause.UNAVAILABLE, "appeared during the run", "run again")
                others = dict.fromkeys(self._store.keys_below(path), unread)
        if others == {} and not values and path not in TOP_LEVEL:
            return _nothing_below(path)
        return Fields(origin, (others or {}) | values, rest)


def _field(found: Found) -> Field | None:
    return found.value if isinstance(found, Parameter) else found


def _fields(listed: Mapping[str, Found]) -> dict[str, Field]:
    return {key: field for key, each in listed.items() if (field := _field(each)) is not None}


def _nothing_below(path: str) -> Failure:
    hint = (
        "the uri names the folder, and the keys of items name the parameters in it;\n"
        "for a top-level parameter, the uri is ssm://"
    )
    return Failure(Cause.NOT_FOUND, f"there is no SSM parameter below {quote(path or '/')}", hint)
