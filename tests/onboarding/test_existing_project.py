"""An import into a project that exists adds to it, and keeps all that it has."""

import codecs
import json
import textwrap

import pytest
import yaml

from tazuna_pulumi.core.problems import ProblemError
from tazuna_pulumi.files.text.new_files import Change, write_new
from tests.onboarding.external_secrets import (
    GOOD,
    KEY,
    as_yaml,
    convert,
    external_secret,
    extract,
    secrets,
    store,
    via,
    written,
)
from tests.support import output

MINE = "{name: mine, type: genesissecret, path: mine.yaml}"
ENV = "{name: env, type: env}"
USUAL = f"""\
# Ours.
spec:
  providers:
    - {ENV}  # for CI

  # Keep these in order.
  manifests:
    # The first.
    - name: mine
      type: genesissecret
      path: mine.yaml
# The end.
"""
LAYOUTS = {
    "usual": USUAL,
    "no indent": f"spec:\n  manifests:\n  - {MINE}\n  providers:\n  - {ENV}\n",
    "no last line break": f"spec:\n  providers: []\n  manifests:\n  - {MINE}",
    "no providers": f"---\nspec:\n    # Ours.\n    Manifests: &all # all\n      - {MINE}\n...\n",
    "empty providers": f"spec:\n  providers:\n  manifests: [{MINE}]  # one\n---\n",
    "JSON": json.dumps({"spec": {"manifests": [yaml.safe_load(MINE)]}}, indent=2),
    "one line": f"spec: {{providers: [{ENV}], manifests: [{MINE}]}}",
    "a condition": (
        f"spec:\n  manifests:\n    - {MINE}\n{{{{ if .Environment }}}}\n"
        "    - {name: other, type: kustomize}\n{{ end }}\n"
    ),
    "kept blank lines": (
        "spec:\n  manifests:\n  - name: mine\n    type: genesissecret\n    path: mine.yaml\n"
        "    description: |+\n      text\n\n"
    ),
    "Windows": codecs.BOM_UTF8 + USUAL.replace("\n", "\r\n").encode(),
    "UTF-16": USUAL.encode("utf-16"),
}


@pytest.fixture
def project(repo):
    def write(text=USUAL, name="tazuna.yaml"):
        repo.write("mine.yaml", {"spec": {"static": {"a": "1"}, "outputs": [output("mine")]}})
        return repo.write(name, text if isinstance(text, bytes) else text.encode())

    return write


def is_within(old, new):
    remaining = iter(new)
    return all(byte in remaining for byte in old)


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_text_is_only_inserted(repo, project, text):
    before = (file := project(text)).read_bytes()
    result = convert(repo, store(), GOOD)
    assert (result.code, result.err) == (0, "")
    assert is_within(before, after := file.read_bytes())
    assert b"\r" not in before or after.count(b"\n") == after.count(b"\r\n")
    assert secrets(repo) == {"default/mine", "shop/good"}


def test_the_entries_come_last_and_comments_stay_where_they_belong(repo, project):
    file = project()
    assert "tazuna-pulumi init" not in convert(repo, store(), GOOD).out
    provider = """\
        - name: store
          type: vault
          vault:
            address: https://vault.example
            dialect: external-secrets
        """
    provider = textwrap.indent(textwrap.dedent(provider), "    ")
    manifest = "    - {name: good, type: genesissecret, path: genesissecrets/shop/good.yaml}\n"
    expected = USUAL.replace("# for CI\n", f"# for CI\n{provider}")
    assert file.read_text() == expected.replace("# The end", f"{manifest}# The end")


def test_names_that_are_taken_get_a_number(repo, project):
    included = [{"name": name, "type": "kustomize"} for name in ("good", "shop/good")]
    repo.write("more.yaml", {"spec": {"manifests": included}})
    taken = repo.write("genesissecrets/shop/good.yaml", "mine")
    project(USUAL.replace("name: env", "name: store") + "    - includes: [{path: more.yaml}]\n")
    result = convert(repo, store(), GOOD)
    assert (result.code, taken.read_text()) == (0, "mine")
    assert "- store-2: set VAULT_TOKEN" in result.out
    assert written(repo, "shop/good-2")["provider"] == "store-2"
    assert "name: shop/good-2," in (repo.folder / "tazuna.yaml").read_text()
    assert secrets(repo) == {"default/mine", "shop/good"}


