"""The keys that an ExternalSecret's template gives, as templates of a GenesisSecret."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...core.problems import ProblemError, error, quote
from ...core.tree import Text
from ...gocompat.template_functions import FUNCTIONS
from ...gocompat.template_syntax import ANY_STRING, Action, Dot, Field, parse_template, used_names
from .catalogue import Catalogue
from .models import Template
from .refusals import refuse_fields, require_usual
from .resources import RENDER

_ACTION = re.compile(rf"\{{\{{(?:{ANY_STRING}|(?!\{{\{{|\}}\}})(?s:.))*+\}}\}}")
_ENDS = r"(?=\s*(?:[|)]|-?\}\}))"
# Strings are matched to get past them.
_DIFFERENT = re.compile(
    rf"\bindex\s+\.\s+(?P<key>{ANY_STRING}){_ENDS}(?!\s*\|\s*default\b)"
    rf"|(?P<query>\|\s*urlquery){_ENDS}|(?<![.\w])(?P<salted>bcrypt|htpasswd)\b|{ANY_STRING}"
    r"|(?<![\w)])\.(?P<variable>Environment|Vars)\b"
)


class Converted(NamedTuple):
    text: str
    uses: set[str | None]
    """The keys that it names. None stands for any."""
    copies: str
    """The key whose value it gives unchanged, if it does no more."""


def templates_of(template: Template, namespace: str, catalogue: Catalogue) -> dict[Text, Text]:
    """By key. Raises ProblemError."""
    require_usual(template.engine_version, "engineVersion", "v2")
    require_usual(template.merge_policy, "mergePolicy", "Replace", "Merge")
    return {**dict(_from_config_maps(template, namespace, catalogue)), **template.data}


def _from_config_maps(
    template: Template, namespace: str, catalogue: Catalogue
) -> Iterator[tuple[Text, Text]]:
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
                yield item.key, catalogue.template(namespace, source.name, item.key)


def convert(text: Text, certain: Collection[str]) -> Converted:
    """`certain` are the keys that exist whatever the source holds. Raises ProblemError."""

    def adapt(found: re.Match[str]) -> str:
        if found["salted"]:
            message = f"{quote(found['salted'])} has a random salt, so no other tool gives its hash"
            raise error(text.at, message)
        if found["variable"]:
            # To the operator it is a key like any other.
            return f'(index . "{found["variable"]}")'
        if found["query"]:
            return '| urlencode | replace "%20" "+"'
        # In Go, `index` gives empty text for an absent key.
        absent = found["key"] and found["key"][1:-1] not in certain
        return f'{found[0]} | default ""' if absent else found[0]

    adapted = _ACTION.sub(lambda action: _DIFFERENT.sub(adapt, action[0]), text)
    try:
        parts = parse_template(adapted, [*FUNCTIONS, "index"], lambda _: text.at)
    except ProblemError as raised:
        raise error(text.at, raised.problems[0].message, RENDER * ("${" in text)) from None
    match parts:
        case [Action(_, Field(Dot(), name))]:
            return Converted(adapted, {name}, name)
    return Converted(adapted, set(used_names(parts)), "")
