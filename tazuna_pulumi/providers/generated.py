"""The `generated` provider: random values, which the Pulumi stack makes once and then keeps."""

import base64
import re
import secrets
import string
from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field as ModelField

from ..contract import (
    UNKNOWN,
    Answer,
    Cause,
    Caution,
    Failure,
    Field,
    Fields,
    Later,
    Model,
    Provider,
    Request,
    Starter,
    Text,
    Unknown,
    Value,
    quote,
)
from ..contract.config import EMPTY, Count, Flag, OneOf
from ..contract.json_values import json_object
from ..contract.problems import Report, choices, not_public

TYPE = "generated"
PREVIOUS = ".previous"

_DEFAULT_LENGTH = 32
_MAX_LENGTH = 65536
_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*", re.ASCII)
_OUTDATED_SETTINGS = Caution(
    "was made with other settings, and stays as it is",
    'change its "rotation" to have a new one made with these',
    advisory=True,
)


class Kept(TypedDict):
    """What the stack keeps of a value. Part of the stored format."""

    value: str
    """The value in base64, as is `previous`."""
    previous: str | None
    settings: str
    serial: NotRequired[int]
    """Counts its values, also a restored one. Early stacks have none, which counts as 0."""
    previousSettings: NotRequired[str]
    previousRotation: NotRequired[str]
    """Absent before the first rotation. An adopted `previous` and early stacks lack it too."""
    earlierRotations: NotRequired[list[str]]
    """The latest rotations that it has left, oldest first."""
    restored: NotRequired[bool]
    """The last change of its rotation came with `restore`."""


class Recipe(Model):
    length: Count | None = ModelField(None, description="In characters; 32 without bytes.")
    characters: Text = ModelField(EMPTY, description="Each one; by default letters and digits.")
    size: Count | None = ModelField(None, alias="bytes", description="In place of length.")
    encoding: Annotated[Text, OneOf("base64", "hex", "raw")] = ModelField(
        EMPTY, description="Of bytes; base64 by default."
    )
    rotation: Text = ModelField(EMPTY, description="Any text. A change makes a new value.")
    restore: Flag = ModelField(
        False, description="Going back to the previous rotation brings its value back."
    )

    def check(self, report: Report) -> None:
        characters = self.characters
        if self.size and (self.length or characters):
            message = '"bytes" cannot stand beside "length" or "characters"'
            report.error(self.at, message, "keep one of them")
        if self.encoding and not self.size:
            report.error(self.encoding.at, '"encoding" needs "bytes"')
        if max(self.length or 0, self.size or 0) > _MAX_LENGTH:
            report.error(
                self.at, f"a generated value has at most {_MAX_LENGTH} characters or bytes"
            )
        if len(set(characters)) == 1:
            report.error(characters.at, '"characters" needs at least two different ones')
        elif re.search("a-[fz]|A-[FZ]|0-9", characters):
            hint = 'write out each one, and put a "-" that is meant last'
            report.error(characters.at, '"characters" takes no ranges', hint)
        report.add(*(not_public(text) for text in (characters, self.rotation) if text.at.tainted))

    def settings(self) -> str:
        """Describe the recipe without its rotation. The text is part of the stored format."""
        if self.size:
            return f"{self.size} bytes as {self.encoding or 'base64'}"
        return f"{self.length or _DEFAULT_LENGTH} of {self._alphabet()}"

    def make(self) -> bytes:
        if not self.size:
            alphabet, length = self._alphabet(), self.length or _DEFAULT_LENGTH
            return "".join(secrets.choice(alphabet) for _ in range(length)).encode()
        data = secrets.token_bytes(self.size)
        if self.encoding == "hex":
            return data.hex().encode()
        return data if self.encoding == "raw" else base64.b64encode(data)

    def _alphabet(self) -> str:
        # A character that is listed twice is no more likely for it.
        return "".join(sorted(set(self.characters or string.ascii_letters + string.digits)))


class GeneratedConfig(Model):
    values: dict[Text, Recipe] = ModelField(description="By the name that items uses.")

    def check(self, report: Report) -> None:
        for name in self.values:
            if name.at.tainted:
                report.add(not_public(name))
            elif not _NAME.fullmatch(name) or name.endswith(PREVIOUS):
                hint = f'use letters, digits, "-", "_" and ".", and do not end it with "{PREVIOUS}"'
                report.error(name.at, f"{quote(name)} cannot name a generated value", hint)


class Generated(Provider[GeneratedConfig]):
    Config = GeneratedConfig
    local = True
    starter = Starter(block="{values: {password: {length: 32}}}")

    @property
    def _origin(self) -> str:
        return f"the generated values of {quote(self.name)}"

    def identity(self) -> Hashable:
        return type(self), self.name

    def check_key(self, request: Request, key: str) -> None:
        if key.removesuffix(PREVIOUS) not in self.config.values:
            hint = choices(key, self.config.values, "declared values")
            raise Failure(Cause.NOT_FOUND, f"{quote(key)} is not in {self._origin}", hint)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        if TYPE not in self.run.supplied:
            message = (
                f"this command cannot know {self._origin}: only the Pulumi stack's state has them"
            )
            hint = "use `pulumi preview`, or --manifest"
            raise Failure(Cause.UNAVAILABLE, message, hint)
        return {request: self._answer(request) for request in requests}

    def _answer(self, request: Request) -> Answer:
        # Given this provider's name and a value's, it returns an awaitable of the value's `Kept`.
        promise = self.run.supplied[TYPE]
        asked = {key.removesuffix(PREVIOUS) for key in request.keys}
        every = request.all or request.whole
        names = [name for name in self.config.values if every or name in asked]

        def then(arrived: Sequence[Any]) -> Fields:
            return self._fields(dict(zip(names, arrived, strict=True)), request)

        meanwhile = self._fields(dict.fromkeys(names, UNKNOWN), request)
        return Later(meanwhile, [promise(self.name, name) for name in names], then)

    def _fields(self, found: Mapping[Text, Kept | Unknown], request: Request) -> Fields:
        current: dict[str, Field] = {}
        earlier: dict[str, Field] = {}
        hints = {}
        warnings: dict[str, list[Caution]] = {}
        for name, kept in found.items():
            if kept is UNKNOWN:
                current[name] = earlier[name + PREVIOUS] = UNKNOWN
                continue
            current[name] = Value(base64.b64decode(kept["value"]))
            if (previous := kept.get("previous")) is not None:
                earlier[name + PREVIOUS] = Value(base64.b64decode(previous))
            hints[name + PREVIOUS] = 'there is none before the first rotation: set "optional: true"'
            if kept["settings"] != self.config.values[name].settings():
                warnings[name] = [_OUTDATED_SETTINGS]
        whole = json_object(current) if request.whole else None
        return Fields(
            self._origin,
            current | earlier,
            rest=current,
            hints=hints,
            warnings=warnings,
            whole=whole,
        )
