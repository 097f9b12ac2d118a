"""Reads and creates items with the `op` command, a few calls at a time and with retries."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from math import ceil
from typing import TypeVar

from ...contract import Cause, Failure, Run, Text, quote
from ...contract.config import EMPTY
from ...contract.tools import CircuitBreaker, parallel_map, read_each, run_tool
from . import ItemName, OpObject, by_id_and_name, group
from .errors import ACCOUNT_HINT, ID, CallFailure, TransientFailure, classify

T = TypeVar("T")

MAX_CALLS = 4
"""More parallel calls than this race on op's config file and time out."""
RETRY_PAUSES = (0.5, 1.5)
_INSTALL_HINT = "install the 1Password CLI: https://developer.1password.com/docs/cli/get-started/"


def through_connect() -> bool:
    return bool(os.environ.get("OP_CONNECT_HOST") and os.environ.get("OP_CONNECT_TOKEN"))


class Op:
    """Runs `op` for one account. Its methods raise Failure."""

    def __init__(self, account: Text, run: Run) -> None:
        self._account = account
        self._timeout = run.timeout
        # These two limit the calls of all accounts together.
        self._first_call = run.once((Op, threading.Lock), threading.Lock)
        self._slots = run.once((Op, threading.Semaphore), lambda: threading.Semaphore(MAX_CALLS))
        self._started = False
        self._breaker = CircuitBreaker(ignore=CallFailure)

    def get_items(self, names: Sequence[ItemName]) -> dict[ItemName, OpObject | Failure]:
        """Get the items as single gets would, but by id where listing a vault saves requests.

        A get by name costs 3 requests. A list costs 3, and makes each get by id cost 1.
        """
        ids = {} if through_connect() or len(names) < 2 else self._find_ids(names)
        batched: dict[ItemName, OpObject] = {}
        for got in parallel_map(self._get_batch, _batches(ids.values()), MAX_CALLS):
            batched |= got
        items = {name: batched[found] for name, found in ids.items() if found in batched}
        rest = [name for name in names if name not in items]
        return items | read_each(self._get, rest, workers=MAX_CALLS)

    def _find_ids(self, names: Sequence[ItemName]) -> dict[ItemName, ItemName]:
        ids = {name: name for name in names if all(map(ID.fullmatch, name))}
        by_vault = group((name.vault, name) for name in names if name not in ids)
        worth_listing = [vault for vault, wanted in by_vault.items() if len(wanted) > 1]
        for vault, listed in read_each(self.overviews, worth_listing, workers=MAX_CALLS).items():
            if isinstance(listed, Failure):
                continue
            matches = by_id_and_name(listed, "title")
            for name in by_vault[vault]:
                candidates = matches.get(name.item.casefold(), [])
                label = "id" if ID.fullmatch(name.item) else "title"
                if len(candidates) == 1 and candidates[0].get(label) == name.item:
                    ids[name] = ItemName(candidates[0]["vault"]["id"], candidates[0]["id"])
        return ids

    def _get_batch(self, ids: Sequence[ItemName]) -> dict[ItemName, OpObject]:
        """Get items of one vault by their ids. After a failure there can be fewer than asked."""
        vault = ids[0].vault
        wanted = [{"id": each.item, "vault": {"id": vault}} for each in ids]
        try:
            items = self._call(
                ["item", "get", f"--vault={vault}", "--format=json"],
                ItemName(vault, ""),
                lambda output, _: _parse_items(output) or None,
                operand="-",
                stdin=json.dumps(wanted).encode(),
                timeout=self._timeout * (1 + len(ids) // 20),
                retry=False,
            )
        except Failure:
            return {}
        return {ItemName(vault, item["id"]): item for item in items}

    def _get(self, name: ItemName) -> OpObject:
        arguments = ["item", "get", f"--vault={name.vault}", "--format=json"]
        # A title that looks like a flag goes through stdin, where it cannot become one.
        if name.item.startswith("-"):
            title = name.item.encode() + b"\n"
            return self._call(arguments, name, _parse_item, operand="-", stdin=title)
        return self._call(arguments, name, _parse_item, operand=name.item)

    def overviews(self, vault: str) -> list[OpObject]:
        arguments = ["item", "list", f"--vault={vault}", "--format=json"]
        return self._call(arguments, ItemName(vault, ""), _parse_list)

    def accounts(self) -> list[OpObject]:
        """List the accounts that are set up on this machine. It makes no request."""
        try:
            return self._call(["account", "list", "--format=json"], ItemName("", ""), _parse_list)
        except CallFailure as failure:
            message = '"op" did not list its accounts, so it is not known which one the uri means'
            hint = 'check `op account list`, or set "account" on a onepassword provider'
            raise Failure(failure.cause, message, hint) from None

    def create(self, name: ItemName, item: OpObject) -> None:
        """Create an item, with no retry: a call that seems to fail may have created it."""
        arguments = ["item", "create", f"--vault={name.vault}", "--format=json"]
        template = json.dumps({"title": name.item, **item}).encode()
        try:
            self._call(arguments, name, _parse_item, operand="-", stdin=template, retry=False)
        except Failure as failure:
            reason = "" if isinstance(failure, CallFailure) else f": {failure.message}"
            message = f'"op" did not confirm the new item {quote(name.item)}{reason}'
            hint = "check that this account may create items in the vault, and run again"
            raise Failure(failure.cause, message, hint) from None

    def read_file(self, name: ItemName, item: OpObject, file: OpObject) -> bytes:
        def whole(output: bytes, ok: bool) -> bytes | None:
            return output if ok and len(output) == file.get("size", len(output)) else None

        reference = f"op://{item['vault']['id']}/{item['id']}/{file['id']}"
        return self._call(["read", "-n"], name, whole, operand=reference)

    def _call(
        self,
        arguments: list[str],
        name: ItemName,
        parse: Callable[[bytes, bool], T | None],
        *,
        operand: str = "",
        stdin: bytes | None = None,
        timeout: float | None = None,
        retry: bool = True,
    ) -> T:
        """Run `op`. `parse` gets its stdout and whether it exited with 0; None means it failed."""
        command = _command(arguments, self._account.reveal(), operand)

        def attempt() -> T:
            with self._breaker:
                done = run_tool(
                    command,
                    timeout=timeout or self._timeout,
                    install_hint=_INSTALL_HINT,
                    stdin=stdin,
                )
                # The output decides, because some versions exit with 0 after a server error.
                if (result := parse(done.stdout, done.returncode == 0)) is not None:
                    return result
                shown = _command(arguments, self._account, operand)
                raise classify(done.stderr.decode(errors="replace"), shown, name)

        if not retry:
            return self._paced(attempt)
        for pause in RETRY_PAUSES:
            try:
                return self._paced(attempt)
            except TransientFailure:
                time.sleep(pause)
        try:
            return self._paced(attempt)
        except TransientFailure as failure:
            # Failed requests count against the quota, so an outage ends the run's calls.
            self._breaker.trip(failure)
            raise

    def _paced(self, call: Callable[[], T]) -> T:
        # The first call runs alone: it may open a prompt, and parallel ones would each open one.
        with self._first_call:
            if not self._started:
                self._started = True
                return call()
        with self._slots:
            return call()


def op_for(uri: str, account: Text, run: Run) -> Op:
    """Return `op` for the provider's `account`, or else for the one that the uri's host names."""
    chosen = account or _account_at(uri.split("/")[2].lower(), run)
    return run.once((Op, chosen), lambda: Op(chosen, run))


def _account_at(host: str, run: Run) -> Text:
    """Return the account at this host, or EMPTY to let `op` choose. Raises Failure."""
    # A token belongs to one account, and a host without a dot is not an account's address.
    if "." not in host or through_connect() or os.environ.get("OP_SERVICE_ACCOUNT_TOKEN"):
        return EMPTY
    known = run.once(Op, lambda: Op(EMPTY, run).accounts())
    matches = [each for each in known if _host(each) == host]
    if len(known) < 2 or not matches:
        return EMPTY
    # Accounts can share an address, such as my.1password.com.
    preferred = [each for each in matches if os.environ.get("OP_ACCOUNT") in each.values()]
    first, *others = preferred or matches
    if others:
        message = f'"op" knows several accounts at {quote(host)}, and cannot tell which is meant'
        raise Failure(Cause.AMBIGUOUS, message, ACCOUNT_HINT)
    return Text.of(first.get("user_uuid") or host)


def _host(account: Mapping[str, str]) -> str:
    return account.get("url", "").rpartition("://")[2].rstrip("/").lower()


def _batches(ids: Iterable[ItemName]) -> list[list[ItemName]]:
    """Share the items among the parallel calls, largest batch first. A batch has one vault."""
    distinct = dict.fromkeys(ids)
    size = ceil(len(distinct) / MAX_CALLS)
    batches = [
        in_vault[start : start + size]
        for in_vault in group((each.vault, each) for each in distinct).values()
        for start in range(0, len(in_vault), size)
    ]
    return sorted(batches, key=len, reverse=True)


def _command(arguments: list[str], account: str, operand: str) -> list[str]:
    command = ["op", *arguments]
    if account:
        command.append(f"--account={account}")
    if operand:
        command.append(operand)
    return command


def _parse_items(output: bytes) -> list[OpObject]:
    """Return the complete items among concatenated JSON objects."""
    items = []
    with suppress(ValueError):
        text, position, decoder = output.decode(), 0, json.JSONDecoder()
        while start := re.compile(r"\s*(?=\S)").match(text, position):
            item, position = decoder.raw_decode(text, start.end())
            if isinstance(item, dict) and "id" in item:
                items.append(item)
    return items


def _parse_item(output: bytes, ok: bool) -> OpObject | None:
    return next(iter(_parse_items(output)), None) if ok else None


def _parse_list(output: bytes, ok: bool) -> list[OpObject] | None:
    with suppress(ValueError):
        if ok and isinstance(listed := json.loads(output), list):
            return listed
    return None
