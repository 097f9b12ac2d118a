"""tazuna.yaml: providers, manifests, includes, tags and dependsOn."""

import json

import jsonschema
import pytest

from tazuna_pulumi.contract import Run
from tazuna_pulumi.core.problems import Report
from tazuna_pulumi.files.tazuna.plan import read_plan
from tests.support import items

ENV = {"name": "env", "type": "envfile", "envfile": {"path": "secrets.env"}}


def entry(name, kind="genesissecret", **more):
    return {"name": name, "type": kind, "path": f"{name}.yaml", **more}


@pytest.fixture
def abc(repo):
    for name in "abc":
        repo.manifest(name, static={"KEY": name})
    return repo


def declare(repo, *manifests):
    repo.spec["manifests"] = list(manifests)
    repo.save()


def names(repo, *arguments):
    return [secret.removeprefix("default/") for secret in repo.secrets(*arguments)]


def order():
    return {
        m.name: m.after for m in read_plan(Run("tazuna.yaml"), None, None, Report()).definitions
    }


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        (ENV, 'tazuna.yaml:7:11: error: the provider "env" is declared twice'),
        ({"name": "", "type": "onepassword"}, '7:5: error: a provider needs a "name"'),
        ({"name": "default-op", "type": "onepassword"}, 'name "default-op" is reserved'),
        ({"name": "x", "type": "envfil"}, '8:11: error: unknown provider type "envfil"\n  did you'),
        ({"name": "x"}, '7:5: error: "type" is required'),
        (
            {"name": "x", "type": "onepassword", "envfile": {"path": "x"}},
            '9:5: error: a provider of type "onepassword" cannot have "envfile"',
        ),
        ({"name": "x", "type": "envfile"}, '7:5: error: "envfile.path" is required'),
        ({"name": "x", "type": "envfile", "envfile": {}}, '9:14: error: "path" is required'),
        ({"name": "x", "type": "envfile", "envfile": {"path": ""}}, '"path" must not be empty'),
        (
            {"name": "x", "type": "envfile", "envfile": {"path": "x", "dialect": "bash"}},
            '"dialect" must be "dotenv" or "tazuna"',
        ),
    ],
)
def test_provider_rules(abc, provider, message):
    abc.providers.append(
        {**provider, **({"envfile": dict(ENV["envfile"])} if provider is ENV else {})}
    )
    abc.save()
    assert message in abc.errors()


@pytest.mark.parametrize("block", [{}, {"onepassword": {}}, {"onepassword": None, "envfile": None}])
def test_the_onepassword_block_may_be_left_out(abc, block):
    abc.providers.append({"name": "x", "type": "onepassword", **block})
    abc.save()
    assert abc.warnings() == ""


def test_an_undeclared_provider_lists_the_declared_names(repo):
    repo.manifest("app", provider="enf", static={"A": "1"})
    assert repo.errors().startswith(
        'app.yaml:2:13: error: the provider "enf" is not declared\n'
        '  did you mean "env"?\n'
        '  declared providers: "default-op", "env"\n'
    )


def test_providers_that_are_not_used_are_not_read(repo, op):
    repo.provider("gone", "envfile", path="missing.env")
    repo.provider("primary", "onepassword")
    repo.values(A="1")
    assert repo.data() == {"A": b"1"}
    assert op.calls() == []


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("apiVersion: tazuna.pepabo.com/v1\nkind: Tazuna\n", None),
        ("apiVersion: v1\n", '1:13: error: "apiVersion" must be "tazuna.pepabo.com/v1"'),
        ("kind: GenesisSecret\n", '1:7: error: "kind" must be "Tazuna"'),
    ],
)
def test_api_version_and_kind_must_match_when_present(abc, header, message):
    abc.write("tazuna.yaml", header + (abc.folder / "tazuna.yaml").read_text())
    assert message in abc.errors() if message else abc.warnings() == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("spec: {manifests: []}", '"manifests" is required and must not be empty'),
        ("spec: {}", '"manifests" is required and must not be empty'),
        ("", 'tazuna.yaml:1:1: error: "spec" is required'),
        ("- a", "tazuna.yaml:1:1: error: this must be a mapping"),
        ("spec: {manifests: a}", '1:19: error: "manifests" must be a list'),
        ("spec: {manifests: [a]}", '1:20: error: each entry of "manifests" must be a mapping'),
        ("spec: {manifests: [{type: helm}]}", 'type "helm"\n  did you mean "helmfile"?'),
        ("spec: {manifests: [{path: a}]}", '1:20: error: "type" is required'),
        ("spec: {manifests: [{type: genesissecret}]}", '1:20: error: "path" is required'),
        (
            "spec: {manifests: [{name: a, type: genesissecret, path: a.yaml}]}",
            "tazuna.yaml:1:57: error: cannot read a.yaml: No such file or directory",
        ),
    ],
)
def test_manifests_rules(repo, text, message):
    repo.write("tazuna.yaml", text)
    errors = repo.errors()
    assert message in errors
    assert "failed: 1 error," in errors


