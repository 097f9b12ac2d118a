"""The provider of type generated, as far as it needs no engine."""

import base64
import re

import pytest

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.infra.generated_value import ValueProvider, rotated
from tazuna_pulumi.infra.own_resources import Refused
from tests.mocks import refusal, run
from tests.support import items

VALUE = "pulumi-python:dynamic/tazuna:GeneratedValue"


def declare(repo, recipe, **entry):
    repo.provider("random", "generated", values={"db": recipe, "spare": {}})
    repo.manifest("app", provider="random", secrets=[entry or {"items": items("db")}])


def program():
    TazunaSecrets("app")


def deployed():
    inputs = run(program)[1]
    data = inputs["kubernetes:core/v1:Secret", "app/default/app"]["data"]["value"]
    return {key: base64.b64decode(text) for key, text in data.items()}, inputs


@pytest.mark.parametrize(
    ("recipe", "pattern"),
    [
        (None, "[A-Za-z0-9]{32}"),
        ({"length": 50, "characters": "é-]aa"}, "(?:é|[-\\]a]){50}"),
        ({"bytes": 32}, "[A-Za-z0-9+/]{43}="),
        ({"bytes": 16, "encoding": "hex"}, "[0-9a-f]{32}"),
        ({"bytes": 24, "encoding": "raw"}, "(?s).{24}"),
    ],
)
def test_a_value_has_its_form_and_is_random(repo, recipe, pattern):
    declare(repo, recipe)
    first, second = (deployed()[0]["db"] for _ in range(2))
    assert re.fullmatch(pattern.encode(), first)
    assert first != second


def test_only_a_value_that_is_used_gets_a_resource(repo):
    declare(repo, {})
    assert [name for kind, name in deployed()[1] if kind == VALUE] == ["app/random/db"]
    repo.manifest("app", static={"A": "1"})
    assert [name for kind, name in deployed()[1] if kind == VALUE] == []


def test_all_takes_the_present_values(repo):
    declare(repo, {}, all=True, whole="json")
    data, _ = deployed()
    assert data.pop("json") == b'{"db":"%s","spare":"%s"}' % (data["db"], data["spare"])
    assert set(data) == {"db", "spare"}


def test_previous_is_absent_before_a_rotation(repo):
    declare(repo, {}, items=items("db.previous"))
    assert "there is none before the first rotation" in refusal(program)


def test_an_error_elsewhere_does_not_wait_for_a_value(repo, monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.infra.manifest._PATIENCE_SECONDS", 86400)
    declare(repo, {})
    repo.manifest("broken", static={"a/b": ""})
    assert "is not a valid Secret key" in refusal(program)


def test_check_passes_and_build_says_that_it_cannot_know(repo):
    declare(repo, {})
    assert repo.warnings() == ""
    assert 'this command cannot know the generated values of "random"' in repo.errors(
        "build", "--show-secrets"
    )


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"length": 0}, '"length" must be a whole number above 0'),
        ({"bytes": "1e3"}, '"bytes" must be a whole number above 0'),
        ({"length": 10**9}, "at most 65536"),
        ({"length": 8, "bytes": 8}, '"bytes" cannot stand beside "length"'),
        ({"encoding": "hex"}, '"encoding" needs "bytes"'),
        ({"bytes": 8, "encoding": "base32"}, '"encoding" must be "base64" or "hex" or "raw"'),
        ({"characters": "aaa"}, "at least two different ones"),
        ({"characters": "a-z0-9"}, "takes no ranges"),
        ({"restore": "1"}, '"restore" must be true or false'),
    ],
)
def test_check_finds_a_wrong_declaration(repo, recipe, message):
    declare(repo, recipe)
    assert re.search(rf"tazuna\.yaml:\d+:\d+: error: .*{re.escape(message)}", repo.errors())


def test_check_finds_wrong_names(repo):
    declare(repo, {}, items=items("dv", "spair.previous"))
    assert repo.errors().count('is not in the generated values of "random"') == 2
    repo.provider("random", "generated", values={"a/b": {}, "a.previous": {}})
    assert repo.errors().count("cannot name a generated value") == 2


def test_the_resource_keeps_its_own_value_whatever_the_program_expected():
    olds = {"madeFor": "1", "kept": {"value": "own", "previous": "older", "settings": "a"}}
    olds["kept"]["previousRotation"] = "0"
    start = {"kept": {"value": "expected"}, "fresh": {"value": "new", "settings": "b"}}
    same, rotated = ({"rotation": each, "start": start} for each in "12")
    assert not ValueProvider().diff("", olds, same).changes
    assert ValueProvider().update("", olds, same).outs == olds
    assert ValueProvider().update("", olds, rotated).outs == {
        "madeFor": "2",
        "kept": {
            "value": "new",
            "settings": "b",
            "serial": 1,
            "previous": "own",
            "previousSettings": "a",
            "previousRotation": "1",
            "earlierRotations": ["1"],
        },
    }


@pytest.mark.parametrize(
    ("kept", "start"),
    [({"earlierRotations": ["1"]}, {}), ({"previous": "older"}, {}), ({}, {"restore": True})],
)
def test_the_resource_does_not_go_back_unless_the_rules_have_seen_it(kept, start, monkeypatch):
    monkeypatch.setattr("sys.tracebacklimit", 1000, raising=False)
    olds = {"madeFor": "2", "kept": {"value": "own", "settings": "a"} | kept}
    with pytest.raises(Refused, match="an alias hides this value"):
        ValueProvider().update("", olds, {"rotation": "1", "start": start})


def test_a_value_remembers_its_last_hundred_rotations_each_once():
    kept = fresh = {"value": "v", "settings": "a"}
    for rotation in (*range(150), 60):
        kept = rotated(kept, str(rotation), fresh)
    assert kept["earlierRotations"] == [str(n) for n in (*range(50, 60), *range(61, 150), 60)]


@pytest.mark.parametrize(("live_serial", "kept"), [(2.0, "own"), (3.0, "live")])
def test_the_resource_gives_way_only_to_a_newer_live_value(live_serial, kept):
    olds = {"madeFor": "1", "kept": {"value": "own", "serial": 2.0}}
    news = {"rotation": "1", "liveSerial": live_serial, "start": {"kept": {"value": "live"}}}
    assert ValueProvider().diff("", olds, news).changes is (kept == "live")
    assert ValueProvider().update("", olds, news).outs["kept"]["value"] == kept
