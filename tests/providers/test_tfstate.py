"""On state that OpenTofu wrote, from a file and from moto's stand-in for S3."""

import json
from pathlib import Path

import pytest

from tests.support import CANARY, assert_no_canary, items, tofu_apply

CONFIGURATION = f"""
resource "terraform_data" "one" {{
  triggers_replace = {{ list = ["a", "b"], "odd.key" = "odd", nothing = null }}
}}
resource "terraform_data" "counted" {{
  count            = 2
  triggers_replace = "n${{count.index}}"
}}
resource "terraform_data" "each" {{
  for_each         = toset(["a.b"])
  triggers_replace = each.key
}}
data "terraform_remote_state" "other" {{
  backend = "local"
  config  = {{ path = "child/terraform.tfstate" }}
}}
module "child" {{
  source   = "./child"
  for_each = toset(["x"])
}}
module "本番" {{
  source   = "./child"
  for_each = toset(["é", "\\U000e0001"])
}}
output "typed" {{ value = {{ type = "string", value = "x" }} }}
output "名前" {{ value = "name" }}
output "password" {{
  value     = "{CANARY}"
  sensitive = true
}}
output "file" {{ value = "app" }}
output "port" {{ value = 5432 }}
output "ratio" {{ value = 0.25 }}
output "flag" {{ value = true }}
output "map" {{ value = {{ b = [1, "<é>"], a = null }} }}
"""
CHILD = """
resource "terraform_data" "inner" { input = "deep" }
output "name" { value = "child" }
"""
LOCAL = {"type": "local", "local": {"path": "terraform.tfstate"}}


@pytest.fixture(scope="module")
def state(isolation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tofu")
    tofu_apply(folder / "child", CHILD)
    return tofu_apply(folder, CONFIGURATION)


@pytest.fixture
def ask(repo, state):
    repo.write("terraform.tfstate", state)

    def write(address, backend=LOCAL):
        repo.spec["tfstates"] = [{"name": "infra", "backend": backend}]
        repo.provider("source", "tfstate", source="infra")
        repo.manifest("app", provider="source", secrets=[{"items": items(**{address: "A"})}])

    return write


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("output.password", CANARY),
        ("output.port", "5432"),
        ("output.ratio", "0.25"),
        ("output.flag", "true"),
        ("output.map", r'{"a":null,"b":[1,"\u003cé\u003e"]}'),
        ("output.map.b.1", "<é>"),
        ('output.map["b"][0]', "1"),
        ("terraform_data.one.triggers_replace.value.list", '["a","b"]'),
        ('terraform_data.one.triggers_replace.value["odd.key"]', "odd"),
        ("terraform_data.counted[1].triggers_replace.value", "n1"),
        ('terraform_data.each["a.b"].triggers_replace.value', "a.b"),
        ("data.terraform_remote_state.other.outputs.value.name", "child"),
        ('module.child["x"].terraform_data.inner.output.value', "deep"),
        ('module.本番["é"].terraform_data.inner.output.value', "deep"),
        (r'module.本番["\U000e0001"].terraform_data.inner.output.value', "deep"),
        ("output.名前", "name"),
        ("output.typed", '{"type":"string","value":"x"}'),
    ],
)
def test_addresses(repo, ask, address, expected):
    ask(address)
    assert repo.data() == {"A": expected.encode()}
    assert "warning" not in repo.warnings("build")


