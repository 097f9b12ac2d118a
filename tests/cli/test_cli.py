"""The command line's output, exit codes and imports."""

import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import version

import jsonschema
import pytest
import yaml

from tazuna_pulumi.cli.arguments import parse
from tazuna_pulumi.providers.registry import BUILT_IN
from tests.support import CANARY, items, output


def test_check_ends_with_a_table_and_reads_no_source(repo, op):
    repo.manifest("app", secrets=[{"items": items("A")}], outputs=[output("a"), output("b")])
    repo.manifest(
        "db", provider="", secrets=[{"uri": "op://h/v/i", "items": items("A")}], outputs=[]
    )
    assert repo.run("check") == (
        0,
        "MANIFEST  PROVIDERS   SECRETS\n"
        "app       env         default/a, default/b\n"
        "db        default-op  -\n"
        "ok: 2 manifests, 2 providers, 2 Secrets\n",
        "",
    )
    assert op.calls() == []


@pytest.mark.parametrize("arguments", [[], ["nope"], ["build", "--format=xml"], ["schema"]])
def test_a_wrong_call_exits_with_2(repo, arguments):
    with pytest.raises(SystemExit, match="2"):
        repo.run(*arguments)


COMMANDS = ["init", "import", "import secrets", "import external-secrets", "check", "build"]


@pytest.mark.parametrize("command", ["", *COMMANDS, "diff", "list", "run", "schema"])
def test_each_help_ends_with_examples_that_parse(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        parse([*command.split(), "--help"])
    examples = re.findall(
        r"tazuna-pulumi ([^>\n]*)", capsys.readouterr().out.partition("\nexample")[2]
    )
    assert examples
    for example in examples:
        assert example.startswith(command)
        assert parse(shlex.split(example)).module


def test_the_version_is_the_installed_one(capsys):
    with pytest.raises(SystemExit, match="0"):
        parse(["--version"])
    assert capsys.readouterr().out == f"tazuna-pulumi {version('tazuna-pulumi')}\n"


def test_a_missing_file_and_a_bad_timeout_are_problems(repo, monkeypatch):
    assert "error: cannot read nope.yaml: No such file" in repo.errors("check", "-f", "nope.yaml")
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "soon")
    assert "TAZUNA_PULUMI_TIMEOUT must be a number of seconds" in repo.errors("build")


def test_build_masks_values_with_text_that_is_not_base64(repo):
    repo.values(A=CANARY, EMPTY="")
    masked = {"A": "<masked>", "EMPTY": "<masked>"}
    assert yaml.safe_load(repo.run("build").out)["data"] == masked
    assert json.loads(repo.run("build", "--format=json").out)["items"][0]["data"] == masked
    assert repo.run("build", "--format=dotenv").out == "# A=<masked>\n# EMPTY=<masked>\n"


def test_yaml_and_json_hold_the_same_secrets(repo):
    repo.values(A="1")
    repo.manifest("other", static={"NO": "on"}, outputs=[output("0123", labels={"n": "1e3"})])
    listed = json.loads(repo.run("build", "--format=json", "--show-secrets").out)
    assert (listed["apiVersion"], listed["kind"]) == ("v1", "List")
    text = repo.run("build", "--show-secrets").out
    assert list(yaml.safe_load_all(text)) == listed["items"]
    assert "'n': '1e3'" in text  # A number to kubectl, unless it is quoted.


def test_dotenv_prints_the_stdout_outputs_sorted(repo):
    repo.manifest("deployed", static={"X": "1"})
    assert repo.run("build", "--format=dotenv", "--show-secrets").out == "X=1\n"
    repo.manifest("printed", static={"B": "a b$c", "A": "plain"}, outputs=[{"stdout": {}}])
    assert repo.run("build", "--format=dotenv", "--show-secrets").out == "A=plain\nB='a b$c'\n"
    assert "plain" not in repo.run("build", "--format=dotenv").out


def test_dotenv_refuses_a_binary_value(repo):
    repo.write("secrets.env", "A=/w==")
    repo.manifest("app", secrets=[{"items": {"A": {"mapTo": "A", "decode": "base64"}}}])
    assert '"A" is binary' in repo.errors("build", "--format=dotenv", "--show-secrets")


def test_build_says_that_pulumi_inputs_need_a_pulumi_run(repo):
    repo.provider("db", "pulumi")
    repo.manifest("app", provider="db", secrets=[{"items": items("password")}])
    assert repo.warnings() == ""
    assert 'the provider "db" has type pulumi, and needs a Pulumi run' in repo.errors("build")


