"""The provider type `toml`: each table of a TOML file is an item."""

import tomllib
from collections.abc import Mapping, Sequence

from tazuna_pulumi.contract import Answer, Cause, Failure, Fields, Model, Provider, Request
from tazuna_pulumi.contract.config import Filled
from tazuna_pulumi.contract.json_values import json_fields


class TomlConfig(Model):
    path: Filled


class Toml(Provider[TomlConfig]):
    Config = TomlConfig
    local = True

    def check(self, request: Request) -> None:
        if not request.uri.startswith("toml://"):
            raise Failure(Cause.INVALID, "this is not a TOML uri", "write toml://<table>")

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        file = self.run.file(self.config.path)
        try:
            tables = tomllib.loads(self.run.read_text(file))
        except tomllib.TOMLDecodeError:  # Its text can quote a value.
            raise Failure(Cause.UNREADABLE, f"{file.name} is not valid TOML") from None

        def answer(request: Request) -> Fields | Failure:
            name = request.uri.removeprefix("toml://")
            origin = f"the table [{name}] of {file.name}"
            if not isinstance(table := tables.get(name), dict):
                return Failure(Cause.NOT_FOUND, f"{origin} does not exist")
            if not all(isinstance(value, str) for value in table.values()):
                # Parsing has already turned 1.10 into 1.1.
                return Failure(Cause.UNREADABLE, f"{origin} may hold only text", "add quotes")
            return json_fields(origin, table, request)

        return {request: answer(request) for request in requests}