def test_fields_without_effect_are_accepted(abc):
    abc.spec |= {"tests": [{"type": "WaitUntil"}], "minimumSupportedTazunaVersion": "v9.9.9"}
    declare(abc, entry("a", description="text", genesisSecret={}, tests=[{"any": "thing"}]))
    assert abc.warnings() == ""


def test_other_manifest_types_are_skipped_with_one_notice_and_left_unchecked(abc):
    others = [{"type": kind, kind: {"odd": [1]}} for kind in ("kustomize", "helmfile", "oras")]
    declare(abc, *others, entry("a"))
    assert abc.warnings("check", "--strict") == (
        "tazuna.yaml: notice: skipped 3 manifests of other types (helmfile, kustomize, oras); "
        "Tazuna deploys those\n"
    )
    assert names(abc) == ["a"]


def test_parallel_is_flattened_and_passes_on_its_tags(abc):
    block = {"name": "both", "type": "parallel", "tags": ["core"]}
    block["parallel"] = {"children": [entry("a"), entry("b")]}
    declare(abc, entry("c", dependsOn=["both"]), block)
    assert names(abc, "-t", "core") == ["a", "b"]
    assert order()["c"] == ("default/a", "default/b")


def test_any_name_is_accepted_and_the_path_stands_in_for_none(abc):
    declare(
        abc, entry("a") | {"name": "My App 設定"}, {"type": "genesissecret", "path": "./b.yaml"}
    )
    assert 'warning: this manifest has no name, so it is called "./b.yaml"' in abc.warnings()
    assert list(order()) == ["My App 設定", "./b.yaml"]


def test_paths_start_at_the_root_file_also_in_an_include(repo, monkeypatch):
    repo.values("a", KEY="1")
    repo.write("nested/more.yaml", {"spec": {"manifests": [entry("a")]}})
    declare(repo, {"type": "ignored", "tags": ["x"], "includes": [{"path": "nested/more.yaml"}]})
    monkeypatch.chdir("nested")
    assert repo.data("-f", "../tazuna.yaml") == {"KEY": b"1"}
    assert "select no GenesisSecret" in repo.errors("check", "-f", "../tazuna.yaml", "-t", "x")


def test_names_are_unique_after_includes(abc):
    abc.write("more.yaml", {"spec": {"manifests": [entry("a", "helmfile")]}})
    declare(abc, entry("a"), {"includes": [{"path": "more.yaml"}]})
    assert (
        'more.yaml:3:11: error: the manifest name "a" is already used at tazuna.yaml'
        in abc.errors()
    )


def test_nested_includes_are_refused(abc):
    abc.write("more.yaml", {"spec": {"manifests": [{"includes": [{"path": "more.yaml"}]}]}})
    declare(abc, {"includes": [{"path": "more.yaml"}]})
    assert "more.yaml:4:7: error: an included file cannot include another" in abc.errors()


def test_tags_select_manifests_that_have_any_of_them(abc):
    chart = entry("chart", "helmfile", tags=["charts"])
    declare(abc, entry("a", tags=["x", "y"]), entry("b", tags=["z"]), entry("c"), chart)
    assert names(abc) == ["a", "b", "c"]
    assert names(abc, "-t", "y") == ["a"]
    assert names(abc, "-t", "x,z") == names(abc, "-t", "x", "--tags", "z") == ["a", "b"]
    message = 'the tags ("charts") select no GenesisSecret\n  tags of GenesisSecrets: "x", "y", "z"'
    assert message in abc.errors("check", "-t", "charts")
    assert 'did you mean "x"?' in abc.errors("check", "-t", "X")
    assert 'error: no manifest has the tag "zz"' in abc.errors("check", "-t", "x,zz")


