"""SSM Parameter Store: a path is an item, and the names below it are its keys.

The top level has the path "" or "/", and takes whole names and ARNs as keys. An ARN in the place
of a path is an item with the one key `value`. A name may go on as a dotted path into JSON.
A parameter can also be an item by itself, as a secret is.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from ...contract import Answer, Cause, Failure, Field, Fields, Request, Value, quote, text_value
from ...contract.json_values import NullField, json_object, with_paths
from ...contract.tools import parallel_map
from .client import WORKERS, Denied, Service, chunks, read_all, region_of

_NAME = r"[\w.-]+(?:/[\w.-]+)*"
_SELECTOR = r"(?::[\w.-]+)?"
_VERSION = r":[\w.-]+\Z"
_ARN = rf"arn:aws[\w-]*:ssm:[a-z0-9-]+:\d+:parameter/{_NAME}{_SELECTOR}"
_URI = re.compile(rf"ssm://(?:/?({_NAME})/?|({_ARN}|/?))", re.ASCII)
_PARAMETER_URI = re.compile(rf"parameter://(/?{_NAME}{_SELECTOR}|{_ARN})", re.ASCII)
_TOP_LEVEL = ("", "/")
_MAX_PAGES = 1000


def parse_uri(uri: str) -> str | None:
    found = _URI.fullmatch(uri)
    return found and (f"/{found[1]}" if found[1] else found[2])


def parse_parameter_uri(uri: str) -> str | None:
    """Return the whole name of the one parameter that a parameter:// uri names."""
    found = _PARAMETER_URI.fullmatch(uri)
    return found and _full_name("", found[1])


def origin_of(name: str) -> str:
    return f"the SSM parameter {quote(name)}"


def check_key(path: str, key: str) -> None:
    form = rf"/?{_NAME}{_SELECTOR}|{_ARN}" if path in _TOP_LEVEL else _NAME + _SELECTOR
    if region_of(path) and key.partition(".")[0] != "value":
        raise Failure(Cause.INVALID, 'a parameter that its ARN names has the one key "value"')
    if not re.fullmatch(form, key, re.ASCII):
        hint = (
            "a key is the name below the uri's path, without a leading slash;\n"
            "under the uri ssm:// it is a whole name or an ARN"
        )
        raise Failure(Cause.INVALID, f"{quote(key)} is not an SSM parameter name", hint)


def _full_name(path: str, key: str) -> str:
    if region_of(path):
        return path
    if path in _TOP_LEVEL and (key.startswith("/") or region_of(key)):
        return key
    return f"{path.rstrip('/')}/{key}" if path or "/" in key else key


def _holders(key: str) -> Iterator[str]:
    """Yield each parameter name that the key may be a path into, the longest first."""
    name = re.sub(_VERSION, "", key)
    for dot in reversed(list(re.finditer(r"(?<=[^/])\.", name))):
        yield name[: dot.start()] + key.removeprefix(name)


