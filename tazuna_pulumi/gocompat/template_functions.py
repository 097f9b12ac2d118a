"""The functions of a GenesisSecret's templates. Most have the name and the result of Sprig's.

Where Go would put an error's text or a replacement character into the output, these raise.
"""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise, takewhile
from urllib.parse import quote as percent_encode
from urllib.parse import quote_plus

from ..core.problems import quote
from .certificate_functions import CERTIFICATE_FUNCTIONS
from .json_text import Number, compact_json
from .template_collections import COLLECTION_FUNCTIONS, as_json
from .template_comparisons import ORDERINGS
from .template_limits import HASH_STEPS, Steps
from .template_patterns import REGEX_REPLACE_ALL
from .template_values import (
    Absent,
    Function,
    Operand,
    TemplateError,
    Written,
    as_text,
    check_length,
    from_bytes,
    is_text,
    is_true,
    plain_text,
    require_utf8,
    to_bytes,
    unchanged,
)
from .template_yaml import YAML_FUNCTIONS

_GO_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_GO_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_QUOTED_AT_ONCE = 1 << 20
_MAX_PASSWORD_BYTES = 72
# The variant and the cost that Sprig uses.
_BCRYPT_SETTINGS = b"$2a$10$"
_BCRYPT_ALPHABET = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
)


def _whole_number(value: Operand) -> int:
    if not (isinstance(value, Number) and re.fullmatch("[0-9]{1,18}", value)):
        raise TemplateError('"indent" and "nindent" take a whole number first, without quotes')
    return int(value)


def b64enc(text: str) -> str:
    return base64.b64encode(to_bytes(text)).decode()


def _b64dec(text: str) -> str:
    data = to_bytes(text).translate(None, b"\r\n")
    if not re.fullmatch(rb"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?", data):
        raise TemplateError(
            '"b64dec" was given something other than standard base64 with its padding'
        )
    return from_bytes(base64.b64decode(data))


def _replace(old: str, new: str, text: str) -> str:
    if not old:
        check_length(len(text) + (len(text) + 1) * len(new))
        return text.replace(old, new)
    before, after, data = map(to_bytes, (old, new, text))
    check_length(len(data) + data.count(before) * (len(after) - len(before)))
    return from_bytes(data.replace(before, after))


def _without(remove: Callable[[bytes, bytes], bytes], part: str, text: str) -> str:
    return from_bytes(remove(to_bytes(text), to_bytes(part)))


def _trim_all(characters: str, text: str) -> str:
    if not characters.isascii():
        require_utf8(characters + text, "trimmed of characters that are not ASCII")
    unwanted = set(characters).__contains__
    start, end = (len("".join(takewhile(unwanted, each))) for each in (text, reversed(text)))
    return text[start : len(text) - end]


def _indent(width: int, text: str) -> str:
    check_length(len(text) + width * (text.count("\n") + 1))
    return " " * width + text.replace("\n", "\n" + " " * width)


def _recased(text: str, change: Callable[[str], str]) -> str:
    """Change the case as Go does: each letter by itself, and always to one letter."""
    letters = set(require_utf8(text, "put into another letter case"))
    return text.translate({ord(letter): change(letter) for letter in letters})


def _upper(letter: str) -> str:
    return next(each for each in (letter.upper(), letter.title(), letter) if len(each) == 1)


def _quoted(text: str) -> str:
    # Pieces of one character's bytes may have been joined since they were decoded.
    text = from_bytes(to_bytes(text))
    escapes = {ord(each): _escape(each) for each in set(text)}
    quoted = ""
    # An escape has up to ten characters, so the length is checked on the way.
    for start in range(0, len(text), _QUOTED_AT_ONCE):
        quoted += text[start : start + _QUOTED_AT_ONCE].translate(escapes)
        check_length(len(quoted))
    return f'"{quoted}"'


def _escape(character: str) -> str:
    code = ord(character)
    if character in _GO_ESCAPES:
        return "\\" + _GO_ESCAPES[character]
    if character.isprintable():
        return character
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _printable(value: Operand) -> str | bool:
    """Check that a value can be printed, and keep its type."""
    return value if isinstance(value, bool) else as_text(value)


def _print(*values: str | bool) -> str:
    """Join the values as Go does: with a space only between two that are not text."""
    spaces = (
        "" if is_text(one) or is_text(other) else " " for one, other in pairwise(("", *values))
    )
    return "".join(space + as_text(value) for space, value in zip(spaces, values, strict=True))


def _format_parts(steps: Steps, form: object, *arguments: object) -> list[str]:
    """Check a call of `printf`, and split its format into literal text and verbs in turn."""
    if not isinstance(form, str):
        return []
    steps.take(form.count("%"))
    parts = re.split("(%.?)", form, flags=re.DOTALL)
    verbs = [verb for verb in parts[1::2] if verb != "%%"]
    if not set(verbs) <= {"%s", "%q", "%v", "%d"}:
        raise TemplateError('"printf" knows only %s, %q, %v, %d and %%')
    if len(verbs) != len(arguments):
        raise TemplateError('"printf" needs one argument for each %s, %q, %v and %d, and no more')
    return parts


