"""Names in messages and outputs stay as they were typed, except for what cannot be seen."""

import json

import pytest

from tazuna_pulumi.core.problems import quote
from tests.support import output

KEY = "\N{KEY}"
JOINED = "\N{WOMAN}\N{ZERO WIDTH JOINER}\N{PERSONAL COMPUTER}"
ON_FIRE = "\N{HEAVY BLACK HEART}\N{VARIATION SELECTOR-16}\N{ZERO WIDTH JOINER}\N{FIRE}"
NEWER_THAN_PYTHON_3_11 = "\U0001fa77"


@pytest.mark.parametrize("name", [KEY, JOINED, ON_FIRE, NEWER_THAN_PYTHON_3_11, "合言葉"])
def test_what_can_be_seen_is_not_escaped(name):
    assert quote(name) == f'"{name}"'
    assert quote(f"{name}\n\u202e") == f'"{name}\\n\\u202e"'


@pytest.mark.parametrize(
    "hidden", "\x00\x1b\x7f\x85\x9b\xa0\u200b\u200d\u2028\u202e\u2066\ud83d\U000e0041", ids=ascii
)
def test_what_cannot_be_seen_is_escaped(hidden):
    escape = json.dumps(hidden)[1:-1]
    assert quote(f"a{hidden}{KEY}{hidden}b") == f'"a{escape}{KEY}{escape}b"'


@pytest.mark.parametrize(
    "command", ["check", "list", "list --format=json", "build --format=json"], ids=str
)
def test_the_commands_print_names_so(repo, command):
    name = f"{JOINED}\u202e"
    outputs = [output("app", annotations={"note": name})]
    repo.manifest("app", static={"A": "1"}, outputs=outputs, entry={"name": name})
    assert f"{JOINED}\\u202e" in repo.run(*command.split()).out
