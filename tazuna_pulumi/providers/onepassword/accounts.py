"""Chooses among the accounts that `op` knows, by the host of a uri."""

import os
from collections.abc import Mapping, Sequence

from ...contract import Cause, Failure, Run, Text, quote
from ...contract.config import EMPTY
from .client import Op, Pacer, through_connect
from .errors import ACCOUNT_HINT


def op_for(uri: str, account: Text, run: Run) -> Op:
    """Return `op` for the provider's `account`, or else for the one that the uri's host names."""
    pacer = run.once(Pacer, Pacer)
    chosen = account or _account_at(uri.split("/")[2].lower(), run, pacer)
    return run.once((Op, chosen), lambda: Op(chosen, run.timeout, pacer))


def _account_at(host: str, run: Run, pacer: Pacer) -> Text:
    """Return the account at this host, or EMPTY to let `op` choose. Raises Failure."""
    # A token belongs to one account, and a host without a dot is not an account's address.
    if "." not in host or through_connect() or os.environ.get("OP_SERVICE_ACCOUNT_TOKEN"):
        return EMPTY
    known = run.once(Op, lambda: Op(EMPTY, run.timeout, pacer).accounts())
    matches = [each for each in known if _host(each) == host]
    if len(known) < 2 or not matches:
        return EMPTY
    first, *others = _preferred(matches)
    if others:
        message = f'"op" knows several accounts at {quote(host)}, and cannot tell which is meant'
        raise Failure(Cause.AMBIGUOUS, message, ACCOUNT_HINT)
    return Text.of(first.get("user_uuid") or host)


def _host(account: Mapping[str, str]) -> str:
    return account.get("url", "").rpartition("://")[2].rstrip("/").lower()


def _preferred(accounts: Sequence[Mapping[str, str]]) -> Sequence[Mapping[str, str]]:
    """Narrow the accounts of one address, such as my.1password.com, by OP_ACCOUNT."""
    named = os.environ.get("OP_ACCOUNT")
    return [each for each in accounts if named in each.values()] or accounts
