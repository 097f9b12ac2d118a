"""`build --format dotenv` and `env-file`: one assignment for each key."""

import re
from collections.abc import Iterator, Sequence

from ..core.problems import Location, Report, quote
from ..core.values import UNKNOWN, Unknown, Value
from ..resolve.resolved import Resolved

# In double quotes, shells leave a "$" alone before these.
_EXPANDS = re.compile(r"`|\$(?![\s%&'),./:;<>\]|}\"\\]|\Z)")
_SHELL_ONLY = 'a shell gets the exact value; for another reader, use "--format json"'
_ENV_FILE_NAME = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z][-._a-zA-Z0-9]*")
# kubectl and Docker read a line, with its end, into a buffer of this size.
_MAX_LINE_BYTES = 64 * 1024
_USE_JSON = "use --format json"


def is_shell_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def dotenv_lines(results: Sequence[Resolved], mask: str | None, report: Report) -> Iterator[str]:
    """Yield lines for a POSIX shell to source, quoted so that most dotenv loaders agree."""
    for key, text, at in _assignments(results, bool(mask), report):
        if not is_shell_name(key):
            hint = (
                "a shell would fail at its line, and show it: rename it, or use --format env-file"
            )
            report.error(at, f"{quote(key)} is not the name of a shell variable", hint)
        elif mask:
            yield f"# {key}={mask}\n"
        else:
            spelling, trouble = dotenv_value(text)
            if trouble:
                report.warning(at, f"{quote(key)} {trouble}", _SHELL_ONLY)
            yield f"{key}={spelling}\n"


def env_file_lines(results: Sequence[Resolved], mask: str | None, report: Report) -> Iterator[str]:
    """Yield lines for kubectl and Docker, which take all that follows the "=" as it is."""
    for key, text, at in _assignments(results, bool(mask), report):
        line = f"{key}={text}\n"
        if not _ENV_FILE_NAME.fullmatch(key):
            hint = 'use letters, digits, "-", "_" and ".", with no digit first'
            report.error(at, f"{quote(key)} cannot be a key in an env file", hint)
        elif "\n" in text or "\r" in text:
            message = f"{quote(key)} has a line break, which an env file cannot hold"
            report.error(at, message, _USE_JSON)
        elif len(line.encode()) > _MAX_LINE_BYTES:
            message = f"{quote(key)} passes the {_MAX_LINE_BYTES >> 10} KiB of an env file's line"
            report.error(at, message, _USE_JSON)
        else:
            yield f"# {key}={mask}\n" if mask else line


def _assignments(
    results: Sequence[Resolved], masked: bool, report: Report
) -> Iterator[tuple[str, str, Location]]:
    """Yield each key once, of the manifests with a stdout output, or of all if none has one.

    For `masked` output, a key whose value is unknown comes with an empty text.
    """
    printed = [result for result in results if result.definition.printed]
    earlier: dict[str, tuple[str, Value | Unknown]] = {}
    for result in printed or results:
        name, at = result.definition.name, result.definition.at
        is_usable = result.known or (masked and result.complete)
        for key, value in result.values.items() if is_usable else ():
            if key in earlier:
                other, theirs = earlier[key]
                if _differ(theirs, value):
                    message = f"{quote(key)} has another value in the manifest {quote(other)}"
                    report.error(at, message, "select one of them with --manifest")
            elif value is UNKNOWN:
                yield key, "", at
            elif (text := value.text()) is None or "\0" in text:
                report.error(
                    at, f"{quote(key)} is binary, which this format cannot hold", _USE_JSON
                )
            else:
                yield key, text, at
            earlier.setdefault(key, (name, value))


def _differ(one: Value | Unknown, other: Value | Unknown) -> bool:
    return one is not UNKNOWN and other is not UNKNOWN and one.reveal() != other.reveal()


def dotenv_value(text: str) -> tuple[str, str]:
    """Return the plainest spelling that a shell reads exactly, and why python-dotenv would not."""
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
