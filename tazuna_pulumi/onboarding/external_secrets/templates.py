"""Converts the templates of an ExternalSecret to those of a GenesisSecret."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...core.problems import Location, ProblemError, error, quote
from ...core.tree import Text
from ...gocompat.template_functions import FUNCTIONS
from ...gocompat.template_lexer import RawAction, Token, closed_actions
from ...gocompat.template_syntax import parse_template
from ...gocompat.template_tree import Action, Dot, Field, Part, used_names
from .catalogue import Catalogue, Scope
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


def templates_of(template: Template, scope: Scope, catalogue: Catalogue) -> dict[Text, Text]:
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
                texts[item.key] = catalogue.template(scope, source.name, item.key)
    return texts | template.data


def convert(text: Text, certain: Collection[str]) -> Converted:
    """Rewrite a template so that it gives here what it gives in the operator.

    `certain` are the keys that exist whatever the source holds. Raises ProblemError.
    """
    edits: list[_Edit] = []
    for action, at_root in _with_scope(closed_actions(text)):
        for token in action.tokens:
            if token.text in ("bcrypt", "htpasswd"):
                message = f"{quote(token.text)} has a random salt, so no other tool gives its hash"
                raise error(text.at, message)
        edits += _edits(action, certain, at_root)
    adapted = _edited(text, edits)
    try:
        parts = _parsed(adapted, text.at)
    except ProblemError as raised:
        hint = RENDER if "${" in text else ""
        raise error(text.at, raised.problems[0].message, hint) from None
    match parts:
        case [Action(_, Field(Dot(), name))]:
            return Converted(adapted, {name}, name)
    return Converted(adapted, set(used_names(parts)), "")


def with_prefix(text: str, prefix: str, at: Location) -> tuple[str, set[str]]:
    """Rewrite a converted template for keys that have a prefix, and name the keys that it uses."""
    edits = []
    for action, at_root in _with_scope(closed_actions(text)):
        starts = [each.start + each.text.index(".") + 1 for each in _key_fields(action, at_root)]
        starts += [key.start + 1 for key, _ in _indexed_keys(action, at_root)]
        edits += [_Edit(start, start, prefix) for start in starts]
    adapted = _edited(text, edits)
    before, after = (set(used_names(_parsed(each, at))) for each in (text, adapted))
    if None in before or after != {f"{prefix}{name}" for name in before}:
        message = "a template takes all keys, and would see those of the Secret's other writers"
        raise error(at, message, "name each key in it")
    return adapted, set(filter(None, before))


def _parsed(text: str, at: Location) -> list[Part]:
    return parse_template(text, [*FUNCTIONS, "index"], lambda _: at)


def _edited(text: str, edits: Iterable[_Edit]) -> str:
    pieces, done = [], 0
    for edit in sorted(edits):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join(pieces) + text[done:]


def _with_scope(actions: Iterable[RawAction]) -> Iterator[tuple[RawAction, bool]]:
    """Yield each action, and whether the dot in it is still the fetched keys."""
    sets_dot: list[bool] = []
    for action in actions:
        if action.keyword in ("else", "end") and sets_dot:
            sets_dot.pop()
        yield action, not (sets_dot and sets_dot[-1])
        words = [token.text for token in action.tokens[:2]]
        if action.keyword in ("if", "else", "with", "range"):
            sets_dot.append("with" in words or "range" in words or any(sets_dot[-1:]))


def _key_fields(action: RawAction, at_root: bool) -> Iterator[Token]:
    """Yield the tokens that name a fetched key, such as `.a` and `$.a`."""
    if at_root:
        yield from (token for token in action.fields_of_dot() if token.text != ".")
    yield from (token for token in action.tokens if token.text.startswith("$."))


def _indexed_keys(action: RawAction, at_root: bool) -> Iterator[tuple[Token, list[str]]]:
    """Yield the "a" of each `index . "a"`, with the two words after it."""
    words = [*(token.text for token in action.tokens), "}}"]
    roots = (["index", "$"], ["index", "."]) if at_root else (["index", "$"],)
    for position, token in enumerate(action.tokens):
        if token.is_string and words[max(position - 2, 0) : position] in roots:
            yield token, words[position + 1 : position + 3]


def _edits(action: RawAction, certain: Collection[str], at_root: bool) -> Iterator[_Edit]:
    for field in _key_fields(action, at_root):
        start, name = field.text.split(".")[:2]
        # To the operator, these are keys like any other.
        if name in ("Environment", "Vars"):
            end = field.start + len(f"{start}.{name}")
            yield _Edit(field.start, end, f'(index {start or "."} "{name}")')
    for key, following in _indexed_keys(action, at_root):
        # In Go, `index` gives empty text for an absent key.
        ends_there = following[0] in ("|", ")", "}}") and following != ["|", "default"]
        if ends_there and key.text[1:-1] not in certain:
            yield _Edit(key.end, key.end, ' | default ""')
