"""Keys that are built from other keys: templates and a Docker login."""

import base64
from collections.abc import Callable, Mapping, Sized
from typing import TypeVar
from urllib.parse import quote as percent_encode

from ..contract.json_values import compact_json
from ..model import Definition, DockerLogin
from ..problems import Location, Report, error, quote
from ..text.template import Evaluator, Function, Operand, Special
from ..text.template_syntax import If, parse_template
from ..text.tree import Text
from ..values import UNKNOWN, Unknown, Value
from .data import DOCKER_CONFIG_KEY, Data, Slot

Lookup = Callable[[Location, str], Operand]
S = TypeVar("S", bound=Sized)

_MAX_LENGTH = 16 * 1024 * 1024


# Templates work on text. These two carry any bytes through it unchanged.
def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _bounded(at: Location, text: S) -> S:
    if len(text) > _MAX_LENGTH:
        raise error(at, f"the template's output passes the limit of {_MAX_LENGTH >> 20} MiB")
    return text


def _json(at: Location, node: object) -> str:
    text = compact_json(node)
    if Value(_bytes(text)).text() is None:
        raise error(at, "a value that is not UTF-8 cannot be put into JSON")
    return _bounded(at, text)


def _b64enc(at: Location, text: str) -> str:
    return _bounded(at, base64.b64encode(_bytes(text)).decode())


def _urlencode(at: Location, text: str) -> str:
    return _bounded(at, percent_encode(_bytes(text), safe=""))


_FILTERS: Mapping[str, Function] = {
    "urlencode": Function(1, _urlencode),
    "json": Function(1, _json),
    "b64enc": Function(1, _b64enc),
}


def add_shapes(definition: Definition, data: Data, report: Report) -> None:
    """Templates see the fetched and static keys; dockerRegistry sees the templates too."""

    def lookup(at: Location, key: str) -> Operand:
        if key in data.slots:
            value = data.slots[key].value
            return _text(value.reveal()) if isinstance(value, Value) else Special.UNKNOWN
        if not data.complete:
            return Special.UNKNOWN
        if key in data.absent:
            return Special.ABSENT
        hint = report.choices(key, data.slots, "its keys, after mapTo")
        raise error(at, f"{quote(key)} is not a key of this GenesisSecret", hint)

    def add(key: str, at: Location, value: Value | Unknown) -> None:
        if key in data.slots and data.slots[key].emit:
            hint = 'rename one of them, or set "emit: false" on the item'
            report.error(at, f"{quote(key)} is already set at {data.slots[key].at}", hint)
        data.slots[key] = Slot(value, at)

    rendered: dict[Text, Value | Unknown] = dict.fromkeys(definition.templates, UNKNOWN)
    for key, template in definition.templates.items():
        with report.collecting():
            rendered[key] = _render(template, lookup)
    for key, value in rendered.items():
        add(key, key.at, value)
    if login := definition.docker_login:
        config: Value | Unknown = UNKNOWN
        with report.collecting():
            config = _docker_config(login, lookup)
        add(DOCKER_CONFIG_KEY, login.at, config)


def _render(template: Text, lookup: Lookup) -> Value | Unknown:
    # Only the file's text is parsed, so a value that looks like a template stays as it is.
    parts = parse_template(template, [*_FILTERS, "index"], lambda _: template.at)
    output, known = bytearray(), True
    for piece in Evaluator(lookup, _FILTERS, lambda _: template.at).render(parts):
        if piece.role is If:
            return UNKNOWN
        known = known and piece.text is not None
        output += _bytes(piece.text or "")
        _bounded(template.at, output)
    return Value(bytes(output)) if known else UNKNOWN


def _docker_config(login: DockerLogin, lookup: Lookup) -> Value | Unknown:
    found = {key: lookup(key.at, key) for key in (login.username_key, login.password_key)}
    for key, value in found.items():
        if value is Special.ABSENT:
            raise error(key.at, f"dockerRegistry needs {quote(key)}, which its source lacks")
    username, password = found[login.username_key], found[login.password_key]
    if not (isinstance(username, str) and isinstance(password, str)):
        return UNKNOWN
    auth = _b64enc(login.at, f"{username}:{password}")
    config = {"auths": {login.server: {"username": username, "password": password, "auth": auth}}}
    return Value(_bytes(_json(login.at, config)))
