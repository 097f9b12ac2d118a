"""`.Environment` and `.Vars`, and filling them into the text of a field."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from ...core.problems import Problem, Report, choices, error, quote, suggest
from ...core.tree import Map, Node, Seq, Text
from ...core.values import UNKNOWN, Unknown
from ...gocompat.template import Evaluator
from ...gocompat.template_functions import FUNCTIONS
from ...gocompat.template_lexer import closed_actions
from ...gocompat.template_syntax import parse_template
from ...gocompat.template_values import Absent, Operand, Scope, TemplateError, UndefinedVariable

ENVIRONMENT, VARS = "Environment", "Vars"
_FORMS = "{{ .Environment }} and {{ .Vars.<name> }}"

_MAX_FILLED = 4096
_NOT_PUBLIC = (
    "text from Terraform state may be secret, and this place is shown or stored in clear",
    "it can go only into static values and dockerRegistry.server, and through a variable into "
    "templates",
)


class Variables(NamedTuple):
    """The variables of one manifest, or those that the providers' settings share."""

    manifest: Text | None
    environment: str
    values: Mapping[Text, Text]
    complete: bool = True
    """False when Terraform state, which is not read, may set more."""
    choices: Callable[[str, Collection[str], str], str] = choices
    """Makes the hint for a variable that is not set."""

    def named(self, name: str, *, public: bool = False) -> Operand:
        """Look up `.Environment` or `.Vars`. Returns None for any other name."""
        if name == VARS:
            return _Vars(self, public)
        return self.environment if name == ENVIRONMENT else None

    def fill(self, text: Text, *, public: bool = True) -> Text:
        """Fill the variables into `text`. Raises ProblemError.

        Text that is not `public` goes only into a value, so it may come from Terraform state.
        """
        if "{{" not in text or text.at.tainted:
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
            if len(filled) > _MAX_FILLED:
                message = f"this comes to more than the limit of {_MAX_FILLED:,} characters"
                raise error(text.at, message)
        if re.search("[\ud800-\udfff]", filled):
            raise error(text.at, "this comes to text that is not UTF-8")
        return Text.of(filled, text.at)

    def fill_settings(self, node: Node, report: Report) -> Node:
        """Copy a provider's block with its variables filled in. Other braces stay text."""
        copy: Map | Seq
        if isinstance(node, Map):
            copy = Map({key: self.fill_settings(child, report) for key, child in node.items()})
        elif isinstance(node, Seq):
            copy = Seq(self.fill_settings(child, report) for child in node)
        else:
            if isinstance(node, Text) and has_variable(node):
                with report.collecting():
                    return self.fill(node)
            return node
        copy.at = node.at
        return copy


def has_variable(text: str) -> bool:
    """Return whether an action in `text` uses `.Environment` or `.Vars`."""
    if ENVIRONMENT not in text and VARS not in text:
        return False
    paths = (token.text for action in closed_actions(text) for token in action.fields_of_dot())
    # Other tools have such names too, as in helmfile's .Environment.Name or Helm's .Values.Vars.
    return any(path == f".{ENVIRONMENT}" or path.split(".")[1] == VARS for path in paths)


def refuse_variables(texts: Mapping[Text, Text], field: str, hint: str, report: Report) -> None:
    """Report our own variables in a field that is not a template. Other tools' braces are text."""
    for key, text in texts.items():
        if not text.at.tainted and has_variable(text):
            message = f"{quote(key)} holds a variable, which is not filled in under {quote(field)}"
            meant = 'if the braces are for another tool, write "$.Vars" or "$.Environment" in them'
            report.error(text.at, message, f"{hint}\n{meant}")


def not_public(text: Text) -> Problem:
    """Describe tainted text in a public place, which is wrong even if the state is not read."""
    return Problem(text.at._replace(unread=False), *_NOT_PUBLIC)


class _Dot(Scope):
    def __init__(self, variables: Variables, public: bool) -> None:
        self._variables = variables
        self._public = public

    def get(self, name: str) -> Operand:
        if (found := self._variables.named(name, public=self._public)) is None:
            hint = f"{suggest(name, (ENVIRONMENT, VARS))}\nonly {_FORMS} work here".strip()
            raise UndefinedVariable(f"unknown template variable {quote('.' + name)}", hint)
        return found


class _Vars(Scope):
    def __init__(self, variables: Variables, public: bool) -> None:
        self._variables = variables
        self._public = public

    def __bool__(self) -> bool:
        return bool(self._variables.values) or not self._variables.complete

    def get(self, name: str) -> Operand:
        text = self._variables.values.get(Text(name))
        if text is None:
            return Absent(lambda: self._undefined(name)) if self._variables.complete else UNKNOWN
        if text.at.tainted and self._public:
            raise UndefinedVariable(*_NOT_PUBLIC)
        return UNKNOWN if text.at.unread else text.reveal()

    def members(self) -> dict[str, Operand] | Unknown:
        if not self._variables.complete:
            return UNKNOWN
        return {name.reveal(): self.get(name.reveal()) for name in self._variables.values}

    def _undefined(self, name: str) -> TemplateError:
        manifest, environment, values, _, hint_for = self._variables
        where = f" in the environment {quote(environment)}" if environment else ""
        hint = f'{hint_for(name, values, "variables")}\nset it under "vars", or with --var'
        if manifest is None:
            user, hint = "providers", f"{hint}; a provider does not see a manifest's own"
        else:
            user = f"the manifest {quote(manifest)}"
        message = f"the variable {quote(name)} is not set for {user}{where}"
        return UndefinedVariable(message, hint)
