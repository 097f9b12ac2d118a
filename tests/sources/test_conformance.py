"""The provider contract. Every source runs every test."""

import os
import re
from functools import partial

import pytest

from tazuna_pulumi.contract import Run
from tazuna_pulumi.formats.tazuna.plan import read_plan
from tazuna_pulumi.problems import Report
from tazuna_pulumi.providers.inputs import PulumiInputs
from tazuna_pulumi.providers.registry import BUILT_IN as TYPES
from tazuna_pulumi.resolve.resolution import Resolution
from tests.sources.fixtures import FIXTURES
from tests.support import CANARY, assert_no_canary

PAIR = {"PASSWORD": CANARY, "USER": f"{CANARY}-user"}
AWKWARD = {
    "LINES": f"-----BEGIN KEY-----\r\n{CANARY}\n-----END KEY-----\n\n",
    "SPACES": " \tboth ends \t ",
    "SIGNS": "$HOME ${HOME} `id` #1 = 'a' \"b\" \\n \\ %41 <&>",
    "TEMPLATE": "{{ .USER }}",
    "UNICODE": "合言葉 é 🔑",
    "NUMBER": "0123.10",
    "JSON": '{"b": 1.10,  "a": null}',
}


@pytest.fixture
def opened(monkeypatch):
    """The paths of the files that are opened from now on."""
    paths, real = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *a, **k: paths.append(path) or real(path, *a, **k))
    return paths


@pytest.fixture(params=[kind for kinds in FIXTURES.values() for kind in kinds])
def source(request, repo, opened):
    return request.param(repo, request.getfixturevalue)


def ask(source, entry, *keys, name="app", **options):
    wanted = {source.key(key): {"mapTo": key, **options} for key in keys}
    source.repo.manifest(name, provider="source", secrets=[entry | {"items": wanted}])


def resolve(source):
    """Each manifest's values, and the errors as text."""
    run, report = Run("tazuna.yaml"), Report()
    supplied = {"pulumi": partial(PulumiInputs, inputs=source.inputs)}
    results = Resolution(read_plan(run, None, None, report), run, report, supplied).finish(print)
    assert_no_canary(f"{report.problems()!r} {results!r}")
    values = [{key: value.reveal() for key, value in r.values.items() if r.known} for r in results]
    return values, [str(problem) for problem in report.problems("error")]


def test_every_provider_type_has_a_fixture():
    # Nothing can be stored in this one: tests/unit/test_generated.py covers it.
    assert set(FIXTURES) == set(TYPES) - {"generated"}


def test_exact_bytes(source):
    ask(source, source.store(AWKWARD), *AWKWARD)
    assert resolve(source) == ([{key: text.encode() for key, text in AWKWARD.items()}], [])


def test_binary_bytes(source):
    data = bytes(range(256)) + b"\r\n"
    entry, key, options = source.store_binary(data)
    ask(source, entry, key, **options)
    assert resolve(source) == ([{key: data}], [])


def test_an_empty_value_is_a_value(source):
    if not source.stores_empty:
        with pytest.raises(Exception, match="length greater than or equal to 1"):
            source.store({"EMPTY": ""})
        return
    ask(source, source.store(PAIR | {"EMPTY": ""}), "EMPTY", optional=True)
    assert resolve(source) == ([{"EMPTY": b""}], [])


def test_all_takes_every_field_that_is_not_empty_or_is_refused(source):
    entry = source.store(AWKWARD | ({"EMPTY": ""} if source.stores_empty else {}))
    ask(source, entry | {"all": True})
    values, problems = resolve(source)
    if source.has_all:
        assert (values, problems) == ([{key: text.encode() for key, text in AWKWARD.items()}], [])
    else:
        assert re.match(r'app\.yaml:\d+:\d+: error: "all" cannot be used', *problems)


def test_whole_takes_the_item_as_one_value_or_is_refused(source):
    stored = AWKWARD | ({"EMPTY": ""} if source.stores_empty else {})
    ask(source, source.store(stored) | {"whole": "item"}, "LINES")
    values, problems = resolve(source)
    if (whole := source.whole(stored)) is None:
        assert re.match(r'app\.yaml:\d+:\d+: error: "whole" cannot be used', *problems)
    else:
        assert (values, problems) == ([{"LINES": stored["LINES"].encode(), "item": whole}], [])


def test_a_missing_item_cannot_be_taken_whole(source):
    ask(source, source.lose_item(source.store(PAIR)) | {"whole": "item"})
    values, (problem,) = resolve(source)
    assert values == [{}]
    assert re.search("No such file|there is no|does not exist|is not set|cannot be used", problem)


def test_a_missing_key_is_located_and_names_the_nearest(source):
    entry = source.store(PAIR)
    ask(source, entry, "USER", "PASWORD")
    _, (problem,) = resolve(source)
    assert problem.startswith("app.yaml:")
    assert f'error: "{source.key("PASWORD")}" is not in ' in problem
    assert f'did you mean "{source.key("PASSWORD")}"' in problem

    ask(source, entry, "USER", "PASWORD", optional=True)
    assert resolve(source) == ([{"USER": PAIR["USER"].encode()}], [])


def test_a_missing_item_is_an_error_even_for_optional_keys(source):
    ask(source, source.lose_item(source.store(PAIR)), *PAIR, optional=True)
    values, (problem,) = resolve(source)
    assert values == [{}]
    assert re.match(r"\w+\.yaml:\d+:\d+: error: ", problem)
    assert re.search("No such file|there is no|does not exist|is not set", problem)


def test_a_source_that_is_down_is_an_error_even_for_optional_keys(source):
    ask(source, source.store(PAIR), *PAIR, optional=True)
    source.break_down()
    values, problems = resolve(source)
    assert values == [{}]
    assert re.match(r"\w+\.\w+:\d+(:\d+)?: error: ", problems[0])
    assert "failed with" not in problems[0]  # The last resort, for what a provider did not foresee.


def test_a_source_that_stalls_never_holds_up_the_run(source, monkeypatch):
    ask(source, source.store(PAIR), *PAIR, optional=True)
    source.stall()
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.2")
    values, problems = resolve(source)
    assert values == [{}]
    if source.answers_later:
        assert problems == []
    else:
        assert re.match(r"\w+\.yaml:\d+:\d+: error: .*(Timeout|0\.2 s)", *problems)


def test_each_item_is_fetched_once(source):
    entry = source.store(PAIR)
    ask(source, entry, "USER", name="one")
    ask(source, entry, "PASSWORD", name="two")
    ask(source, entry, *PAIR, name="both")
    values, problems = resolve(source)
    assert ([list(each) for each in values], problems) == ([["USER"], ["PASSWORD"], [*PAIR]], [])
    assert source.reads() == 1


def test_check_reads_nothing(source):
    ask(source, source.store(PAIR), *PAIR)
    assert source.repo.warnings() == ""
    assert source.reads() == 0
