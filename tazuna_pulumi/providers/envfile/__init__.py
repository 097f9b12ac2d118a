"""The `envfile` provider: one dotenv file."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from ...contract import Answer, Model, Provider, Request, Starter, Text, Value
from ...contract.config import EMPTY, Filled, OneOf

DotenvDialect = Annotated[
    Text,
    OneOf("dotenv", "tazuna"),
    Field(description="Settles values that python-dotenv and Tazuna read differently."),
]


class EnvFileConfig(Model):
    path: Filled = Field(description="Relative to the folder of the root tazuna.yaml.")
    dialect: DotenvDialect = EMPTY


class EnvFile(Provider[EnvFileConfig]):
    Config = EnvFileConfig
    local = True
    starter = Starter(
        block="{path: secrets.env}",
        field="PASSWORD",
        files={"secrets.env": "# Git ignores this file.\nPASSWORD=change-me\n"},
    )

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from .reading import Reading

        file = self.run.file(self.config.path)
        text = self.run.read_text(file)
        reading = Reading(text, file.name, self.config.dialect)
        whole = Value(text.encode()) if any(request.whole for request in requests) else None
        return {request: reading.answer(request)._replace(whole=whole) for request in requests}
