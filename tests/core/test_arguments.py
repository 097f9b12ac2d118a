"""The table of arguments: that the class agrees with it, its checks, and its spelling."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.core.arguments import ARGUMENTS, Arguments, how_to_set, spell
from tazuna_pulumi.core.problems import Report
from tests.support import CANARY


def errors(**given):
    report = Report()
    Arguments(**given).check(report)
    return [str(problem).removeprefix("error: ") for problem in report.problems()]


def test_the_signature_has_the_tables_names_and_defaults():
    keywords = [
        (name, each.default)
        for name, each in inspect.signature(TazunaSecrets).parameters.items()
        if name not in ("name", "opts")
    ]
    assert keywords == [(name, each.default) for name, each in ARGUMENTS.items()]


def test_the_docstring_describes_each_argument():
    assert re.findall(r":param (\w+):", TazunaSecrets.__doc__) == list(ARGUMENTS)


def test_the_table_loads_neither_pulumi_nor_pydantic():
    code = "import sys, tazuna_pulumi.core.arguments; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pulumi", "pydantic"}.isdisjoint(loaded)


def test_printing_the_arguments_shows_no_value():
    assert CANARY not in repr(Arguments(inputs={"a": {"b": CANARY}}, kubeconfig=CANARY))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, []),
        ({"path": Path("a"), "environment": "", "tags": {"a"}, "allow_removal": []}, []),
        ({"path": 1}, ['"path" must be plain text']),
        ({"environment": Path("a")}, ['"environment" must be plain text']),
        ({"adopt": None}, ['"adopt" must be True or False']),
        ({"adopt": 0}, ['"adopt" must be True or False']),
        ({"tags": [1]}, ['"tags" must be a list of names']),
        ({"only": ()}, ['"only" is empty\n  leave it out to fetch every manifest']),
    ],
)
def test_checks(given, expected):
    assert errors(**given) == expected


@pytest.mark.parametrize(
    ("name", "config", "package"),
    [
        ("move_to_cluster", "moveToCluster", "moveToCluster"),
        ("retain_on_delete", "retainOnDelete", "retainOnDelete"),
        ("depends_on", "depends_on", "dependsOn"),
        ("aliases", "aliases", "aliases"),
    ],
)
def test_a_name_is_spelt_as_its_caller_writes_it(name, config, package):
    assert [spell(name, each) for each in ("python", "config", "package")] == [
        name,
        config,
        package,
    ]


@pytest.mark.parametrize(
    ("name", "value", "spelling", "expected"),
    [
        ("guard_deletes", False, "python", "give the component guard_deletes=False"),
        ("guard_deletes", False, "package", "give the component guardDeletes: false"),
        ("guard_deletes", False, "config", "run: pulumi config set guardDeletes false"),
        ("allow_removal", ["a/*", "b"], "python", 'give the component allow_removal=["a/*", "b"]'),
        ("allow_removal", ["a/*", "b"], "config", "run: pulumi config set allowRemoval 'a/*,b'"),
        # The user's own text stays as it is.
        ("cluster_id", "cluster_id", "package", 'give the component clusterId: "cluster_id"'),
        ("cluster_id", "True", "config", "run: pulumi config set clusterId True"),
        # It has no key of ours in the stack config.
        ("context", "a", "config", 'give the component context="a"'),
    ],
)
def test_how_to_set_an_argument(name, value, spelling, expected):
    assert how_to_set(name, value, spelling) == expected
