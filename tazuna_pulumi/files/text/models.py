"""The base of every file model, and validation that reports all problems with their places."""

import re
from collections.abc import Hashable, Iterator, Mapping, Set
from functools import cache
from traceback import walk_tb
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import ErrorDetails, core_schema

from ...core.problems import NOWHERE, Location, Problem, Report, not_checked, quote
from ...core.tree import Map, Node, Null, Seq, Tainted, Text

FREE_PREFIX = "x-"
"""Fields whose names start with this are not read, so they can hold YAML anchors."""
_PACKAGE = "tazuna_pulumi."
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "on"), True),
    **dict.fromkeys(("false", "no", "n", "off"), False),
}
_LOOPBACK = re.compile(r"http://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?(/|$)")
_EXPECTED = {
    "is_instance_of": "text",
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_parsing": "a whole number",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}
_UNVALIDATED = GetPydanticSchema(lambda *_: core_schema.any_schema())


class OneOf:
    """Marks a Text field that is empty or one of `choices`."""

    def __init__(self, *choices: str) -> None:
        self._choices = choices

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return {"enum": [*self._choices, ""]}

    def _check(self, text: Text) -> Text:
        if text and text not in self._choices:
            raise ValueError(f"must be {' or '.join(map(quote, self._choices))}")
        return text


def boolean(node: object) -> object:
    """Convert YAML's words for true and false. Anything else is returned unchanged."""
    return _BOOLEANS.get(node.lower(), node) if isinstance(node, Text) else node


def _count(node: object) -> int:
    if not (isinstance(node, Text) and re.fullmatch("[1-9][0-9]{0,17}", node)):
        raise ValueError("must be a whole number above 0")
    return int(node)


def _not_empty(text: Text) -> Text:
    if not text:
        raise ValueError("must not be empty")
    return text


def _http_address(text: Text) -> Text:
    if text and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", text):
        raise ValueError("must be an http or https address, without credentials")
    return text


def is_secure_address(text: str) -> bool:
    """Tell whether a token that is sent there cannot be read on the way."""
    return text.startswith("https://") or bool(_LOOPBACK.match(text))


def _secure_address(text: Text) -> Text:
    if text and not is_secure_address(text):
        raise ValueError("must start with https://, as it is sent a token")
    return text


def _variable_name(text: Text) -> Text:
    if text and not re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII):
        raise ValueError('must be the name of a variable, without "$", and not its value')
    return text


def _without_nulls(node: object, info: ValidationInfo) -> object:
    """Report each null. Its key stays, so that nothing else is reported as missing it."""
    if not isinstance(node, Map):
        return node
    filled = dict(node)
    for key, value in node.items():
        if isinstance(value, Null):
            filled[key] = Text.of("", value.at)
            if info.context:
                hint = (
                    'write "" for an empty value, and put any other in single quotes: '
                    'YAML takes "#" for the start of a comment'
                )
                info.context.error(key.at, f"{quote(key)} is null", hint)
    return filled


Flag = Annotated[bool, Field(strict=True), BeforeValidator(boolean)]
Count = Annotated[int, BeforeValidator(_count)]
Filled = Annotated[Text, AfterValidator(_not_empty)]
HttpAddress = Annotated[Text, AfterValidator(_http_address)]
SecureAddress = Annotated[Text, AfterValidator(_secure_address), AfterValidator(_http_address)]
"""An HttpAddress that is https, or on this machine."""
VariableName = Annotated[Text, AfterValidator(_variable_name)]
TextMap = Annotated[dict[Text, Text], BeforeValidator(_without_nulls)]
Ignored = Annotated[Any, Field(repr=False)]


class Model(BaseModel):
    """A mapping whose field names may have any letter case, and in which null equals absent."""

    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, defer_build=True, hide_input_in_errors=True
    )

    at: SkipJsonSchema[Annotated[Location, _UNVALIDATED]] = Field(NOWHERE, repr=False)

    _collects_unknown: ClassVar[str] = ""
    """The field that receives unknown keys. Without one, they are errors."""
    instead_of: ClassVar[Mapping[str, str]] = {}
    """The hint for each field that people expect here and that does not exist, in lower case."""

    def check(self, report: Report) -> None:
        """Report what field types alone cannot say."""

    @model_validator(mode="before")
    @classmethod
    def _match_fields(cls, node: object, info: ValidationInfo) -> object:
        if isinstance(node, Null):
            return {"at": node.at}
        if not isinstance(node, Map):
            return node
        report: Report = info.context or Report()
        names = field_names(cls)
        fields: dict[str, object] = {"at": node.at}
        unknown = {}
        for key, value in node.items():
            name = names.get(key.lower())
            if name is None:
                if not key.lower().startswith(FREE_PREFIX):
                    unknown[key] = value
            elif name in fields:
                report.error(key.at, f"{quote(name)} is set twice, in different letter case")
            elif not isinstance(value, Null):
                fields[name] = value
                for each in value if isinstance(value, Seq) else (value,):
                    if isinstance(each, Text) and each.at.unread:
                        report.add(not_checked(each.at))
        if cls._collects_unknown:
            fields[cls._collects_unknown] = unknown
        else:
            for key in unknown:
                hint = cls.instead_of.get(key.lower(), "")
                report_unknown(
                    key, list(names.values()), report, hint, _holders(cls).get(key.lower())
                )
        return fields

    @model_validator(mode="after")
    def _run_check(self, info: ValidationInfo) -> Self:
        if info.context:
            self.check(info.context)
        return self


