"""The functions of a GenesisSecret's templates. Most have the name and the result of Sprig's.

Where Go would put an error's text or a replacement character into the output, these raise.
"""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote as percent_encode

from .json_text import Number, compact_json, go_json
from .template_syntax import MAX_DEPTH
from .template_values import (
    Function,
    Operand,
    TemplateError,
    as_data,
    as_text,
    check_length,
    from_bytes,
    is_true,
    to_bytes,
    unchanged,
)

_GO_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_GO_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_MAX_PASSWORD_BYTES = 72
# The variant and the cost that Sprig uses.
_BCRYPT_SETTINGS = b"$2a$10$"
_BCRYPT_ALPHABET = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
)


def _require_utf8(text: str, use: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise TemplateError(f"a value that is not UTF-8 cannot be {use}") from None
    return text


def _whole_number(value: Operand) -> int:
    if not (isinstance(value, Number) and re.fullmatch("[0-9]{1,18}", value)):
        raise TemplateError('"indent" and "nindent" take a whole number first, without quotes')
    return int(value)


def _plain_text(value: Operand) -> str:
    """Convert to text that no longer counts as a number."""
    return str.__str__(as_text(value))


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


def _indent(width: int, text: str) -> str:
    check_length(len(text) + width * (text.count("\n") + 1))
    return " " * width + text.replace("\n", "\n" + " " * width)


def _recased(text: str, change: Callable[[str], str]) -> str:
    """Change the case as Go does: each letter by itself, and always to one letter."""
    letters = set(_require_utf8(text, "put into another letter case"))
    return text.translate({ord(letter): change(letter) for letter in letters})


def _upper(letter: str) -> str:
    return next(each for each in (letter.upper(), letter.title(), letter) if len(each) == 1)


def _quoted(text: str) -> str:
    # Pieces of one character's bytes may have been joined since they were decoded.
    text = from_bytes(to_bytes(text))
    escapes = {ord(each): _escape(each) for each in set(text)}
    check_length(sum(text.count(chr(c)) * len(e) for c, e in escapes.items() if len(e) > 1))
    return f'"{text.translate(escapes)}"'


def _escape(character: str) -> str:
    code = ord(character)
    if character in _GO_ESCAPES:
        return "\\" + _GO_ESCAPES[character]
    if character.isprintable():
        return character
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _format_parts(form: object, *arguments: object) -> list[str]:
    """Check a call of `printf`, and split its format into literal text and verbs in turn."""
    if not isinstance(form, str):
        return []
    parts = re.split("(%.?)", form, flags=re.DOTALL)
    verbs = [verb for verb in parts[1::2] if verb != "%%"]
    if not set(verbs) <= {"%s", "%q"}:
        raise TemplateError('"printf" knows only %s, %q and %%')
    if len(verbs) != len(arguments):
        raise TemplateError('"printf" needs one argument for each %s and %q, and no more')
    return parts


def _printf(form: str, *arguments: str) -> str:
    parts, left = _format_parts(form, *arguments), iter(arguments)
    for index in range(1, len(parts), 2):
        text = "%" if parts[index] == "%%" else next(left)
        parts[index] = _quoted(text) if parts[index] == "%q" else text
    return "".join(parts)


def _require_pairs(*arguments: object) -> None:
    if len(arguments) % 2:
        raise TemplateError('"dict" takes keys and values in pairs')


def _dict(*arguments: Operand) -> dict[str, Operand]:
    _require_pairs(*arguments)
    return dict(zip(map(_plain_text, arguments[::2]), arguments[1::2], strict=True))


def as_json(write: Callable[[object], str], node: object) -> str:
    # Writing a lone number gives that `Number` back.
    return _require_utf8(_plain_text(write(node)), "put into JSON")


def _from_json(text: str) -> Any:
    def refuse(_: str) -> None:
        raise ValueError

    try:
        node = json.loads(text, parse_int=Number, parse_float=Number, parse_constant=refuse)
        if _depth(node) > MAX_DEPTH:
            raise RecursionError
    except ValueError:
        raise TemplateError('"fromJson" was given something that is not JSON') from None
    except RecursionError:
        raise TemplateError(
            f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels"
        ) from None
    _require_utf8(compact_json(node), "read as JSON")
    return node


def _depth(node: object) -> int:
    members = list(node.values()) if isinstance(node, dict) else node
    return 1 + max(map(_depth, members), default=0) if isinstance(members, list) else 0


_ONE_TEXT, _TWO_TEXTS = (_plain_text,), (_plain_text, _plain_text)

FUNCTIONS: Mapping[str, Function] = {
    "urlencode": Function(lambda text: percent_encode(to_bytes(text), safe=""), _ONE_TEXT),
    "json": Function(partial(as_json, compact_json), _ONE_TEXT),
    "b64enc": Function(b64enc, _ONE_TEXT),
    "b64dec": Function(_b64dec, _ONE_TEXT),
    "toString": Function(unchanged, _ONE_TEXT),
    "trim": Function(lambda text: text.strip(_GO_SPACE), _ONE_TEXT),
    "trimPrefix": Function(partial(_without, bytes.removeprefix), _TWO_TEXTS),
    "trimSuffix": Function(partial(_without, bytes.removesuffix), _TWO_TEXTS),
    "replace": Function(_replace, (*_TWO_TEXTS, _plain_text)),
    "upper": Function(lambda text: _recased(text, _upper), _ONE_TEXT),
    "lower": Function(lambda text: _recased(text, lambda letter: letter.lower()[0]), _ONE_TEXT),
    "quote": Function(lambda *texts: " ".join(map(_quoted, texts)), _ONE_TEXT, _plain_text),
    "indent": Function(_indent, (_whole_number, _plain_text)),
    "nindent": Function(
        lambda width, text: "\n" + _indent(width, text), (_whole_number, _plain_text)
    ),
    "default": Function(lambda other, value: value if is_true(value) else other, (unchanged,) * 2),
    "printf": Function(_printf, _ONE_TEXT, _plain_text, check=_format_parts),
    "dict": Function(_dict, (), as_data, check=_require_pairs),
    "toJson": Function(partial(as_json, go_json), (as_data,)),
    "fromJson": Function(_from_json, _ONE_TEXT),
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
            "bcrypt": Function(self._bcrypt, (as_text,)),
            "htpasswd": Function(self._htpasswd, (as_text, as_text)),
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
