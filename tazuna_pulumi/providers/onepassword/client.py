"""Runs `op` a few calls at a time, within the time limit, and retries after transient errors."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from ...contract import Failure, Text, quote
from ...contract.tools import CircuitBreaker, run_tool
from . import ItemName, OpObject
from .errors import CallFailure, TransientFailure, classify

T = TypeVar("T")

MAX_CALLS = 4
"""More parallel calls than this race on op's config file and time out."""
RETRY_PAUSES = (0.5, 1.5)
_INSTALL_HINT = "install the 1Password CLI: https://developer.1password.com/docs/cli/get-started/"


def through_connect() -> bool:
    return bool(os.environ.get("OP_CONNECT_HOST") and os.environ.get("OP_CONNECT_TOKEN"))


class Pacer:
    """Limits how many calls run at a time, for all accounts of a run."""

    def __init__(self) -> None:
        self.first_call = threading.Lock()
        self.slots = threading.Semaphore(MAX_CALLS)


class Op:
    """Runs `op` for one account. Its methods raise Failure."""

    def __init__(self, account: Text, timeout: float, pacer: Pacer) -> None:
        self._account = account
        self._timeout = timeout
        self._pacer = pacer
        self._started = False
        self._breaker = CircuitBreaker(ignore=CallFailure)

    def get(self, name: ItemName) -> OpObject:
        # A title that looks like a flag goes through stdin, where it cannot become one.
        piped = name.item.startswith("-")
        arguments = ["item", "get", f"--vault={name.vault}", "--format=json"]
        return self._call(
            arguments,
            name,
            lambda output, ok: next(iter(_parse_items(output)), None) if ok else None,
            operand="-" if piped else name.item,
            stdin=name.item.encode() + b"\n" if piped else None,
        )

    def get_many(self, vault_id: str, item_ids: Sequence[str]) -> list[OpObject]:
        """Get items of one vault, in any order. After a failure there can be fewer than asked."""
        wanted = [{"id": item_id, "vault": {"id": vault_id}} for item_id in item_ids]
        return self._call(
            ["item", "get", f"--vault={vault_id}", "--format=json"],
            ItemName(vault_id, ""),
            lambda output, _: _parse_items(output) or None,
            operand="-",
            stdin=json.dumps(wanted).encode(),
            timeout=self._timeout * (1 + len(item_ids) // 20),
            retry=False,
        )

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
        try:
            self._call(
                ["item", "create", f"--vault={name.vault}", "--format=json"],
                name,
                lambda output, ok: (_parse_items(output) or None) if ok else None,
                operand="-",
                stdin=json.dumps({"title": name.item, **item}).encode(),
                retry=False,
            )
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
        with self._pacer.first_call:
            if not self._started:
                self._started = True
                return call()
        with self._pacer.slots:
            return call()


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


def _parse_list(output: bytes, ok: bool) -> list[OpObject] | None:
    with suppress(ValueError):
        if ok and isinstance(listed := json.loads(output), list):
            return listed
    return None
