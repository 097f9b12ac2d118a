"""The `onepassword` provider: items of 1Password, through the `op` command or Connect."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from pydantic import Field

from ...contract import Answer, Cause, Failure, Model, Provider, Request, Text
from ...contract.config import EMPTY, HttpAddress
from ...contract.problems import Report
from ..external_secrets import Dialect

Item = dict[str, Any]

_FORM = "op://<host>/<vault>/<item>"


class OnePasswordConfig(Model):
    account: Text = Field(EMPTY, description="Passed to op as --account.")
    connect: HttpAddress = Field(EMPTY, description="A Connect server, to read from without op.")
    dialect: Dialect = EMPTY

    def check(self, report: Report) -> None:
        if self.account and self.connect:
            hint = 'remove "account": a Connect server belongs to one'
            report.error(self.account.at, '"account" cannot stand beside "connect"', hint)


class ItemName(NamedTuple):
    """A vault and an item, each by name or id."""

    vault: str
    item: str


def parse_uri(uri: str) -> ItemName:
    scheme, _, rest = uri.partition("://")
    parts = rest.split("/")
    if scheme.lower() != "op":
        raise ValueError('must start with "op://"' if uri else "is required")
    if len(parts) > 3:
        raise ValueError("has a part too many: fields are named under items")
    if len(parts) < 3 or not all(parts):
        raise ValueError("needs a host, a vault and an item")
    if re.search(r"[?#]", rest):
        raise ValueError('has "?" or "#", where Tazuna cuts it off: remove it, or write %3F or %23')
    try:
        name = ItemName(*(unquote(part, errors="strict") for part in parts[1:]))
    except UnicodeDecodeError:
        raise ValueError("has percent escapes that are not UTF-8") from None
    if re.search(r"%(?![0-9a-fA-F]{2})", rest):
        raise ValueError('has a "%" that starts no escape: write %25')
    if re.search(r"[\0-\x1f]", "".join(name)):
        raise ValueError("has a control character")
    return name


class OnePassword(Provider[OnePasswordConfig]):
    Config = OnePasswordConfig

    def check(self, request: Request) -> None:
        try:
            parse_uri(request.uri)
        except ValueError as reason:
            hint = f"write {_FORM}; the host is not used"
            if not request.uri.lower().startswith("op:"):
                hint += f'\nthe provider is "{self.name}"; spec.provider selects another'
            raise Failure(Cause.INVALID, f"the 1Password uri {reason}", hint) from None

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from .fields import answer

        names = {request: parse_uri(request.uri) for request in requests}
        distinct, timeout = list(dict.fromkeys(names.values())), self.run.timeout
        if address := self.config.connect.reveal():
            from .connect import Connect

            connect = Connect(address, timeout)
            items, read_file = connect.get_items(distinct), connect.read_file
        else:
            from .batching import get_items
            from .client import Op, Traffic

            op = Op(self.config.account, timeout, self.run.once(Traffic, Traffic))
            items, read_file = get_items(op, distinct), op.read_file
        found = {request: (name, items[name]) for request, name in names.items()}
        return answer(found, read_file, as_operator=bool(self.config.dialect))
