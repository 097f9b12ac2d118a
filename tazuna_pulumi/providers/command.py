"""The `command` provider: what a program prints, such as a password manager's command."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from ..contract import (
    Answer,
    Cause,
    Caution,
    Failure,
    Fields,
    Model,
    Provider,
    Request,
    Starter,
    Text,
    Value,
    quote,
)
from ..contract.config import EMPTY, Count, OneOf
from ..contract.json_values import parse_json, stored_fields
from ..contract.problems import ProblemError, Report, not_public
from ..contract.tools import WORKERS, CircuitBreaker, answer_each, decode_text, run_tool
from .envfile import DotenvDialect

_ALLOWED = "TAZUNA_PULUMI_COMMANDS"
_ITEM = "{item}"
_SCHEME = "command://"
_ITEM_IN_OPTION_NAME = re.compile(r"-[^=]*\{item\}")
# What programs print with status 0 when they have no value: `pass` for a folder, and vals or jq for
# a key that is not there.
_NO_VALUE_SIGNS = (
    (r".*\n(?:├──|└──|[|`]--) ", Caution("looks like the listing of a folder", "name one entry")),
    (
        r"(?:<nil>|<no value>|null|None|undefined)\s*\Z",
        Caution("is what programs print for a key that is missing", "check the item's name"),
    ),
)


class CommandConfig(Model):
    run: tuple[Text, ...] = Field(description="The program and its arguments, with {item} in one.")
    format: Annotated[Text, OneOf("text", "bytes", "json", "dotenv")] = Field(
        EMPTY, description="Of what it prints; text by default."
    )
    dialect: DotenvDialect = EMPTY
    parallel: Count = Field(1, description="How many calls may run at a time.")

    def check(self, report: Report) -> None:
        program = self.run[0] if self.run else EMPTY
        if not program or _ITEM in program:
            hint = 'write a list with one word in each entry, as in [pass, show, "{item}"]'
            report.error(self.at, '"run" must start with the name of a program', hint)
        for argument in self.run:
            # Every user of the machine can see a process's arguments.
            if argument.at.tainted:
                report.add(not_public(argument))
            elif "\0" in argument:
                report.error(argument.at, "an argument cannot hold a NUL character")
            elif _ITEM_IN_OPTION_NAME.match(argument):
                hint = 'write "--name={item}", or give the item an entry of its own'
                report.error(argument.at, "here the item would choose an option", hint)
        if self.dialect and self.format != "dotenv":
            report.error(self.dialect.at, '"dialect" needs "format: dotenv"')
        if self.parallel > WORKERS:
            report.error(self.at, f'"parallel" can be at most {WORKERS}')


class Command(Provider[CommandConfig]):
    Config = CommandConfig
    starter = Starter(
        block='{run: [pass, show, "{item}"]}',
        uri="command://app",
        field="value",
        first_step="In tazuna.yaml, name the command that prints your secret, and its item.",
        commands=(f"export {_ALLOWED}=pass",),
    )

    def check(self, request: Request) -> None:
        item = _item(request)
        if request.uri and not request.uri.startswith(_SCHEME):
            raise Failure(Cause.INVALID, "this is not a command's uri", f"write {_SCHEME}<item>")
        takes_item = any(_ITEM in argument for argument in self.config.run)
        if takes_item and not item:
            hint = f'write "uri: {_SCHEME}<item>"'
            raise Failure(Cause.INVALID, f'"run" has {_ITEM}, and this names no item', hint)
        if item and not takes_item:
            hint = f'put "{_ITEM}" among its arguments, or remove the uri'
            raise Failure(Cause.INVALID, f'"run" has no {_ITEM}, so it would not get this', hint)
        if item.lstrip().startswith("-") or not item.isprintable():
            message = 'an item cannot start with "-", or hold a control character'
            raise Failure(Cause.INVALID, message, "the command could take it for an option")

    def check_key(self, request: Request, key: str) -> None:
        if key != "value" and self.config.format not in ("json", "dotenv"):
            message = f'this command\'s output has the one key "value", and no {quote(key)}'
            hint = 'write "value: {mapTo: ...}", or set "format" to json or dotenv'
            raise Failure(Cause.INVALID, message, hint)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        program, parallel = self.config.run[0], self.config.parallel
        if program not in map(str.strip, os.environ.get(_ALLOWED, "").split(",")):
            message = f"the command {quote(program)} is not allowed to run"
            hint = f"if you trust it, add it to {_ALLOWED}, which lists names with commas between"
            raise Failure(Cause.DENIED, message, hint)
        # Some programs damage their own files if they run twice at a time, for whichever provider.
        turn = self.run.once((Command, program, parallel), lambda: threading.Semaphore(parallel))
        breaker = CircuitBreaker()

        def read(item: str) -> tuple[str, bytes]:
            with turn, breaker:
                done = run_tool(
                    [argument.replace(_ITEM, item) for argument in self.config.run],
                    timeout=self.run.timeout,
                    install_hint='install it, and give each word of "run" an entry of its own',
                    folder=self.run.file(".").path,
                )
            call = f"{quote(program)} for {quote(item)}" if item else quote(program)
            hint = "what it printed is not shown, as it may hold a value: run it yourself to see"
            if done.returncode:
                message = f"the command {call} ended with status {done.returncode}"
                raise Failure(Cause.UNAVAILABLE, message, hint)
            if not (done.stdout if self.config.format == "bytes" else done.stdout.strip()):
                raise Failure(Cause.NOT_FOUND, f"the command {call} printed no value", hint)
            return f"the output of {call}", done.stdout

        def answer(found: tuple[str, bytes], request: Request) -> Answer:
            try:
                return self._fields(*found, request)
            except ProblemError as failure:
                return failure

        return answer_each(requests, _item, read, answer, workers=parallel)

    def _fields(self, origin: str, output: bytes, request: Request) -> Fields:
        if self.config.format == "json":
            document = parse_json(output)
            if not (document and isinstance(document, dict)):
                hint = 'for anything else, set "format: text"'
                raise Failure(Cause.UNREADABLE, f"{origin} is no JSON object with keys", hint)
            return stored_fields(origin, output, request)
        if self.config.format == "dotenv":
            from .envfile.reading import Reading

            text = decode_text(output, origin)
            reading = Reading(text, origin, self.config.dialect)
            if not reading.values:
                raise Failure(Cause.NOT_FOUND, f"{origin} sets no variable")
            return reading.answer(request)._replace(whole=Value(text.encode()))
        value = Value(output if self.config.format == "bytes" else _without_line_end(output))
        doubts = [caution for sign, caution in _NO_VALUE_SIGNS if re.match(sign.encode(), output)]
        return Fields(origin, {"value": value}, item_warnings=doubts, whole=value)


def _item(request: Request) -> str:
    return request.uri.removeprefix(_SCHEME)


def _without_line_end(output: bytes) -> bytes:
    return output[:-2] if output.endswith(b"\r\n") else output.removesuffix(b"\n")
