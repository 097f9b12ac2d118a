"""Reads SSM parameters by name or by path, each at the version that the lock lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from ...contract import Cause, Failure, Value, Version, text_value
from ...contract.tools import read_each
from ..versions import COUNTED, MAX_PAGES, Locking, parse_version, required
from .client import WORKERS, Denied, ItemFailure, Service, chunks, read_all, region_of
from .parameter_names import (
    SCHEME,
    TOP_LEVEL,
    full_name,
    item_name,
    items_below,
    origin_of,
    path_origin,
    respelled,
    without_selector,
)


class Parameter(NamedTuple):
    value: Value | Failure
    version: Version | None


Found: TypeAlias = Parameter | Failure | None
"""None stands for a parameter that does not exist."""


class ParameterStore:
    def __init__(self, service: Service, locking: Locking) -> None:
        self._service = service
        self._locking = locking

    def read(self, wanted: Iterable[str]) -> dict[str, Found]:
        """Read parameters by their whole names."""
        names, locked = sorted(wanted), self._locking.locked
        # A batch's reply does not repeat ARNs and selectors as they were sent.
        batches = chunks([name for name in names if ":" not in name], 10)
        versions = {name: locked[item] for name in names if (item := item_name(name)) in locked}
        return read_all(names, batches, self._batch, self._single, versions)

    def read_path(self, path: str) -> dict[str, Found] | Failure:
        """Read all below a path, with the locked parameters that have left it, by their keys."""
        locked = self._locked_below(path)
        try:
            found = self._newest_below(path, has_locked=bool(locked))
        except Failure as failure:
            return failure
        behind = (
            key
            for key, version in locked.items()
            if not (isinstance(each := found.get(key), Parameter) and each.version == version)
        )
        return found | read_each(
            lambda key: self._single(full_name(path, key)), behind, workers=WORKERS
        )

    def keys_below(self, path: str) -> list[str]:
        """List a path without decrypting anything. Raises Failure."""
        return [key for key, _ in self._below(path, decrypt=False)]

    def history(self, item: str) -> Iterator[Version]:
        """Read one version after another, which needs no more rights than a deploy."""
        name = without_selector(item.removeprefix(SCHEME))
        if not (newest := self._get(name, decrypt=False)):
            return
        for number in range(int(required(newest.version, item).id), 0, -1):
            # A version may be encrypted with a key that the role may not use.
            with suppress(Denied):
                if not (found := self._get(f"{name}:{number}")):
                    return
                yield required(found.version, item)

    def _locked_below(self, path: str) -> dict[str, Version]:
        start, locked = items_below(path), self._locking.locked
        below = {
            item.removeprefix(start): v for item, v in locked.items() if item.startswith(start)
        }
        # A listing has no labels, and at the top level no folders.
        return {
            key: version
            for key, version in below.items()
            if ":" not in key and not (path in TOP_LEVEL and "/" in key)
        }

    def _newest_below(self, path: str, *, has_locked: bool) -> dict[str, Found]:
        try:
            return dict(self._below(path, decrypt=True))
        except ItemFailure:
            if not has_locked:
                raise
        # One newest version that cannot be decrypted fails a listing, but may not be needed.
        names = {key: full_name(path, key) for key in self.keys_below(path)}
        found = self.read(names.values())
        return {key: found[name] for key, name in names.items()}

    def _below(self, path: str, *, decrypt: bool) -> Iterator[tuple[str, Parameter]]:
        # Below the top level is every parameter of the account.
        query = {"Path": path or "/", "Recursive": path not in TOP_LEVEL, "WithDecryption": decrypt}
        for _ in range(MAX_PAGES):
            page = self._service.call("get_parameters_by_path", path_origin(path), "", **query)
            for each in page["Parameters"]:
                yield each["Name"].removeprefix(f"{path.rstrip('/')}/"), _parameter(each)
            if not page.get("NextToken"):
                return
            query["NextToken"] = page["NextToken"]
        limit = f"the limit of {MAX_PAGES:,} pages of parameters"
        message = f"{path_origin(path)} has more than {limit}"
        raise Failure(Cause.UNREADABLE, message, "name a path further down")

    def _batch(self, names: Sequence[str]) -> dict[str, Parameter | None]:
        reply = self._service.call(
            "get_parameters", "the SSM parameters", Names=names, WithDecryption=True
        )
        absent = dict.fromkeys(n for n in reply.get("InvalidParameters", ()) if not respelled(n))
        return absent | {each["Name"]: _parameter(each) for each in reply["Parameters"]}

    def _single(self, name: str) -> Parameter | None:
        item = item_name(name)
        if not (number := self._locking.locked_id(item, COUNTED)):
            return self._get(name)
        try:
            found = self._get(f"{without_selector(name)}:{number}")
        except Denied as denial:
            hint = "a locked version needs ssm:GetParameter, and the right to decrypt with its key"
            raise Denied(denial.cause, denial.message, hint) from None
        if not found:
            raise self._locking.gone(item)
        return found

    def _get(self, name: str, *, decrypt: bool = True) -> Parameter | None:
        what = origin_of(name)
        for spelling in filter(None, (name, respelled(name))):
            try:
                reply = self._service.call(
                    "get_parameter", what, region_of(name), Name=spelling, WithDecryption=decrypt
                )
                return _parameter(reply["Parameter"])
            except Failure as failure:
                if failure.cause is not Cause.NOT_FOUND:
                    raise
        return None


def _parameter(reply: Mapping[str, Any]) -> Parameter:
    version = parse_version(reply.get("Version"), reply.get("LastModifiedDate"))
    return Parameter(text_value(reply["Value"]), version)
