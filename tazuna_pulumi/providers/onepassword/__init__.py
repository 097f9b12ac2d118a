"""The `onepassword` provider: items of 1Password, through the `op` command or Connect."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from pydantic import Field

from ...contract import Answer, Cause, Failure, Model, Provider, Request, Starter, Text
from ...contract import Run as Run
from ...contract.config import EMPTY, HttpAddress
from ...contract.problems import Report
from ...contract.storing import Destination as Destination
from ..external_secrets import Dialect
from ..versions import Locking

T = TypeVar("T")
OpObject = dict[str, Any]


class OnePasswordConfig(Model):
    account: Text = Field(
        EMPTY, description="Passed to op as --account, whatever a uri's host says."
    )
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


def lock_name(uri: str) -> str:
    """Return what the lock calls the item of a valid uri. 1Password ignores letter case."""
    return "/".join(["op:/", uri.split("/")[2], *parse_uri(uri)]).casefold()


def group(pairs: Iterable[tuple[str | None, T]]) -> dict[str, list[T]]:
    """Group members by their names, and leave out those that have none."""
    groups: dict[str, list[T]] = {}
    for name, member in pairs:
        if name:
            groups.setdefault(name, []).append(member)
    return groups


def by_id_and_name(listed: Iterable[OpObject], label: str) -> dict[str, list[OpObject]]:
    """Index vaults or items as 1Password matches them: by id, and by name in folded case."""
    return group(
        (key, each) for each in listed for key in {each["id"], (each.get(label) or "").casefold()}
    )


class OnePassword(Provider[OnePasswordConfig]):
    Config = OnePasswordConfig
    starter = Starter(
        uri="op://my.1password.com/Private/app",
        first_step="In tazuna.yaml, name a 1Password vault and item of yours, and sign in to it.",
    )

    def check(self, request: Request) -> None:
        try:
            parse_uri(request.uri)
        except ValueError as reason:
            hint = "write op://<host>/<vault>/<item>, where the host is your account's address"
            if not request.uri.lower().startswith("op:"):
                hint += f'\nthe provider is "{self.name}"; spec.provider selects another'
            raise Failure(Cause.INVALID, f"the 1Password uri {reason}", hint) from None

    def item_names(self, request: Request) -> Collection[str]:
        return [lock_name(request.uri)]

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from .fields import answer

        locking = Locking(self.locked, self.run.wants_versions)
        read = partial(answer, locking=locking, as_operator=bool(self.config.dialect))
        if address := self.config.connect.reveal():
            from .connect import Connect

            return read(requests, Connect(address, self.run.timeout))

        from .client import Op, op_for

        answers: dict[Request, Answer] = {}
        by_account: dict[Op, list[Request]] = {}
        for request in requests:
            try:
                op = op_for(request.uri, self.config.account, self.run)
            except Failure as failure:
                answers[request] = failure
            else:
                by_account.setdefault(op, []).append(request)
        for op, own in by_account.items():
            answers |= read(own, op)
        return answers
