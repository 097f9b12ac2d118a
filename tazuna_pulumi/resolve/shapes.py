"""Keys that are built from other keys: templates and a Docker login."""

from collections.abc import Mapping

from ..model import Definition, DockerLogin, Template
from ..problems import Location, Report, error, quote
from ..text.json_text import compact_json
from ..text.template import Evaluator
from ..text.template_functions import FUNCTIONS, as_json, b64enc
from ..text.template_syntax import Part, parse_template
from ..text.template_values import (
    Absent,
    Function,
    Misuse,
    Operand,
    Scope,
    from_bytes,
    to_bytes,
    within_limit,
)
from ..text.tree import Text
from ..text.variables import VARS, Variables
from ..values import UNKNOWN, Unknown, Value
from .data import DOCKER_CONFIG_KEY, Data, Slot
from .hashes import Hashes

_FUNCTION_NAMES = (*FUNCTIONS, *Hashes("", "").functions(), "index")


def add_shapes(definition: Definition, secret: str, data: Data, report: Report) -> bool:
    """Templates see the fetched and static keys; dockerRegistry sees the templates too.

    Returns whether the keys would differ in a Secret of another name than `secret`.
    """

    def add(key: str, at: Location, value: Value | Unknown) -> None:
        if key in data.slots and data.slots[key].emit:
            hint = 'rename one of them, or set "emit: false" on the item'
            report.error(at, f"{quote(key)} is already set at {data.slots[key].at}", hint)
        data.slots[key] = Slot(value, at)

    rendered: dict[Text, Value | Unknown] = dict.fromkeys(definition.templates, UNKNOWN)
    dot, salted = _Dot(data, report, definition.variables), False
    for key, template in definition.templates.items():
        hashes = Hashes(secret, key)
        with report.collecting():
            rendered[key] = _render(template, dot, {**FUNCTIONS, **hashes.functions()})
        salted |= hashes.made > 0
    for key, value in rendered.items():
        add(key, key.at, value)
    if login := definition.docker_login:
        config: Value | Unknown = UNKNOWN
        with report.collecting():
            config = _docker_config(login, _Dot(data, report))
        add(DOCKER_CONFIG_KEY, login.at, config)
    return salted


class _Dot(Scope):
    """The keys, and the variables where no key has their name."""

    def __init__(self, data: Data, report: Report, variables: Variables | None = None) -> None:
        self._data = data
        self._report = report
        self._variables = variables

    def get(self, name: str) -> Operand:
        data = self._data
        if name in data.slots:
            value = data.slots[name].value
            return from_bytes(value.reveal()) if isinstance(value, Value) else UNKNOWN
        variable = self._variables.named(name) if self._variables else None
        if variable is not None and name not in data.absent:
            return variable
        if not data.complete:
            return UNKNOWN
        if name in data.absent:
            message = "the template cannot print an optional key that the source lacks"
            hint = 'use "default", or wrap it in {{ if .KEY }} ... {{ end }}'
            return Absent(lambda: Misuse(message, hint), optional=True)
        return Absent(
            lambda: Misuse(
                f"{quote(name)} is not a key of this GenesisSecret",
                self._report.choices(name, data.slots, "its keys, after mapTo"),
            )
        )

    def alone(self, name: str) -> Operand:
        # A key called Vars may yet arrive, and could be printed.
        return UNKNOWN if name == VARS and not self._data.complete else self.get(name)

    def members(self) -> dict[str, Operand] | Unknown:
        data = self._data
        return {str(name): self.get(name) for name in data.slots} if data.complete else UNKNOWN


def parse(template: Template) -> list[Part]:
    """Raises ProblemError."""
    return parse_template(template.text, _FUNCTION_NAMES, template.locate)


def _render(template: Template, dot: Scope, functions: Mapping[str, Function]) -> Value | Unknown:
    # Only the file's text is parsed, so a value that looks like a template stays as it is.
    parts = parse(template)
    output, known = bytearray(), True
    for piece in Evaluator(dot, functions, template.locate).render(parts):
        known = known and piece.text is not None
        output += to_bytes(piece.text or "")
        try:
            within_limit(len(output))
        except Misuse as misuse:
            raise error(template.locate(piece.offset), str(misuse)) from None
    return Value(bytes(output)) if known else UNKNOWN


def _docker_config(login: DockerLogin, keys: Scope) -> Value | Unknown:
    found = {key: keys.get(key) for key in (login.username_key, login.password_key)}
    for key, value in found.items():
        if isinstance(value, Absent) and value.optional:
            raise error(key.at, f"dockerRegistry needs {quote(key)}, which its source lacks")
        if isinstance(value, Absent):
            misuse = value.explain()
            raise error(key.at, str(misuse), misuse.hint)
    username, password = found[login.username_key], found[login.password_key]
    if not (isinstance(username, str) and isinstance(password, str)) or login.server.at.unread:
        return UNKNOWN
    auth = {"username": username, "password": password, "auth": b64enc(f"{username}:{password}")}
    try:
        config = as_json(compact_json, {"auths": {login.server.reveal(): auth}})
        within_limit(len(config))
    except Misuse as misuse:
        raise error(login.at, str(misuse)) from None
    return Value(config.encode())