def test_a_second_import_shares_an_equal_provider_and_leaves_out_what_is_there(repo, project):
    file = project()
    convert(repo, store(), GOOD)
    result = convert(repo, store(), GOOD, external_secret(KEY))
    assert 'left out: the manifest "good" writes the Secret "shop/good" already' in result.err
    assert " good " not in result.out
    assert file.read_text().count("type: vault") == 1
    assert secrets(repo) == {"default/mine", "shop/good", "shop/app"}


def test_a_project_never_comes_to_read_what_it_writes(repo, project):
    project()
    reads_mine = via({"kubernetes": {}}, extract("mine"))
    assert "which these files write" in convert(repo, *reads_mine).err
    assert (
        convert(repo, *via({"kubernetes": {"remoteNamespace": "shop"}}, extract("good"))).code == 0
    )
    assert 'the project reads the Secret "shop/good"' in convert(repo, store(), GOOD).err


def test_out_may_name_the_file_and_a_link_and_the_mode_are_kept(repo, project):
    (file := project(name="real.yml")).chmod(0o640)
    (link := repo.folder / "root.yml").symlink_to("real.yml")
    repo.write("eso.yaml", as_yaml(store(), GOOD))
    assert repo.run("import", "external-secrets", "eso.yaml", "--out", "root.yml").code == 0
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o640)
    assert "shop/good" in repo.run("list", "-f", "root.yml").out


@pytest.mark.parametrize("layout", [USUAL, f"spec:\n  manifests: [{MINE}]\n"])
def test_only_the_named_environments_get_the_secrets(repo, project, layout):
    project(layout + "  environments: {a: {}, b: {}, c: {}}\n")
    assert "diff -f tazuna.yaml -e a\n" in convert(repo, store(), GOOD, flags=["-e", "a"]).out
    assert 'environment "d" is not declared' in convert(repo, store(), GOOD, flags=["-ed"]).err
    other = external_secret(extract("other"), name="good")
    assert convert(repo, store(), other, flags=["-eb", "-ec"]).code == 0
    for name, uri in {"a": "app", "b": "other", "c": "other"}.items():
        rows = json.loads(repo.run("list", "--format=json", "-e", name).out)
        assert {row["uri"] for row in rows if row["name"] == "good"} == {f"vault://secret/{uri}"}


REFUSED = {
    "no project": ("mine", "it cannot be read, so nothing is added"),
    "an alias": (f"x-all: &all [{MINE}]\nspec:\n  manifests: *all\n", 'cannot add to "manifests"'),
    "environments": (USUAL + "  environments: {a: {}, b: {}}\n", "give -e for each one"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_added_to_stays_as_it_is(repo, project, text, message):
    file = project(text)
    result = convert(repo, store(), GOOD)
    assert (result.code, result.out, file.read_text()) == (1, "", text)
    assert message in result.err
    assert not (repo.folder / "genesissecrets").exists()


def test_a_manifest_that_cannot_be_read_gets_a_warning(repo, project):
    project()
    repo.write("mine.yaml", {"spec": {"static": {}, "outputs": [output("{{ .Vars.name }}")]}})
    result = convert(repo, store(), GOOD)
    assert (result.code, "may have a Secret of this import already" in result.err) == (0, True)


def test_an_edit_during_the_import_is_kept(tmp_path):
    (file := tmp_path / "tazuna.yaml").write_text("edited")
    with pytest.raises(ProblemError, match="has been changed meanwhile"):
        write_new({tmp_path / "new.yaml": ""}, change=Change(file, b"read", b"read and more"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {file.name: "edited"}