def test_depends_on_passes_through_manifests_without_secrets(abc):
    abc.manifest("b", static={"KEY": "b"}, outputs=[])
    chart = entry("chart", "kustomize", dependsOn=["b"])
    declare(abc, entry("c", dependsOn=["chart"]), chart, entry("b", dependsOn=["a"]), entry("a"))
    assert list(order().items()) == [("a", ()), ("b", ("default/a",)), ("c", ("default/a",))]


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (["bb"], [], 'error: dependsOn names "bb", which is not a manifest\n  did you mean "b"?'),
        (["a"], [], 'dependsOn forms a cycle: "a" -> "a"'),
        (["b"], ["a"], 'dependsOn forms a cycle: "a" -> "b" -> "a"'),
    ],
)
def test_depends_on_rules(abc, a, b, message):
    declare(abc, entry("a", dependsOn=a), entry("b", dependsOn=b))
    assert message in abc.errors()


def test_every_problem_in_every_file_comes_in_one_run(repo):
    repo.write("secrets.env", "DATABASE_URL=x\n")
    repo.providers.append({"name": "default-op", "type": "onepassword"})
    repo.manifest("syntax", "spec: [")
    repo.manifest("key", secrets=[{"items": items("DATABSE_URL")}])
    repo.manifest(
        "several",
        """
        spec:
          provider: nope
          secrets: [{preferLabel: maybe}]
          static: {"a b": c}
          outputs: [{kubernetesSecret: {name: Upper, namespace: default}}, {kubernetesSecret: {}}]
        """,
    )
    assert [line for line in repo.errors("build").splitlines() if line[0] != " "] == [
        'tazuna.yaml:7:11: error: the provider name "default-op" is reserved',
        "syntax.yaml:2:1: error: invalid YAML: did not find expected node content",
        'several.yaml:2:13: error: the provider "nope" is not declared',
        'several.yaml:3:27: error: "preferLabel" must be true or false',
        'several.yaml:4:12: error: "a b" is not a valid Secret key',
        'several.yaml:5:39: error: "Upper" is not a valid Secret name',
        'several.yaml:5:87: error: "name" is required',
        'key.yaml:9:7: error: "DATABSE_URL" is not in secrets.env (provider env)',
    ]


INLINE = {"spec": {"static": {"A": "1"}, "outputs": []}}


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "x", "genesisSecret": INLINE},
        {"name": "x", "type": "", "genesisSecret": INLINE},
        {"name": "x", "path": "a.yaml", "genesisSecret": {}},
        {"name": "x", "path": "a.yaml", "genesisSecret": {"vars": {"unused": "1"}}},
        {"type": "parallel", "parallel": {"children": [{"name": "x", "genesisSecret": INLINE}]}},
        {"includes": [{"path": "in.yaml"}]},
    ],
)
def test_a_manifest_with_a_genesis_secret_block_needs_no_type(repo, entry):
    repo.write("a.yaml", INLINE)
    repo.write("in.yaml", {"spec": {"manifests": [{"name": "x", "genesisSecret": INLINE}]}})
    spec = {"manifests": [entry]}
    repo.write("tazuna.yaml", {"spec": spec})
    jsonschema.validate({"spec": spec}, json.loads(repo.run("schema", "tazuna").out))
    for given in (None, spec):
        plan = read_plan(Run("tazuna.yaml"), None, None, report := Report(), spec=given)
        assert ([each.name for each in plan.definitions], report.problems()) == (["x"], [])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, '"type" is required where there is no "genesisSecret"'),
        ({"path": "a.yaml"}, 'for the "path" of a GenesisSecret file, add "type: genesissecret"'),
        ({"genesisSecret": {}}, '"path" is required'),
        ({"genesisSecret": INLINE, "helmfile": {}}, '"type" is required beside "helmfile"'),
        ({"genesisSecret": INLINE, "type": "helmfile"}, '"genesisSecret" has no effect here'),
        ({"genesisSecret": INLINE, "includes": [{"path": "a"}]}, '"genesisSecret" has no effect'),
    ],
)
def test_a_type_that_is_in_doubt_is_not_guessed(repo, entry, message):
    repo.write("tazuna.yaml", {"spec": {"manifests": [{"name": "x", **entry}]}})
    assert message in repo.errors()