def test_a_dynamic_type_is_in_doubt(repo, ask):
    address = "terraform_data.counted[0].triggers_replace"
    ask(address)
    errors, data = repo.doubted()
    assert data == {"A": b'{"type":"string","value":"n0"}'}
    assert f'"{address}" has a dynamic type' in errors
    ask("output.port")
    repo.write("tazuna.yaml", f"{Path('tazuna.yaml').read_text()}# FROM-STATE")
    take_from_state(repo, address)
    assert 'add ".value" to the address' in repo.errors("build")


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("output.map.a", "is null"),
        ("output.pasword", 'outputs: "output.file", "output.flag", "output.map"'),
        ("output.map.c", 'output.map has the keys "a", "b"'),
        ("output.map.b[2]", "output.map.b is a list of 2"),
        ("output.password.x", "output.password is neither a map nor a list"),
        ("terraform_data.counted.id", '"terraform_data.counted[0]", "terraform_data.counted[1]"'),
        ("terraform_data.once.id", 'did you mean "terraform_data.one"'),
    ],
)
def test_an_unknown_address_lists_the_candidates(repo, ask, address, message):
    ask(address)
    assert message in repo.errors("build")


def test_only_state_format_4_is_read(repo, ask, state):
    ask("output.port")
    repo.write("terraform.tfstate", json.dumps(json.loads(state) | {"version": 3}))
    assert "is not in state format 4" in repo.errors("build")


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({}, "app.tfstate"),
        ({"workspace": "default", "workspaceKeyPrefix": "unused"}, "app.tfstate"),
        ({"workspace": "prod"}, "env:/prod/app.tfstate"),
        ({"workspace": "prod", "workspaceKeyPrefix": "spaces"}, "spaces/prod/app.tfstate"),
    ],
)
def test_s3(repo, aws, moto_address, ask, state, settings, key):
    place = {"bucket": "states", "key": "app.tfstate", "region": "us-east-1"}
    s3 = place | settings | {"endpoint": moto_address, "usePathStyle": True}
    ask("output.port", {"type": "s3", "s3": s3})
    aws("s3").create_bucket(Bucket="states")
    assert f'"s3://states/{key}" does not exist' in repo.errors("build")
    aws("s3").put_object(Bucket="states", Key=key, Body=state)
    assert repo.data() == {"A": b"5432"}


@pytest.mark.parametrize(
    ("address", "backend", "message"),
    [
        ("terraform_data.one", LOCAL, "lacks an attribute"),
        ("output", LOCAL, "lacks the output's name"),
        ("output.a[", LOCAL, "cannot be read at character"),
        ("output.a", {"type": "gcs"}, 'unknown backend type "gcs"'),
        ("output.a", LOCAL | {"type": "s3"}, 'needs the block "s3" and no other'),
        ("output.a", {"type": "s3", "s3": {"key": "k"}}, '"bucket" is required'),
    ],
)
def test_check_refuses(repo, ask, address, backend, message):
    ask(address, backend)
    assert message in repo.errors()