M = TypeVar("M", bound=Model)


def frozen(setting: object) -> Hashable:
    """Return a key that is equal for equal settings, wherever they stand in a file."""
    if isinstance(setting, BaseModel):
        place = "at" if isinstance(setting, Model) else None
        return type(setting), frozen({name: value for name, value in setting if name != place})
    if isinstance(setting, Mapping):
        return frozenset((key, frozen(value)) for key, value in setting.items())
    if isinstance(setting, Set):
        return frozenset(setting)
    if isinstance(setting, list | tuple):
        return tuple(map(frozen, setting))
    # What cannot be compared is taken to differ, which costs a read and never a wrong value.
    return setting if isinstance(setting, Hashable) else id(setting)


@cache
def field_names(model: type[Model]) -> dict[str, str]:
    """Return the names that a file may use, by their lower-case form."""
    hidden = ("at", model._collects_unknown)
    names = (field.alias or name for name, field in model.model_fields.items())
    return {name.lower(): name for name in names if name not in hidden}


@cache
def _holders(model: type[Model]) -> dict[str, str]:
    """Return, by the lower-case name of each field further down, the field that it stands under."""
    found: dict[str, str] = {}
    seen = {model}
    pending = _fields_of(model)
    for holder, kind in pending:
        pending += [(holder, each) for each in get_args(kind)]
        if isinstance(kind, type) and issubclass(kind, Model) and kind not in seen:
            seen.add(kind)
            found = dict.fromkeys(field_names(kind), holder) | found
            pending += _fields_of(kind)
    return found


def _fields_of(model: type[Model]) -> list[tuple[str, Any]]:
    return [(field.alias or name, field.annotation) for name, field in model.model_fields.items()]


def report_unknown(
    key: Text, known: list[str], report: Report, own_hint: str = "", holder: str | None = None
) -> None:
    """`holder` is a field further down that has one of this name."""
    hint = f'remove it, or start its name with "{FREE_PREFIX}"'
    if holder:
        hint = f'move it under "{holder}", which has a field of this name'
    hint = own_hint or report.suggest(key, known) or hint
    report.error(key.at, f"unknown field {quote(key)}", hint)


def validate(model: type[M], node: Node, report: Report) -> M | None:
    """Build `model` from `node`, and add its problems to `report`.

    Invalid parts are cut out of the tree and the rest is returned, so that later checks still find
    their own problems in the same run.
    """
    context: Report | None = report
    while True:
        try:
            return model.model_validate(node, context=context)
        except ValidationError as failure:
            details = failure.errors(include_url=False)
        _raise_foreign(model, details)
        trails = [list(_walk(node, detail["loc"])) for detail in details]
        if context:
            for detail, trail in zip(details, trails, strict=True):
                report.add(_describe(detail, trail, node))
        if not all(trails):
            return None
        _cut([trail[-1] for trail in trails])
        context = None  # What fails from here on follows from the cuts.


def _raise_foreign(model: type[Model], details: list[ErrorDetails]) -> None:
    """Raise again what another package's validator raised: its text may quote a value."""
    if model.__module__.startswith(_PACKAGE):
        return
    for detail in details:
        if isinstance(raised := detail.get("ctx", {}).get("error"), Exception):
            frames = [frame for frame, _ in walk_tb(raised.__traceback__)]
            if not frames or frames[-1].f_globals is not globals():
                raise raised


class _Step(NamedTuple):
    container: Any
    key: Any


def _walk(node: Any, path: tuple[int | str, ...]) -> Iterator[_Step]:
    """Yield each container and key along `path`, as far as it exists in the tree."""
    for step in path:
        if isinstance(node, Map) and step not in node:
            step = next((key for key in node if key.lower() == str(step).lower()), step)
        if not (isinstance(node, Seq) or (isinstance(node, Map) and step in node)):
            return
        yield _Step(node, step)
        node = node[step]  # type: ignore[index]


def _cut(places: list[_Step]) -> None:
    for container, key in places:
        container[key] = None
    for container in {id(container): container for container, _ in places}.values():
        if isinstance(container, Seq):
            container[:] = [each for each in container if each is not None]
        else:
            for key in [key for key, each in container.items() if each is None]:
                del container[key]


def _describe(detail: ErrorDetails, trail: list[_Step], root: Node) -> Problem:
    kind, path = detail["type"], detail["loc"]
    node: Node = trail[-1].container[trail[-1].key] if trail else root
    # pydantic's path has plain copies of the keys, and those of a mapping can be tainted.
    tainted = {key for step in trail for key in step.container if isinstance(key, Tainted)}
    field = next((step for step in reversed(path) if isinstance(step, str)), None)
    subject = "this" if field is None or node.at.tainted or field in tainted else quote(field)
    if path and isinstance(path[-1], int):
        subject = f"each entry of {subject}"
    if kind == "missing":
        return Problem(node.at, f"{subject} is required")
    if kind == "value_error":
        return Problem(node.at, f"{subject} {detail['ctx']['error']}")
    expected = _EXPECTED.get(kind) or detail["msg"].partition("Input should be ")[2]
    expected = expected or "something else"
    hint = "if this is a value, put it in single quotes" if expected == "text" else ""
    return Problem(node.at, f"{subject} must be {expected}", hint)
