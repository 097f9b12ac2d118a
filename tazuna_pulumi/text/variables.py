"""`.Environment` and `.Vars`, and filling them into the text of a field."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..problems import Problem, Report, choices, error, quote, suggest
from ..values import UNKNOWN, Unknown
from .template import Evaluator
from .template_functions import FUNCTIONS
from .template_syntax import parse_template
from .template_values import Absent, Misuse, Operand, Scope, Undefined, within_limit
from .tree import Text

ENVIRONMENT, VARS = "Environment", "Vars"
FORMS = "{{ .Environment }} and {{ .Vars.<name> }}"

_ACTION = re.compile(r"\{\{((?:(?!\{\{|\}\}).)*+)\}\}", re.DOTALL)
_FIELD = re.compile(r"(?<![\w)])\.(\w+)")
_OURS = re.compile(r"\{\{-?\s*\.(?:Environment|Vars\.[\w-]+)\s*-?\}\}")
_NOT_PUBLIC = (
    "text from Terraform state may be secret, and this place is shown or stored in clear",
    "it can go only into static values and dockerRegistry.server, and through a variable into "
    "templates",
)


class Variables(NamedTuple):
    """Those of one manifest."""

    manifest: Text
    environment: str
    values: Mapping[Text, Text]
    complete: bool = True
    """False when Terraform state, which is not read, may set more."""

    def named(self, name: str, *, public: bool = False) -> Operand:
        """`.Environment` or `.Vars`. None for any other name."""
        if name == VARS:
            return _Vars(self, public)
        return self.environment if name == ENVIRONMENT else None

    def fill(self, text: Text, report: Report, *, public: bool = True) -> Text:
        """Raises ProblemError. Text that is not `public` goes into a value and nowhere else."""
        if "{{" not in text or text.at.tainted:
            return text
        names = {name for action in _ACTION.findall(text) for name in _FIELD.findall(action)}
        if not any(name in (ENVIRONMENT, VARS) or _meant(name) for name in names):
            report.warning(text.at, "these braces are taken as text", f"only {FORMS} work here")
            return text
        parts = parse_template(text, [*FUNCTIONS, "index"], lambda _: text.at)
        filled = ""
        for piece in Evaluator(_Dot(self, public), FUNCTIONS, lambda _: text.at).render(parts):
            if piece.text is None:
                unread = text.at._replace(unread=True)
                if public:
                    raise error(unread, "this needs Terraform state")
                return Text.of(text, unread)
            filled += piece.text
            try:
                within_limit(len(filled))
                piece.text.encode()
            except (Misuse, UnicodeEncodeError):
                raise error(text.at, "this comes to text that is too long, or not UTF-8") from None
        return Text.of(filled, text.at)


def stays_literal(texts: Mapping[Text, Text], field: str, report: Report) -> None:
    for key, text in texts.items():
        if "{{" in text and not text.at.tainted and _OURS.search(text):
            hint = {"static": 'to have it filled in, move the key to "templates"'}.get(field, "")
            message = f"{quote(key)} holds a variable, which stays as it is in {quote(field)}"
            report.warning(text.at, message, hint)


def not_public(text: Text) -> Problem:
    """For tainted text. It is wrong whether or not the state is read."""
    return Problem(text.at._replace(unread=False), *_NOT_PUBLIC)


def _meant(name: str) -> str:
    return suggest(name, (ENVIRONMENT, VARS))


class _Dot(Scope):
    def __init__(self, variables: Variables, public: bool) -> None:
        self._variables = variables
        self._public = public

    def get(self, name: str) -> Operand:
        if (found := self._variables.named(name, public=self._public)) is None:
            hint = f"{_meant(name)}\nonly {FORMS} work here".strip()
            raise Undefined(f"unknown template variable {quote('.' + name)}", hint)
        return found


class _Vars(Scope):
    def __init__(self, variables: Variables, public: bool) -> None:
        self._variables = variables
        self._public = public

    def get(self, name: str) -> Operand:
        text = self._variables.values.get(Text(name))
        if text is None:
            return Absent(lambda: self._undefined(name)) if self._variables.complete else UNKNOWN
        if text.at.tainted and self._public:
            raise Undefined(*_NOT_PUBLIC)
        return UNKNOWN if text.at.unread else text.reveal()

    def members(self) -> dict[str, Operand] | Unknown:
        if not self._variables.complete:
            return UNKNOWN
        return {name.reveal(): self.get(name.reveal()) for name in self._variables.values}

    def _undefined(self, name: str) -> Misuse:
        manifest, environment, values, _ = self._variables
        where = f" in the environment {quote(environment)}" if environment else ""
        return Undefined(
            f"the variable {quote(name)} is not set for the manifest {quote(manifest)}{where}",
            f'{choices(name, values, "variables")}\nset it under "vars", or with --var',
        )