def test_s3_takes_the_region_as_the_aws_cli_does(repo, aws, aws_proxy, ask, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    ask("output.port", {"type": "s3", "s3": {"bucket": "states", "key": "k", "usePathStyle": True}})
    repo.errors("build")
    assert "/eu-west-1/s3/" in aws_proxy.seen[0].headers["authorization"]


@pytest.mark.parametrize("tags", [["FROM-STATE"], ["other", "x-FROM-STATE"], "FROM-STATE"])
@pytest.mark.parametrize("arguments", [(), ("-t", "app"), ("-t", "app,other")])
def test_check_reports_tags_from_state_as_not_checked(repo, ask, tags, arguments):
    ask("output.port")
    repo.manifest("app", static={"A": "1"}, entry={"tags": tags})
    take_from_state(repo, "output.file")
    (line,) = repo.warnings("check", "--strict", *arguments).splitlines()
    assert "notice: not checked" in line


def test_tags_from_state_select_in_a_real_run(repo, ask):
    ask("output.port")
    repo.manifest("app", static={"A": "1"}, entry={"tags": ["FROM-STATE"]})
    take_from_state(repo, "output.file")
    assert repo.data("-t", "app") == {"A": b"1"}
    assert "select no GenesisSecret" in repo.errors("build", "-t", "ap")


def test_check_refuses_an_undeclared_source(repo, ask):
    ask("output.port")
    repo.provider("source", "tfstate", source="infr")
    assert 'the tfstate "infr" is not declared\n  did you mean "infra"?' in repo.errors()


TEMPLATE = """\
spec:
  environments: {prod: {}}
  tfstates:
    - name: infra
      backend: {type: s3, s3: {bucket: states, key: "%s", usePathStyle: true}}
  providers:
    - {name: source, type: tfstate, tfstate: {source: infra}}
  manifests:
    - name: app
      type: genesissecret
      path: %s.yaml
      tags: {{ tfstateJSON "infra" "terraform_data.one.triggers_replace.value.list" }}
"""


@pytest.fixture
def templated(repo, aws, aws_proxy, ask, state):
    ask("output.port")
    aws("s3").create_bucket(Bucket="states")
    aws("s3").put_object(Bucket="states", Key="prod", Body=state)
    return lambda path, key="{{ .Environment }}": repo.write("tazuna.yaml", TEMPLATE % (key, path))


def test_both_functions_and_the_provider_share_one_read(repo, templated, aws_proxy):
    templated('{{ tfstate "infra" "output.file" }}')
    assert repo.data("-e", "prod", "-t", "b") == {"A": b"5432"}
    assert len(aws_proxy.seen) == 1


def test_check_reads_no_state_and_says_what_it_left_out(repo, templated, aws_proxy):
    templated('{{ tfstate "infra" "output.file" }}')
    assert "tazuna.yaml:11:13: notice: not checked" in repo.warnings()
    assert aws_proxy.seen == []


def test_text_from_state_is_never_shown(repo, templated):
    templated('{{ tfstate "infra" "output.password" }}')
    text = repo.errors("build", "-e", "prod")
    assert "tazuna.yaml:11:13: error: cannot read (file named at tazuna.yaml:11:13)" in text


@pytest.mark.parametrize(
    ("kind", "block", "entry"),
    [
        ("onepassword", "account", {"uri": "op://h/prod/app"}),
        ("envfile", "path", {}),
        ("sops", "path", {}),
    ],
)
def test_a_providers_setting_from_state_is_never_shown(repo, ask, op, kind, block, entry):
    ask("output.port")
    repo.provider("source", kind, **{block: "FROM-STATE"})
    repo.manifest("app", provider="source", secrets=[entry | {"items": items("A")}])
    op.fail("You are not currently signed in.")
    take_from_state(repo, "output.password")
    assert_no_canary(repo.errors("build"))


@pytest.mark.parametrize("said", [f"no account found for filter {CANARY}", "something new"])
def test_an_unknown_account_from_state_is_never_shown(repo, ask, op, said):
    ask("output.port")
    repo.provider("source", "onepassword", account="FROM-STATE")
    repo.manifest("app", provider="source", secrets=[{"uri": "op://h/prod/app", "all": True}])
    op.fail(said)
    take_from_state(repo, "output.password")
    assert "account" in repo.errors("build")
    assert f"--account={CANARY}" in op.calls()[0]["args"]


def test_text_from_state_works_as_typed_text_does(repo, ask):
    ask("output.port")
    repo.write(CANARY, "A=1")
    repo.provider("source", "envfile", path="FROM-STATE")
    repo.manifest("app", provider="source", secrets=[{"items": items("A")}])
    take_from_state(repo, "output.password")
    assert repo.data() == {"A": b"1"}


def take_from_state(repo, address):
    text = (repo.folder / "tazuna.yaml").read_text()
    repo.write("tazuna.yaml", text.replace("FROM-STATE", f'{{{{ tfstate "infra" "{address}" }}}}'))


def test_function_errors_are_located(repo, templated):
    templated('{{ tfstate "infra" "output.map.a" }}')
    assert 'yaml:11:13: error: "output.map.a" is null' in repo.errors("build", "-e", "prod")
    templated('{{ tfstate "other" "output.file" }}')
    assert 'yaml:11:13: error: the tfstate "other" is not declared' in repo.errors()
    templated("app", key='{{ tfstate "infra" "output.file" }}')
    assert "spec.tfstates cannot use the tfstate functions" in repo.errors()