def test_a_slow_fetch_shows_progress_on_a_terminal(repo, op, monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.resolve.fetch._QUIET_SECONDS", 0)
    op.data["latency"] = 0.2
    op.item("db", {"a": "1"})
    repo.manifest("app", provider="", secrets=[{"uri": "op://h/prod/db", "items": items("a")}])
    assert "fetching" not in repo.run("build").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert 'fetching from "default-op"' in repo.run("build").err


def test_check_loads_neither_pulumi_nor_an_sdk(repo):
    sources = {
        "vault": ("vault://secret/a", {}),
        "aws": ("ssm://a", {}),
        "gcp": ("gcp://a", {"project": "shop"}),
        "azure": ("azure://a", {"vaultUrl": "https://a.example"}),
        "kubernetes": ("kubernetes://a/b", {}),
        "onepassword": ("op://h/v/i", {"connect": "https://a.example"}),
        "pulumi": ("", {}),
    }
    for kind, (uri, block) in sources.items():
        repo.provider(kind, kind, **block)
        repo.manifest(kind, provider=kind, secrets=[{"uri": uri, "items": items("A")}])
    repo.values(A="1")
    command = [sys.executable, "-X", "importtime", "-m", "tazuna_pulumi", "check"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"pulumi", "pulumi_kubernetes", "kubernetes", "boto3", "urllib3", "dotenv"}
    assert not loaded & {"cryptography", "google", "google_crc32c", "azure", "requests", "pytest"}


def after_loading(*arguments):
    """Run a command in a new process. Return its output, and the modules that it has loaded."""
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    code += "from tazuna_pulumi.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, set(done.stderr.split())


def providers_among(modules):
    prefix = "tazuna_pulumi.providers."
    return {name for name, entry in BUILT_IN.items() if prefix + entry.module in modules}


def test_check_loads_only_the_declared_providers(repo):
    repo.values(A="1")
    assert providers_among(after_loading("check")[1]) == {"envfile"}


def test_help_names_the_destinations_and_loads_no_provider():
    out, modules = after_loading("import", "secrets", "--help")
    assert "op://<host>/<vault>, vault://<mount>/<folder> or sops://<file>" in " ".join(out.split())
    assert providers_among(modules) == set()
    assert "pydantic" not in modules


@pytest.mark.parametrize(
    ("provider", "valid"),
    [
        ({"type": "onepassword"}, True),
        ({"type": "vault", "vault": {"address": "https://vault.example.com"}}, True),
        ({"type": "aws", "aws": {"region": "eu-west-1", "profile": None}}, True),
        ({"type": "sops", "sops": {"path": "a.yaml"}}, True),
        ({"type": "tfstate", "tfstate": {"source": "infra"}}, True),
        ({"type": "pulumi"}, True),
        ({"type": "gcp", "gcp": {"project": "shop", "location": "europe-west1"}}, True),
        ({"type": "azure", "azure": {"vaultUrl": "https://a.example"}}, True),
        ({"type": "kubernetes", "kubernetes": {"context": "hub"}}, True),
        ({"type": "onepassword", "onepassword": {"connect": "https://a.example"}}, True),
        ({"type": "env"}, True),
        ({"type": "file", "file": {"path": "/run/secrets"}}, True),
        ({"type": "gcp"}, False),
        ({"type": "nope"}, False),
        ({"type": "envfile"}, False),
        ({"type": "envfile", "envfile": {"path": "a", "dialect": "bash"}}, False),
        ({"type": "vault", "aws": {}}, False),
        ({"type": "vault", "vault": {"token": "x"}}, False),
    ],
)
def test_the_schema_covers_every_provider_type(repo, provider, valid):
    schema = json.loads(repo.run("schema", "tazuna").out)
    jsonschema.Draft202012Validator.check_schema(schema)
    document = {"spec": {"providers": [{"name": "x", **provider}], "manifests": []}}
    assert jsonschema.Draft202012Validator(schema).is_valid(document) == valid


def test_the_genesis_secret_schema_finds_a_misspelt_field(repo):
    validator = jsonschema.Draft202012Validator(json.loads(repo.run("schema", "genesissecret").out))
    spec = {"static": {"PORT": 5432}, "outputs": [output("a", annotations=None)]}
    assert validator.is_valid({"spec": spec})
    assert not validator.is_valid({"spec": spec | {"secrts": []}})


def test_build_reads_only_the_sources_of_the_named_manifests(repo, op):
    repo.values(A="1")
    repo.manifest("plain", static={"B": "2"})
    repo.manifest("db", provider="", secrets=[{"uri": "op://h/v/i", "items": items("A")}])
    assert list(repo.secrets("-m", "plain", "--manifest", "app")) == [
        "default/app",
        "default/plain",
    ]
    assert repo.run("build", "-m", "plain", "--format=dotenv", "--show-secrets").out == "B=2\n"
    assert 'did you mean "plain"?' in repo.errors("build", "-m", "plian")
    assert op.calls() == []


@pytest.fixture
def with_generated(repo):
    repo.values(A=CANARY)
    repo.provider("random", "generated", values={"db": {}})
    entry = {"provider": "random", "all": True}
    repo.manifest("db", secrets=[entry], static={"USER": "u"}, templates={"URL": "x:{{ .db }}"})


def test_a_masked_build_lists_the_keys_of_generated_values(repo, with_generated):
    code, out, err = repo.run("build")
    assert code == 0
    assert [each["data"] for each in yaml.safe_load_all(out)] == [
        {"A": "<masked>"},
        dict.fromkeys(["URL", "USER", "db"], "<masked>"),
    ]
    assert '"db" has generated values' in err
    for form in ("dotenv", "env-file"):
        lines = repo.run("build", "--format", form).out.splitlines()
        assert lines == [f"# {key}=<masked>" for key in ("A", "URL", "USER", "db")]
    repo.write("secrets.env", "B=1")
    assert '"A" is not in secrets.env' in repo.one_error()


@pytest.mark.parametrize("form", ["yaml", "json", "dotenv", "env-file"])
def test_a_generated_value_stops_a_build_that_shows_secrets(repo, with_generated, form):
    errors = repo.errors("build", "--show-secrets", "--format", form)
    assert 'cannot know the generated values of "random"' in errors
    assert repo.data("--manifest", "app") == {"A": CANARY.encode()}