def _printf(steps: Steps, form: str, *arguments: str | bool) -> str:
    parts, left = _format_parts(steps, form, *arguments), iter(arguments)
    for index in range(1, len(parts), 2):
        verb = parts[index]
        value = "%" if verb == "%%" else next(left)
        if verb == "%d" and not (isinstance(value, Number) and re.fullmatch("-?[0-9]+", value)):
            raise TemplateError('%d in "printf" takes a whole number', "use %v or %s for text")
        parts[index] = _quoted(as_text(value)) if verb == "%q" else as_text(value)
    return "".join(parts)


def _required(message: str, value: Operand) -> Operand:
    if value is None or value == "" or isinstance(value, Absent):
        if isinstance(message, Written):
            raise TemplateError(f"a required value is absent or empty: {quote(message)}")
        hint = "the template computes its message, which may hold a secret and is not shown"
        raise TemplateError("a required value is absent or empty", hint)
    return value


_ONE_TEXT, _TWO_TEXTS = (plain_text,), (plain_text, plain_text)

FUNCTIONS: Mapping[str, Function] = {
    "urlencode": Function(lambda text: percent_encode(to_bytes(text), safe=""), _ONE_TEXT),
    "urlquery": Function(lambda *values: quote_plus(to_bytes(_print(*values))), (), _printable),
    "json": Function(partial(as_json, compact_json), _ONE_TEXT),
    "b64enc": Function(b64enc, _ONE_TEXT),
    "b64dec": Function(_b64dec, _ONE_TEXT),
    "sha256sum": Function(lambda text: hashlib.sha256(to_bytes(text)).hexdigest(), _ONE_TEXT),
    "toString": Function(unchanged, _ONE_TEXT),
    "trim": Function(lambda text: text.strip(_GO_SPACE), _ONE_TEXT),
    "trimAll": Function(_trim_all, _TWO_TEXTS),
    "trimPrefix": Function(partial(_without, bytes.removeprefix), _TWO_TEXTS),
    "trimSuffix": Function(partial(_without, bytes.removesuffix), _TWO_TEXTS),
    "contains": Function(lambda part, text: to_bytes(part) in to_bytes(text), _TWO_TEXTS),
    "replace": Function(_replace, (*_TWO_TEXTS, plain_text)),
    "regexReplaceAll": REGEX_REPLACE_ALL,
    "upper": Function(lambda text: _recased(text, _upper), _ONE_TEXT),
    "lower": Function(lambda text: _recased(text, lambda letter: letter.lower()[0]), _ONE_TEXT),
    "quote": Function(lambda *texts: " ".join(map(_quoted, texts)), _ONE_TEXT, plain_text),
    "squote": Function(
        lambda *texts: " ".join(f"'{text}'" for text in texts), _ONE_TEXT, plain_text
    ),
    "indent": Function(_indent, (_whole_number, plain_text)),
    "nindent": Function(
        lambda width, text: "\n" + _indent(width, text), (_whole_number, plain_text)
    ),
    "default": Function(lambda other, value: value if is_true(value) else other, (unchanged,) * 2),
    "required": Function(_required, (as_text, unchanged)),
    "print": Function(_print, (), _printable),
    "printf": Function(_printf, _ONE_TEXT, _printable, check=_format_parts, metered=True),
    **ORDERINGS,
    **COLLECTION_FUNCTIONS,
    **YAML_FUNCTIONS,
    **CERTIFICATE_FUNCTIONS,
}
FUNCTION_NAMES = (*FUNCTIONS, "bcrypt", "htpasswd", "index")
"""All that a GenesisSecret's template may call. The two hashes are made anew for each key."""


class Hashes:
    """`bcrypt` and `htpasswd` for one key of one Secret. They give the same text on every run."""

    def __init__(self, secret: str, key: str) -> None:
        self._names = secret, key
        self.made = 0

    def functions(self) -> dict[str, Function]:
        return {
            "bcrypt": Function(self._bcrypt, (as_text,), steps=HASH_STEPS),
            "htpasswd": Function(self._htpasswd, (as_text, as_text), steps=HASH_STEPS),
        }

    def _bcrypt(self, password: str) -> str:
        import bcrypt

        if len(data := to_bytes(password)) > _MAX_PASSWORD_BYTES:
            message = f"the password is longer than bcrypt's {_MAX_PASSWORD_BYTES} bytes"
            raise TemplateError(message, "bcrypt would ignore the rest; use a shorter one")
        self.made += 1
        return bcrypt.hashpw(data, self._salt()).decode()

    def _htpasswd(self, user: str, password: str) -> str:
        if re.search(r"[:\r\n]", user):
            raise TemplateError('"htpasswd" takes no user name with ":" or a line break')
        return f"{user}:{self._bcrypt(password)}"

    def _salt(self) -> bytes:
        """Derive the salt. This is a stored format: a change rotates every Secret that has a hash.

        It never comes from a value, of which it would be a fast hash. The count keeps two equal
        passwords in one file from looking equal.
        """
        named = "\n".join(["tazuna-pulumi bcrypt", *self._names, str(self.made)])
        digest = hashlib.sha256(named.encode(errors="replace")).digest()
        return _BCRYPT_SETTINGS + base64.b64encode(digest[:16])[:22].translate(_BCRYPT_ALPHABET)
