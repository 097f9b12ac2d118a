"""The names of SSM parameters: in uris, as keys below a path, and in the lock.

The top level has the path "" or "/", and takes whole names and ARNs as keys. An ARN in the place
of a path is an item with the one key `value`. A name may go on as a dotted path into JSON.
"""

import re
from collections.abc import Iterator

from ...contract import Cause, Failure, Request, quote
from .client import region_of

SCHEME = "parameter://"
TOP_LEVEL = ("", "/")
REFERENCES = "/aws/reference/secretsmanager/"
"""The path below which SSM serves the secrets of Secrets Manager, without version numbers."""

_NAME = r"[\w.-]+(?:/[\w.-]+)*"
_SELECTOR = r"(?::[\w.-]+)?"
_ARN = rf"arn:aws[\w-]*:ssm:[a-z0-9-]+:\d+:parameter/{_NAME}{_SELECTOR}"
_URI = re.compile(rf"ssm://(?:/?({_NAME})/?|({_ARN}|/?))", re.ASCII)
_PARAMETER_URI = re.compile(rf"{SCHEME}(/?{_NAME}{_SELECTOR}|{_ARN})", re.ASCII)


def parse_uri(uri: str) -> str | None:
    found = _URI.fullmatch(uri)
    return found and (f"/{found[1]}" if found[1] else found[2])


def parse_parameter_uri(uri: str) -> str | None:
    """Return the whole name of the one parameter that a parameter:// uri names."""
    found = _PARAMETER_URI.fullmatch(uri)
    return found and full_name("", found[1])


def origin_of(name: str) -> str:
    return f"the SSM parameter {quote(name)}"


def path_origin(path: str) -> str:
    return f"the SSM {'parameter' if region_of(path) else 'path'} {quote(path or '/')}"


def check_key(path: str, key: str) -> None:
    form = rf"/?{_NAME}{_SELECTOR}|{_ARN}" if path in TOP_LEVEL else _NAME + _SELECTOR
    if region_of(path) and key.partition(".")[0] != "value":
        raise Failure(Cause.INVALID, 'a parameter that its ARN names has the one key "value"')
    if not re.fullmatch(form, key, re.ASCII):
        hint = (
            "a key is the name below the uri's path, without a leading slash;\n"
            "under the uri ssm:// it is a whole name or an ARN"
        )
        raise Failure(Cause.INVALID, f"{quote(key)} is not an SSM parameter name", hint)


def full_name(path: str, key: str) -> str:
    if region_of(path):
        return path
    if path in TOP_LEVEL and (key.startswith("/") or region_of(key)):
        return key
    return f"{path.rstrip('/')}/{key}" if path or "/" in key else key


def without_selector(name: str) -> str:
    """Remove the version or the label from the end of a name."""
    return re.sub(r":[\w.-]+\Z", "", name)


def holders(key: str) -> Iterator[str]:
    """Yield each parameter name that the key may be a path into, the longest first."""
    name = without_selector(key)
    for dot in reversed(list(re.finditer(r"(?<=[^/])\.", name))):
        yield name[: dot.start()] + key.removeprefix(name)


def respelled(name: str) -> str:
    """Return a top-level name's other spelling: AWS does not promise that `a` finds `/a`."""
    bare = name.removeprefix("/")
    return "" if "/" in bare else f"/{bare}" if bare == name else bare


def item_name(name: str) -> str:
    """Return what the lock calls the parameter of this whole name, or "" if it is not locked."""
    if re.search(r":[0-9]+\Z", name) or name.startswith(REFERENCES):
        return ""
    return SCHEME + (name if region_of(name) else f"/{name.removeprefix('/')}")


def items_below(path: str) -> str:
    """Return the start of what the lock calls the parameters below a path."""
    return f"{SCHEME}{path.rstrip('/')}/"


def item_names(path: str, request: Request) -> set[str]:
    """Name the parameters that a request for an ssm:// uri may read."""
    if region_of(path):
        return {item_name(path)} - {""}
    names = [full_name(path, name) for key in request.keys for name in (key, *holders(key))]
    if request.whole and path not in TOP_LEVEL:
        names.append(path)
    below = {items_below(path)} if request.all or request.whole else set()
    return {*map(item_name, names), *below} - {""}
