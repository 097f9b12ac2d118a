"""Signs that a value is not what its author meant, whichever source it comes from.

Each sign is specific enough that random passwords, keys and config files do not show it.
"""

import re

from ..contract import Caution
from ..core.problems import Location, Report

# Each row is a sign, a message and a hint.
_SIGNS = [
    (
        rb"ENC\[AES256_GCM,",
        "is still encrypted by sops",
        'a provider of type "sops" decrypts it',
    ),
    (
        rb"\Aencrypted:[\w+/=-]{8,}\s*\Z",
        "seems to be still encrypted by dotenvx",
        'no provider reads that: run `dotenvx decrypt` first, or move to the type "sops"',
    ),
    (
        rb"\A\s*(?:ENC\[(?:PKCS7|GPG),|\$ANSIBLE_VAULT;|\0GITCRYPT\0|vault:v[0-9]+:[\w+/]{16}"
        rb"|age-encryption\.org/v1\n|-----BEGIN (?:AGE ENCRYPTED FILE|PGP MESSAGE)-----)",
        "is still encrypted",
        "decrypt it before it is stored",
    ),
    (
        rb"\A\s*(?:\{\{\s*)?op://",
        "seems to be a 1Password reference, which is not resolved",
        'a provider of type "onepassword" reads the item, as op://<host>/<vault>/<item>',
    ),
    (
        rb"\A\s*(?:ref\+)?vault://",
        "seems to be a Vault reference, which is not resolved",
        'a provider of type "vault" reads it',
    ),
    (
        rb"\A\s*(?:(?:ref\+[a-z0-9]+|secretsmanager|ssm)://|\{\{resolve:|@Microsoft\.KeyVault\("
        rb"|<path:[^>#\s]+#|vault:[\w-]+/[\w./-]+#\w|version https://git-lfs\.)",
        "seems to be a reference to a secret, which is not resolved",
        "store the value itself, or read it with a provider for the source that has it",
    ),
    (
        # Azure Pipelines leaves $(name) as it is when there is no such variable.
        rb"\A(?:\$\([A-Za-z_][\w.-]*\)|\$\{\{\s*(?:secrets|vars|env)\.[\w-]+\s*\}\})\s*\Z",
        "holds a macro that was not replaced",
        "define the pipeline's variable that it names",
    ),
    (
        rb"\A\s*-----BEGIN [A-Z0-9 ]{1,60}-----(?:\\r)?\\n",
        r"is a PEM block with the characters \n in place of its line breaks",
        'store it with real ones; in a dotenv file, use double quotes and "dialect: dotenv"',
    ),
    (
        rb"-----BEGIN [A-Z0-9 ]{1,60}----- *(?:[A-Za-z0-9+/]{16}|Proc-Type:)",
        "holds a PEM block that has lost its line breaks",
        "a one-line field does that; store it again in a field of several lines, or as a file",
    ),
]
# One search for the usual value, which has none of the signs.
_ANY_SIGN = re.compile(rb"[$:\r]|ENC\[|-----|\0GITCRYPT|age-encryption|@Microsoft")
_BARE_RETURN = Caution(
    "holds a carriage return without a line feed",
    "if it is a line end, store the value again without it, or save its file with LF or CRLF",
)
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f\x7f]")
_MEANT = 'if it is meant as it is, set "verbatim: true" on its item, "all", entry or spec'


def doubt_about(data: bytes) -> Caution | None:
    """Return the first doubt, which continues a sentence about the value's key."""
    if not _ANY_SIGN.search(data):
        return None
    for sign, message, hint in _SIGNS:
        if re.search(sign, data):
            return Caution(message, hint)
    if data.count(b"\r") > data.count(b"\r\n") and _is_text(data):
        return _BARE_RETURN
    return None


def _is_text(data: bytes) -> bool:
    return not _BINARY.search(data) and "\ufffd" not in data.decode(errors="replace")


def report_caution(
    caution: Caution, subject: str, at: Location, verbatim: bool, report: Report
) -> None:
    """Apply the one rule for all doubts about values. `subject` starts the message."""
    message = f"{subject} {caution.message}"
    if caution.advisory:
        report.warning(at, message, caution.hint)
    elif not verbatim:
        report.error(at, message, f"{caution.hint}\n{_MEANT}".strip())
