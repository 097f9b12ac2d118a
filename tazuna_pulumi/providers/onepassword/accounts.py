"""Chooses among the accounts that `op` knows, by the host of a uri."""

import os
from collections.abc import Mapping, Sequence

from ...contract import Cause, Failure, Run, Text, quote
from ...contract.config import EMPTY
from .client import Op, Traffic, through_connect


def op_for(uri: str, account: Text, run: Run) -> Op:
    """Return `op` for the provider's `account`, or else for the one that the uri's host names."""
    traffic = run.once(Traffic, Traffic)
    chosen = account or _account_at(uri.split("/")[2].lower(), run, traffic)
    return run.once((Op, chosen), lambda: Op(chosen, run.timeout, traffic))


def _account_at(host: str, run: Run, traffic: Traffic) -> Text:
    """The result is empty where `op` is left to choose. Raises Failure."""
    # A token belongs to one account, and a host without a dot is not an account's address.
    if "." not in host or through_connect() or os.environ.get("OP_SERVICE_ACCOUNT_TOKEN"):
        return EMPTY
    known = run.once(Op, lambda: Op(EMPTY, run.timeout, traffic).accounts())
    matches = [each for each in known if _host(each) == host]
    if len(known) < 2 or not matches:
        return EMPTY
    first, *others = _preferred(matches)
    if others:
        message = f'"op" knows several accounts at {quote(host)}, and cannot tell which is meant'
        hint = 'set "account" on a onepassword provider, or OP_ACCOUNT, to a user id of '
        raise Failure(Cause.AMBIGUOUS, message, f"{hint}`op account list`")
    return Text.of(first.get("user_uuid") or host)


def _host(account: Mapping[str, str]) -> str:
    return account.get("url", "").rpartition("://")[2].rstrip("/").lower()


def _preferred(accounts: Sequence[Mapping[str, str]]) -> Sequence[Mapping[str, str]]:
    """Narrow the accounts of one address, such as my.1password.com, by OP_ACCOUNT."""
    named = os.environ.get("OP_ACCOUNT")
    return [each for each in accounts if named in each.values()] or accounts
