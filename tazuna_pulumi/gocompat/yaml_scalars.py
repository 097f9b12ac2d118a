"""What go-yaml 2, which Kubernetes and External Secrets use, takes an unquoted scalar for."""

import re
from datetime import date
from math import inf, isinf, nan

_WORDS: dict[str, bool | float | None] = {
    spelling: meaning
    for words, meaning in [
        (("y", "yes", "true", "on"), True),
        (("n", "no", "false", "off"), False),
        (("", "~", "null"), None),
    ]
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_WORDS |= dict.fromkeys((".nan", ".NaN", ".NAN"), nan)
_WORDS |= {sign + word: inf for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")}

_WHOLE = r"([-+]?)(?:0[xX]([0-9a-fA-F]++)|0[oO]?([0-7]++)|0[bB]([01]++)|(0|[1-9][0-9]{0,19}))"
_FRACTION = r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?"
_AFTER_POINT = r"\.[0-9]++(?:_[0-9]++)*+(?:[eE][-+]?[0-9]++(?:_[0-9]++)*+)?"
_BASE_60 = r"[-+]?[0-9][0-9_]*+(?::[0-5]?[0-9])++(?:\.[0-9_]*+)?"
_CLOCK = r"(?:[01]?[0-9]|2[0-3]):[0-5]?[0-9]:[0-5]?[0-9](?:[.,][0-9]++)?"
_ZONE = r"(?:Z|[-+](?:[01][0-9]|2[0-4]):(?:[0-5][0-9]|60))"
_TIMESTAMP = rf"([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}})(?:[Tt]{_CLOCK}{_ZONE}| ++{_CLOCK})?"


def resolve(text: str) -> str | bool | int | float | None:
    """Return what the scalar means. Of an infinity, only the fact is kept, and not its sign."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-0123456789" and not re.fullmatch(_AFTER_POINT, text):
        return text
    digits = text.replace("_", "")
    # Go also reads a sign after "0b".
    if found := re.fullmatch(_WHOLE, re.sub(r"^0b([-+])", r"\g<1>0b", digits)):
        sign, *forms = found.groups()
        bases = zip(forms, (16, 8, 2, 10), strict=True)
        number = next(int(sign + form, base) for form, base in bases if form)
        if -(2**63) <= number < 2 ** (63 if sign else 64):
            return number
    if re.fullmatch(_FRACTION, digits) and not isinf(float(digits)):
        return float(digits)
    return text


def needs_quotes(text: str) -> bool:
    """Return whether Go quotes this text so that no reader takes it for something else."""
    if not isinstance(resolve(text), str) or re.fullmatch(_BASE_60, text):
        return True
    if not (found := re.fullmatch(_TIMESTAMP, text)):
        return False
    year, month, day = map(int, found.groups())
    try:
        # Go has a year 0, and the calendar repeats after 400 years.
        date(year or 400, month, day)
    except ValueError:
        return False
    return True