class Parameters:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._found: dict[str, Field | None] = {}
        """What was read, by whole name. None stands for a parameter that does not exist."""
        self._listed = cache(self._list)

    def answer(self, paths: Mapping[Request, str]) -> dict[Request, Answer]:
        folders = sorted({path for r, path in paths.items() if r.all and not region_of(path)})
        listed = dict(zip(folders, parallel_map(self._listed, folders, WORKERS), strict=True))
        keys: dict[str, set[str]] = {path: set() for path in paths.values()}
        for request, path in paths.items():
            # A listing has neither older versions nor all that the top level can name.
            covered = path in listed and path not in _TOP_LEVEL
            asked = ["value"] if region_of(path) else request.keys
            keys[path].update(key for key in asked if not covered or ":" in key)
        self._read(_full_name(path, key) for path in keys for key in keys[path])
        named = {p: {key: self._found[_full_name(p, key)] for key in keys[p]} for p in keys}
        for path, below in listed.items():
            if isinstance(below, dict) and path not in _TOP_LEVEL:
                self._found |= {_full_name(path, key): value for key, value in below.items()}
        for path, key in self._read_holders(paths):
            named[path][key] = self._inside(path, key)
        self._read(path for r, path in paths.items() if r.whole and path not in _TOP_LEVEL)
        answers = {path: self._item(path, named[path], listed) for path in keys}
        return {
            r: self._with_whole(answers[p], p) if r.whole else answers[p] for r, p in paths.items()
        }

    def texts(self, names: Collection[str]) -> dict[str, str | Failure]:
        """Read parameters by their whole names, each as text."""

        def text(name: str) -> str | Failure:
            if isinstance(found := self._found[name], Value):
                return found.reveal().decode()
            absent = Failure(Cause.NOT_FOUND, f"{origin_of(name)} does not exist", "check its name")
            return found if isinstance(found, Failure) else absent

        self._read(names)
        return {name: text(name) for name in names}

    def _read(self, wanted: Iterable[str]) -> None:
        names = sorted(set(wanted).difference(self._found))
        # A batch's reply does not repeat ARNs and selectors as they were sent.
        batches = chunks([name for name in names if ":" not in name], 10)
        self._found |= read_all(names, batches, self._batch, self._single)

    def _read_holders(self, paths: Mapping[Request, str]) -> set[tuple[str, str]]:
        """Read the holders of dotted keys that name no parameter. Return each such path and key."""
        dotted = {
            (path, key)
            for request, path in paths.items()
            for key in request.keys
            if "." in key and (region_of(path) or self._found.get(_full_name(path, key)) is None)
        }
        self._read(_full_name(path, name) for path, key in dotted for name in _holders(key))
        return dotted

    def _inside(self, path: str, key: str) -> Field | None:
        """Look up a key that is no parameter's name as a dotted path into one."""
        dotted = re.sub(_VERSION, "", key)
        for name in _holders(key):
            holder = self._found[_full_name(path, name)]
            # The key may be an optional name, and this start of it none of the role's business.
            if isinstance(holder, Failure) and not isinstance(holder, Denied):
                return holder
            if isinstance(holder, Value):
                bare = re.sub(_VERSION, "", name)
                found = with_paths(Fields("", {}), {bare: holder.text()}, Request("", (dotted,)))
                if dotted in found.values:
                    return found.values[dotted]
        return None

    def _with_whole(self, item: Answer, path: str) -> Answer:
        """Add `whole`: the parameter with the path's own name, or else all below the path."""
        if not isinstance(item, Fields):
            return item
        own = self._found.get(path)
        if own is not None and not isinstance(own, Denied):
            return item._replace(whole=own)
        below = self._listed(path)
        if isinstance(below, Failure):
            return below
        return item._replace(whole=json_object(below)) if below else own or _nothing_below(path)

    def _batch(self, names: Sequence[str]) -> dict[str, Field | None]:
        reply = self._service.call(
            "get_parameters", "the SSM parameters", Names=names, WithDecryption=True
        )
        absent = dict.fromkeys(n for n in reply.get("InvalidParameters", ()) if not _respelled(n))
        return absent | {each["Name"]: text_value(each["Value"]) for each in reply["Parameters"]}

    def _single(self, name: str) -> Field | None:
        what = origin_of(name)
        for spelling in filter(None, (name, _respelled(name))):
            try:
                reply = self._service.call(
                    "get_parameter", what, region_of(name), Name=spelling, WithDecryption=True
                )
                return text_value(reply["Parameter"]["Value"])
            except Failure as failure:
                if failure.cause is not Cause.NOT_FOUND:
                    raise
        return None

    def _below(self, path: str, *, decrypt: bool) -> Iterator[tuple[str, str]]:
        # Below the top level is every parameter of the account.
        query = {
            "Path": path or "/",
            "Recursive": path not in _TOP_LEVEL,
            "WithDecryption": decrypt,
        }
        for _ in range(_MAX_PAGES):
            page = self._service.call("get_parameters_by_path", _origin(path), "", **query)
            for each in page["Parameters"]:
                yield each["Name"].removeprefix(f"{path.rstrip('/')}/"), each["Value"]
            if not page.get("NextToken"):
                return
            query["NextToken"] = page["NextToken"]
        message = f"{_origin(path)} has more than the limit of {_MAX_PAGES:,} pages of parameters"
        raise Failure(Cause.UNREADABLE, message, "name a path further down")

    def _list(self, path: str) -> dict[str, Field] | Failure:
        try:
            return {key: text_value(text) for key, text in self._below(path, decrypt=True)}
        except Failure as failure:
            return failure

    def _item(
        self,
        path: str,
        named: Mapping[str, Field | None],
        listed: Mapping[str, dict[str, Field] | Failure],
    ) -> Answer:
        rest = listed.get(path)
        if isinstance(rest, Failure):
            return rest
        failed = (each for each in named.values() if isinstance(each, Failure))
        if failure := next((each for each in failed if not isinstance(each, NullField)), None):
            return failure
        values = {key: value for key, value in named.items() if value is not None}
        if region_of(path):
            absent = Failure(Cause.NOT_FOUND, f"{_origin(path)} does not exist", "check the ARN")
            return Fields(_origin(path), values) if values else absent
        others = rest
        if others is None and len(values) < len(named):
            # Only a listing tells a wrong path from an absent key, and knows the nearest names.
            with suppress(Denied):
                unread = Failure(Cause.UNAVAILABLE, "appeared during the run", "run again")
                others = {key: unread for key, _ in self._below(path, decrypt=False)}
        if others == {} and not values and path not in _TOP_LEVEL:
            return _nothing_below(path)
        return Fields(_origin(path), (others or {}) | values, rest)


def _nothing_below(path: str) -> Failure:
    hint = (
        "the uri names the folder, and the keys of items name the parameters in it;\n"
        "for a top-level parameter, the uri is ssm://"
    )
    return Failure(Cause.NOT_FOUND, f"there is no SSM parameter below {quote(path or '/')}", hint)


def _respelled(name: str) -> str:
    """Return a top-level name's other spelling: AWS does not promise that `a` finds `/a`."""
    bare = name.removeprefix("/")
    return "" if "/" in bare else f"/{bare}" if bare == name else bare


def _origin(path: str) -> str:
    return f"the SSM {'parameter' if region_of(path) else 'path'} {quote(path or '/')}"
