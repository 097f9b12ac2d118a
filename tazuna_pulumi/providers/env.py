"""The `env` provider: variables of the process, as CI systems give them."""

import os
from collections.abc import Mapping, Sequence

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
    Value,
)

_ORIGIN = "the environment"
_EMPTY = Caution(
    f"is empty in {_ORIGIN}", "CI systems give that for a secret that is not set or not shared"
)


class Environment(Provider[Model]):
    local = True
    starter = Starter(
        field="APP_PASSWORD", commands=("read -rs APP_PASSWORD && export APP_PASSWORD",)
    )

    def check(self, request: Request) -> None:
        if request.uri:
            raise Failure(Cause.INVALID, 'the environment takes no "uri"', "remove it")
        if request.whole:
            message = '"whole" cannot be used with the environment'
            raise Failure(Cause.INVALID, message, "name each variable under items")
        if request.all and not request.match:
            message = '"all" needs "match" here, or it would take every variable of the process'
            raise Failure(Cause.INVALID, message, 'write, for example, all: {match: "^APP_"}')

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        values = {name: Value(os.fsencode(text)) for name, text in os.environ.items()}
        # They hold the stack's passphrase and its decrypted config, and differ between commands.
        rest = {name: value for name, value in values.items() if not name.startswith("PULUMI_")}
        warnings = {name: [_EMPTY] for name, value in values.items() if not value}
        return dict.fromkeys(requests, Fields(_ORIGIN, values, rest, warnings=warnings))
