"""`build --format dotenv`: lines that a shell can source and a dotenv loader can read."""

import re
from collections.abc import Iterator, Sequence

from ..problems import Report, quote, unquoted
from ..resolve.resolved import Resolved

# In double quotes, shells leave a "$" alone before these.
_EXPANDS = re.compile(r"`|\$(?![\s%&'),./:;<>\]|}\"\\]|\Z)")
_SHELL_ONLY = 'a shell gets the exact value; for another reader, use "--format json"'


def dotenv_lines(results: Sequence[Resolved], mask: str | None, report: Report) -> Iterator[str]:
    """The manifests with a stdout output, as Tazuna prints them; all, if none has one."""
    printed = [r for r in results if r.definition.printed]
    owners: dict[str, str] = {}
    for result in printed or results:
        name, at = result.definition.name, result.definition.at
        texts = result.texts()
        for key in result.values if result.known else ():
            text = texts.get(key)
            if (first := owners.setdefault(key, name)) != name:
                message = f"{quote(key)} is also printed for the manifest {quote(first)}"
                report.warning(at, message, "select one of them with --tags")
            if not re.fullmatch(r"[^\s=#'\ufeff][^\s=#']*", key):
                report.error(at, f"{quote(key)} cannot be a key in a dotenv file", "rename it")
            elif mask:
                yield f"# {unquoted(key)}={mask}\n"
            elif text is None or "\0" in text:
                message = f"{quote(key)} is binary, which a dotenv file cannot hold"
                report.error(at, message, "use --format json")
            else:
                if not re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
                    hint = "a shell that sources its line fails, and shows the value: rename it"
                    report.warning(at, f"{quote(key)} is not the name of a shell variable", hint)
                spelling, trouble = dotenv_value(text)
                if trouble:
                    report.warning(at, f"{quote(key)} {trouble}", _SHELL_ONLY)
                # A source may choose the key, which must not become a command.
                left = key if re.fullmatch(r"[\w.-]+", key) else f"'{key}'"
                yield f"{left}={spelling}\n"


def dotenv_value(text: str) -> tuple[str, str]:
    """The plainest spelling that a shell reads exactly, and why python-dotenv would not."""
    if re.fullmatch(r"[\w@%+=:,./-]*", text):
        return text, ""
    trouble = ""
    if "\r" in text:
        trouble = "has a carriage return, which dotenv loaders take for a line break"
    elif "}" in text.partition("${")[2]:
        trouble = 'has "${...}", which some dotenv loaders expand even in single quotes'
    # In single quotes, python-dotenv takes a backslash before these for an escape.
    if not re.search(r"'|\\\\|\\\Z", text):
        return f"'{text}'", trouble
    escaped = re.sub(rf'[\\"]|{_EXPANDS.pattern}', r"\\\g<0>", text)
    if _EXPANDS.search(text):
        trouble = 'needs a backslash before "$" or "`", which some dotenv loaders keep'
    return f'"{escaped}"', trouble
