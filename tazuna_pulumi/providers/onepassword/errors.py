"""Describes 1Password's failures. What `op` says on stderr is never passed on."""

import re
import shlex
from collections.abc import Sequence

from ...contract import Cause, Failure, quote
from . import ItemName

ID = re.compile(r"\b[a-z0-9]{26}\b")


class CallFailure(Failure):
    """Concerns only one call. Any other failure ends the account's calls."""


class NoItem(CallFailure):
    """The vault is there, and the item is not."""


class TransientFailure(CallFailure):
    """May go away on a retry."""


ACCOUNT_HINT = (
    'set "account" on a onepassword provider, or OP_ACCOUNT, to a user id of `op account list`'
)
_SIGNED_OUT = (
    "not currently signed in|account is not signed in|no accounts configured|session expired"
)
_OUTAGE = (
    r"\(50\d\)|status 50\d|TLS handshake timeout|cannot read config at"
    "|connection refused|i/o timeout"
)
_BY_STDERR_PATTERN = {
    r"\(429\)|too many requests": Failure(
        Cause.RATE_LIMITED,
        "1Password's rate limit is reached",
        "wait, up to an hour or a day; `op service-account ratelimit` shows the quota",
    ),
    _SIGNED_OUT: Failure(
        Cause.NOT_SIGNED_IN,
        '"op" is not signed in to 1Password',
        "run `op signin`, turn on the desktop app's CLI integration, or set "
        "OP_SERVICE_ACCOUNT_TOKEN (or OP_CONNECT_HOST and OP_CONNECT_TOKEN)",
    ),
    "authorization prompt dismissed|authorization timeout": Failure(
        Cause.NOT_SIGNED_IN,
        "1Password's authorization prompt was dismissed or timed out",
        "run again, and approve the prompt of the desktop app",
    ),
    r"DecodeSACredentials|\(40[13]\)|status 40[13]|invalid bearer token": Failure(
        Cause.NOT_SIGNED_IN,
        "1Password refused the token",
        "check OP_SERVICE_ACCOUNT_TOKEN or OP_CONNECT_TOKEN, and the vaults that it may read",
    ),
    "no account found|found no accounts": Failure(
        Cause.NOT_SIGNED_IN,
        '"op" does not know this 1Password account',
        'compare the provider\'s "account" with `op account list`',
    ),
    "multiple accounts": Failure(
        Cause.AMBIGUOUS,
        '"op" knows several 1Password accounts, and cannot tell which is meant',
        ACCOUNT_HINT,
    ),
    # Before the network's errors, whose words it shares.
    "connecting to desktop app": Failure(
        Cause.NOT_SIGNED_IN,
        '"op" cannot connect to the 1Password desktop app',
        "start and unlock the app, and turn on its CLI integration (Settings, Developer);\n"
        "without the app, set OP_SERVICE_ACCOUNT_TOKEN",
    ),
    "no such host": Failure(
        Cause.UNAVAILABLE,
        "the host name of 1Password's server is not found",
        "check DNS, the VPN and proxy settings, the account's address and OP_CONNECT_HOST",
    ),
    "connection reset": TransientFailure(
        Cause.UNAVAILABLE,
        "the connection to 1Password was reset, also after retries",
        'check that no proxy, VPN or firewall cuts off "op", then run again',
    ),
    _OUTAGE: TransientFailure(
        Cause.UNAVAILABLE,
        "1Password is unavailable, also after retries",
        "check the network and 1Password's status, then run again",
    ),
}


def no_item(name: ItemName) -> Failure:
    message = f"there is no item {quote(name.item)} in the 1Password vault {quote(name.vault)}"
    return NoItem(Cause.NOT_FOUND, message, "check its title, and that it is not archived")


def no_vault(vault: str, advice: str) -> Failure:
    hint = "the uri is op://<host>/<vault>/<item>, not 1Password's own op://<vault>/<item>/<field>"
    message = f"there is no 1Password vault {quote(vault)}"
    return CallFailure(Cause.NOT_FOUND, message, f"{hint}\n{advice}")


def ambiguous(name: ItemName, ids: Sequence[str]) -> Failure:
    """Say that several items match `name`, or several vaults if it has no item."""
    what = f"item matches {quote(name.item)} in the vault" if name.item else "vault matches"
    hint = f"rename one, or put its id in the uri: {', '.join(filter(ID.fullmatch, ids))}"
    return CallFailure(Cause.AMBIGUOUS, f"more than one 1Password {what} {quote(name.vault)}", hint)


def classify(stderr: str, command: Sequence[str], name: ItemName) -> Failure:
    vault, item = quote(name.vault), quote(name.item)
    # These come first: they repeat the user's names, which could match any other pattern.
    if "isn't an item" in stderr:
        return no_item(name)
    if "isn't a vault" in stderr:
        return no_vault(name.vault, "`op vault list` shows the vaults that you can read")
    if found := re.search("More than one (item|vault) matches", stderr):
        ids = ID.findall(stderr.partition("\n")[2])
        return ambiguous(name if found[1] == "item" else name._replace(item=""), ids)
    for pattern, known in _BY_STDERR_PATTERN.items():
        if re.search(pattern, stderr, re.IGNORECASE):
            # A copy, because a raised exception holds on to the call's frames, with op's output.
            return type(known)(known.cause, known.message, known.hint)
    return CallFailure(
        Cause.UNAVAILABLE,
        f'"op" gave no usable answer for the item {item} in the vault {vault}',
        f"its output may hold values, so it is not shown; run: {shlex.join(command)} >/dev/null",
    )
