"""Converts the templates of an ExternalSecret to those of a GenesisSecret."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...core.problems import ProblemError, error, quote
from ...core.tree import Text
from ...gocompat.template_functions import FUNCTIONS
from ...gocompat.template_lexer import RawAction, closed_actions
from ...gocompat.template_syntax import Action, Dot, Field, parse_template, used_names
from .catalogue import Catalogue
from .models import Template
from .resources import RENDER, refuse_fields, require_usual


class Converted(NamedTuple):
    text: str
    uses: set[str | None]
    """The keys that it names. None stands for any."""
    copies: str
    """The key whose value it gives unchanged, if it does no more."""


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def templates_of(template: Template, namespace: str, catalogue: Catalogue) -> dict[Text, Text]:
    """Return the templates by key. Raises ProblemError."""
    require_usual(template.engine_version, "engineVersion", "v2")
    require_usual(template.merge_policy, "mergePolicy", "Replace", "Merge")
    texts = {}
    for each in template.template_from:
        refuse_fields(
            each,
            secret="keeps a template in a Secret, whose text must not reach a file",
            literal="makes keys that are known only once it is rendered",
        )
        require_usual(each.target, "target", "Data", "data")
        require_usual(each.values_decoding_strategy, "valuesDecodingStrategy", "None")
        if source := each.config_map:
            for item in source.items:
                require_usual(item.template_as, "templateAs", "Values")
                texts[item.key] = catalogue.template(namespace, source.name, item.key)
    return texts | template.data


def convert(text: Text, certain: Collection[str]) -> Converted:
    """Rewrite a template so that it gives here what it gives in the operator.

    `certain` are the keys that exist whatever the source holds. Raises ProblemError.
    """
    pieces, done = [], 0
    for action in closed_actions(text):
        for token in action.tokens:
            if token.text in ("bcrypt", "htpasswd"):
                message = f"{quote(token.text)} has a random salt, so no other tool gives its hash"
                raise error(text.at, message)
        for edit in sorted(_edits(action, certain)):
            pieces += [text[done : edit.start], edit.text]
            done = edit.end
    adapted = "".join(pieces) + text[done:]
    try:
        parts = parse_template(adapted, [*FUNCTIONS, "index"], lambda _: text.at)
    except ProblemError as raised:
        hint = RENDER if "${" in text else ""
        raise error(text.at, raised.problems[0].message, hint) from None
    match parts:
        case [Action(_, Field(Dot(), name))]:
            return Converted(adapted, {name}, name)
    return Converted(adapted, set(used_names(parts)), "")


def _edits(action: RawAction, certain: Collection[str]) -> Iterator[_Edit]:
    for field in action.fields_of_dot():
        # To the operator, these are keys like any other.
        if (name := field.text.split(".")[1]) in ("Environment", "Vars"):
            yield _Edit(field.start, field.start + len(f".{name}"), f'(index . "{name}")')
    tokens = action.tokens
    words = [*(token.text for token in tokens), "}}"]
    for position, token in enumerate(tokens):
        match words[position : position + 5]:
            case ["|", "urlquery", "|" | ")" | "}}", *_]:
                end = tokens[position + 1].end
                yield _Edit(token.start, end, '| urlencode | replace "%20" "+"')
            case ["index", ".", _, "|", "default"]:
                pass
            case ["index", ".", _, "|" | ")" | "}}", *_]:
                # In Go, `index` gives empty text for an absent key.
                key = tokens[position + 2]
                if key.is_string and key.text[1:-1] not in certain:
                    yield _Edit(key.end, key.end, ' | default ""')
