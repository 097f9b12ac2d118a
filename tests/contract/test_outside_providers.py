"""Provider types that other packages register."""

import json
import sys
import textwrap
import uuid

import jsonschema
import pytest

from tazuna_pulumi import TazunaSecrets
from tests.mocks import refusal, run
from tests.support import CANARY, Files, items

PRELUDE = f"""\
import os, sys
from pydantic import field_validator
from tazuna_pulumi.contract import *
SECRET = {CANARY!r}
class Source(Provider):
    def fetch(self, requests):
        return dict.fromkeys(requests, Fields("it", {{"A": text_value(SECRET)}}))
"""


@pytest.fixture
def install(repo, tmp_path_factory, monkeypatch):
    """Lays a package out as pip does, and declares its type. Gives its module's name."""

    def install(code="", *, kind="mine", package="my-source", target="Source", **block):
        site, module = Files(tmp_path_factory.mktemp("site")), f"m{uuid.uuid4().hex}"
        site.write(f"{module}.py", PRELUDE + textwrap.dedent(code).removeprefix("\n"))
        info = f"{package.replace('-', '_')}-1.dist-info"
        site.write(f"{info}/METADATA", f"Name: {package}\nVersion: 1\n")
        site.write(
            f"{info}/entry_points.txt", f"[tazuna_pulumi.providers]\n{kind} = {module}:{target}\n"
        )
        monkeypatch.syspath_prepend(site.folder)
        repo.provider("source", kind, **block)
        repo.manifest("app", provider="source", secrets=[{"items": items("A")}])
        return module

    return install


def program():
    return {"A": TazunaSecrets("app").values["app"]["A"]}


def test_it_works_in_check_build_and_the_component(repo, install):
    install()
    assert repo.warnings("check", "--strict") == ""
    assert repo.data() == {"A": CANARY.encode()}
    assert run(program)[0] == {"A": (CANARY, "secret")}


def test_it_is_imported_only_when_a_file_declares_it(repo, install):
    module = install("raise SystemExit")
    repo.provider("source", "typo")
    assert '"generated", "mine"' in repo.errors()
    repo.providers.pop()
    repo.values(A="1")
    assert repo.data() == {"A": b"1"}
    assert module not in sys.modules


def test_its_block_is_checked_and_is_in_the_schema(repo, install):
    code = """
        class Block(Model):
            base_url: str
            port: int = 1
            names: list[str] = []
        class Source(Provider):
            Config = Block
            def fetch(self, requests):
                text = f"{self.config.base_url} {self.config.port + 1} {self.config.names}"
                return dict.fromkeys(requests, Fields("it", {"A": text_value(text)}))
    """
    install(code, baseUrl="here", port=7, names=["a"])
    assert repo.data() == {"A": b"here 8 ['a']"}
    validator = jsonschema.Draft202012Validator(json.loads(repo.run("schema", "tazuna").out))
    document = {"spec": {"providers": repo.providers, "manifests": []}}
    assert validator.is_valid(document)
    repo.providers[-1]["mine"]["port"] = CANARY
    repo.save()
    assert not validator.is_valid(document)
    assert 'error: "port" must be a whole number' in repo.errors()


def test_a_clash_of_names_is_an_error_at_the_type(repo, install):
    install(package="one")
    install(package="two")
    clash = 'the provider type "mine" is offered by the package one and by the package two'
    assert f"tazuna.yaml:8:11: error: {clash}" in repo.errors()


def test_no_package_replaces_a_built_in_type(repo, install):
    module = install(kind="vault")
    assert '"vault" is offered by tazuna-pulumi and by the package my-source' in repo.errors()
    assert module not in sys.modules


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("raise RuntimeError(SECRET)", "RuntimeError at {file}:8"),
        ("sys.exit(SECRET)", "SystemExit at {file}:8"),
        ("import not_installed", 'ModuleNotFoundError for "not_installed" at {file}:8'),
        (f"x = '{CANARY}", "SyntaxError at {file}:8"),
        ("del Source", "AttributeError"),
        ("Source = SECRET", "it is no subclass of Provider"),
        ("class Source(Provider): pass", 'it lacks the method "fetch"'),
        ("Source.Config = dict", 'its "Config" is no subclass of Model'),
    ],
)
def test_a_package_that_fails_to_load(repo, install, code, reason):
    module = install(code)
    subject = 'the provider type "mine" of the package my-source cannot be loaded'
    reason = reason.format(file=f"{sys.path[0]}/{module}.py")
    assert f"tazuna.yaml:8:11: error: {subject}: {reason}\n" in repo.errors()
    schema = repo.run("schema", "tazuna")
    assert (schema.code, '"mine"' in schema.out) == (0, False)
    assert 'warning: the schema leaves out "mine"' in schema.err


@pytest.mark.parametrize("method", ["__init__", "identity", "check", "check_key", "fetch"])
def test_an_exception_shows_its_type_and_place_but_not_its_text(repo, install, method):
    module = install(f"def fail(*_):\n    int(SECRET)\nSource.{method} = fail")
    message = f'error: the provider "source" failed with ValueError at {sys.path[0]}/{module}.py:9'
    assert (errors := repo.errors("build")).startswith("app.yaml:")
    assert message in errors
    assert message in refusal(program)


@pytest.mark.parametrize(
    "raised", ["KeyError(SECRET)", "ValueError(SECRET)", "AssertionError(SECRET)"]
)
def test_nor_does_an_exception_in_the_model_of_its_block(repo, install, raised):
    code = f"""
        class Block(Model):
            port: int
            @field_validator("port")
            def odd(cls, port):
                raise {raised}
        Source.Config = Block
    """
    install(code, port=1)
    errors = repo.errors()
    assert errors.startswith("tazuna.yaml:")
    assert f"failed with {raised.partition('(')[0]} at {sys.path[0]}" in errors


def test_the_contracts_field_types_keep_their_messages(repo, install):
    code = """
        from tazuna_pulumi.contract.config import Filled
        class Block(Model):
            path: Filled
        Source.Config = Block
    """
    install(code, path="")
    assert 'tazuna.yaml:10:13: error: "path" must not be empty' in repo.errors()


@pytest.mark.parametrize(
    ("answers", "breach"),
    [
        ("None", "what fetch gave is of type NoneType"),
        ("{}", "fetch left a request without an answer"),
        ("{r: {'A': SECRET}}", "an answer is of type dict, not Fields"),
        ("{r: Fields('it', {'A': SECRET})}", '"A" is of type str, not a Value'),
        ("{r: Fields('it', {'A': Value(SECRET)})}", 'the data of "A" is of type str, not bytes'),
        ("{r: Fields('it', {'A': UNKNOWN})}", '"A" is of type Unknown, not a Value'),
        ("{r: Fields('it', {}, item_warnings=[SECRET])}", "a warning is no Caution"),
    ],
)
def test_an_answer_that_breaks_the_contract_is_refused(repo, install, answers, breach):
    install(f"Source.fetch = lambda self, requests: [{answers} for r in requests][0]")
    assert f"the provider breaks the contract: {breach}" in repo.errors("build")
