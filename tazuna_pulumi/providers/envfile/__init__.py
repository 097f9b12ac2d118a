"""The `envfile` provider: one dotenv file."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from ...contract.answers import Answer, Request
from ...contract.provider import Provider
from ...text.files import read_text
from ...text.models import Filled, Model, OneOf
from ...text.tree import EMPTY, Text
from ...values import Value


class EnvFileConfig(Model):
    path: Filled = Field(description="Relative to the folder of the root tazuna.yaml.")
    dialect: Annotated[Text, OneOf("dotenv", "tazuna")] = Field(
        EMPTY, description="Settles values that python-dotenv and Tazuna read differently."
    )


class EnvFile(Provider[EnvFileConfig]):
    Config = EnvFileConfig
    local = True

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from .reading import Reading

        file = self.run.root.beside(self.config.path)
        # A named pipe gives its text once, however many providers name it.
        text = self.run.once(file.path, lambda: read_text(file, self.run.timeout))
        reading = Reading(text, file.name, self.config.dialect)
        whole = Value(text.encode()) if any(request.whole for request in requests) else None
        return {request: reading.answer(request)._replace(whole=whole) for request in requests}
