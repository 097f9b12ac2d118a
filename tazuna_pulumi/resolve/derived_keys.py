"""Builds keys from other keys: templates and a Docker login."""

from collections.abc import Mapping

from ..core.plan import Definition, DockerLogin, Template
from ..core.problems import Location, Report, error, quote
from ..core.tree import Text
from ..core.values import UNKNOWN, Unknown, Value
from ..files.text.variables import Variables
from ..gocompat.json_text import compact_json
from ..gocompat.template import Evaluator
from ..gocompat.template_functions import FUNCTION_NAMES, FUNCTIONS, as_json, b64enc
from ..gocompat.template_syntax import Part, parse_template
from ..gocompat.template_values import (
    Absent,
    Function,
    Operand,
    Scope,
    TemplateError,
    check_length,
    from_bytes,
    to_bytes,
)
from .data import DOCKER_CONFIG_KEY, ManifestData, Slot
from .hashes import Hashes

_MAX_RENDERED = 128 * 1024 * 1024


class OutputLimit:
    """Limits what all the templates of a run give together, as the run holds it in memory."""

    def __init__(self) -> None:
        self._sizes: dict[tuple[str, str], int] = {}
        self._total = 0

    @property
    def exceeded(self) -> bool:
        return self._total > _MAX_RENDERED

    def count(self, secret: str, key: Text, value: Value | Unknown) -> None:
        """Add a value's size. One that is rendered again counts once. Raises ProblemError."""
        size = len(value.reveal()) if isinstance(value, Value) else 0
        self._total += size - self._sizes.get((secret, key), 0)
        self._sizes[secret, key] = size
        if self.exceeded:
            message = f"all templates together pass the limit of {_MAX_RENDERED >> 20} MiB here"
            raise error(key.at, message)


def add_derived_keys(
    definition: Definition, secret: str, data: ManifestData, limit: OutputLimit, report: Report
) -> bool:
    """Add the templates, which see the other keys, and then dockerRegistry, which sees all.

    Returns whether the keys would differ in a Secret of another name than `secret`.
    """

    def add(key: str, at: Location, value: Value | Unknown, verbatim: bool = False) -> None:
        if key in data.slots and data.slots[key].emit:
            hint = 'rename one of them, or set "emit: false" on the item'
            report.error(at, f"{quote(key)} is already set at {data.slots[key].at}", hint)
        data.slots[key] = Slot(value, at, verbatim=verbatim)

    rendered: dict[Text, Value | Unknown] = dict.fromkeys(definition.templates, UNKNOWN)
    verbatim, salted = set(), False
    for key, template in definition.templates.items():
        if limit.exceeded:
            break
        dot, hashes = _Dot(data, report, definition.variables), Hashes(secret, key)
        with report.collecting():
            rendered[key] = _render(template, dot, {**FUNCTIONS, **hashes.functions()})
            limit.count(secret, key, rendered[key])
        salted |= hashes.made > 0
        if dot.gave_verbatim:
            verbatim.add(key)
    for key, value in rendered.items():
        add(key, key.at, value, key in verbatim)
    if login := definition.docker_login:
        config: Value | Unknown = UNKNOWN
        with report.collecting():
            config = _docker_config(login, _Dot(data, report))
        add(DOCKER_CONFIG_KEY, login.at, config)
    return salted


class _Dot(Scope):
    """The keys and the variables. The function `index` sees only the keys."""

    def __init__(
        self, data: ManifestData, report: Report, variables: Variables | None = None
    ) -> None:
        self._data = data
        self._report = report
        self._variables = variables
        self.gave_verbatim = False
        """Whether it has given a value that the files take as it is."""

    def get(self, name: str) -> Operand:
        variable = self._variables.named(name) if self._variables else None
        if variable is None:
            return self.index(name)
        if name in self._data.slots or name in self._data.absent:
            raise TemplateError(
                f"{quote('.' + name)} may mean the variable, or the key of that name",
                f"write (index . {quote(name)}) for the key; rename the key to use the variable",
            )
        return variable

    def index(self, name: str) -> Operand:
        data = self._data
        if slot := data.slots.get(name):
            data.read.add(name)
            self.gave_verbatim |= slot.verbatim
            return from_bytes(slot.value.reveal()) if isinstance(slot.value, Value) else UNKNOWN
        if not data.complete:
            return UNKNOWN
        if name in data.absent:
            message = "the template cannot print an optional key that the source lacks"
            hint = 'use "default", or wrap it in {{ if .KEY }} ... {{ end }}'
            return Absent(lambda: TemplateError(message, hint), optional=True)
        if name in data.empty:
            message = f'{quote(name)} is empty in {data.empty[name]}, so "all" leaves it out'
            hint = 'give it a value, or set "keepEmpty: true" under "all"'
            return Absent(lambda: TemplateError(message, hint))
        return Absent(
            lambda: TemplateError(
                f"{quote(name)} is not a key of this GenesisSecret",
                self._report.choices(name, data.slots, "its keys, after mapTo"),
            )
        )

    def members(self) -> dict[str, Operand] | Unknown:
        data = self._data
        return {str(name): self.index(name) for name in data.slots} if data.complete else UNKNOWN


def parse(template: Template) -> list[Part]:
    """Parse a GenesisSecret's template. Raises ProblemError."""
    return parse_template(template.text, FUNCTION_NAMES, template.locate)


def _render(template: Template, dot: Scope, functions: Mapping[str, Function]) -> Value | Unknown:
    # Only the file's text is parsed, so a value that looks like a template stays as it is.
    parts = parse(template)
    output, known = bytearray(), True
    for piece in Evaluator(dot, functions, template.locate).render(parts):
        known = known and piece.text is not None
        output += to_bytes(piece.text or "")
        try:
            check_length(len(output))
        except TemplateError as failure:
            raise error(template.locate(piece.offset), str(failure)) from None
    return Value(bytes(output)) if known else UNKNOWN


def _docker_config(login: DockerLogin, keys: Scope) -> Value | Unknown:
    found = {key: keys.get(key) for key in (login.username_key, login.password_key)}
    for key, value in found.items():
        if isinstance(value, Absent) and value.optional:
            raise error(key.at, f"dockerRegistry needs {quote(key)}, which its source lacks")
        if isinstance(value, Absent):
            failure = value.explain()
            raise error(key.at, str(failure), failure.hint)
    username, password = found[login.username_key], found[login.password_key]
    if not (isinstance(username, str) and isinstance(password, str)) or login.server.at.unread:
        return UNKNOWN
    auth = {"username": username, "password": password, "auth": b64enc(f"{username}:{password}")}
    try:
        config = as_json(compact_json, {"auths": {login.server.reveal(): auth}})
        check_length(len(config))
    except TemplateError as failure:
        raise error(login.at, str(failure)) from None
    return Value(config.encode())
