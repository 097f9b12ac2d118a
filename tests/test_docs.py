"""Every example, every YAML and Python block of the manual, and its links."""

import json
import re
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml

from tests.mocks import run
from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
PROVIDER = ROOT / "examples" / "provider"


def blocks(language):
    return [
        pytest.param(text, id=f"{page.relative_to(ROOT)}-{number}")
        for page in sorted(PAGES)
        for number, text in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S), 1
        )
    ]


def conforms(repo, text, schema):
    jsonschema.validate(yaml.safe_load(text), json.loads(repo.run("schema", schema).out))


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_yaml_block(repo, text):
    document, *_ = yaml.safe_load_all(text)
    if document.get("kind") in ("Role", "ClusterRole"):
        pytest.skip("tests/e2e/test_access.py and test_selectors.py deploy with these")
    if document.get("kind") in ("ServiceAccount", "CronJob", "Stack"):
        pytest.skip("tests/e2e/test_in_cluster.py deploys with these")
    if "deploy" in document:
        pytest.skip("it is for GitLab; test_vault_token_login.py reads such a variable")
    if "repos" in document:
        (used,) = document["repos"][0]["hooks"]
        (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
        repo.values(A="1")
        assert used["id"] == hook["id"]
        subprocess.run([*hook["entry"].split(), *used["args"]], check=True)
        return
    if "manifests" in document["spec"]:
        conforms(repo, text, "tazuna")
        repo.manifest("app", provider="", static={"A": "1"}, outputs=[])
        repo.write("tazuna.yaml", text)
    else:
        conforms(repo, text, "genesissecret")
        repo.write("app.yaml", text)
        every_provider = next(b for b in blocks("yaml") if b.id == "docs/sources/index.md-1")
        settings = "  vars: {app: shop, vault: Staging}\n  environments: {staging: {}}\n"
        repo.write("tazuna.yaml", every_provider.values[0] + settings)
    assert repo.warnings("check", "--strict") == ""


@pytest.mark.parametrize("text", blocks("python"))
def test_a_python_block(repo, text):
    shutil.copytree(ROOT / "examples" / "quickstart", repo.folder, dirs_exist_ok=True)
    if "tazuna_pulumi.contract" in text:
        assert text in [path.read_text() for path in PROVIDER.glob("*.py")]
    elif "def test_" in text:
        subprocess.run([sys.executable, "-m", "pytest", repo.write("test_it.py", text)], check=True)
    else:
        _, registered = run(lambda: exec(text, {}))
        assert {kind for kind, _ in registered} & {
            "kubernetes:core/v1:Secret",
            "pulumi:pulumi:StackReference",
        }


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*")), ids=lambda path: path.name)
def test_an_example_is_valid_and_has_an_end_to_end_test(repo, example):
    if (example / "tazuna.yaml").exists() and example != PROVIDER:  # That one must be installed.
        repo.warnings("check", "--strict", "-f", str(example / "tazuna.yaml"))
    if example.name in ("go", "typescript"):
        pytest.skip("it needs a current CLI and downloads; test_package_schema.py checks its names")
    users = [*ROOT.glob("tests/e2e/test_*.py"), ROOT / "devtools" / "demo.py"]
    assert any(f'"examples" / "{example.name}"' in path.read_text() for path in users)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda path: str(path.relative_to(ROOT)))
def test_links(page):
    """Each link works in the plain files. `make docs` checks those of the site."""
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_each_page_that_the_code_or_a_message_names_exists():
    folders = ("tazuna_pulumi", "devtools", "benchmarks", "tests")
    files = [*ROOT.glob("*.py"), *ROOT.glob("*.md"), *ROOT.glob("plugin/*.py")]
    files += ROOT.glob("examples/*/*.*")
    files += [path for folder in folders for path in ROOT.glob(f"{folder}/**/*.*")]
    named = {
        page
        for path in files
        if path.is_file() and path.suffix != ".pyc"
        for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", path.read_text(errors="replace"))
    }
    assert "docs/reference/security.md" in named
    assert [page for page in sorted(named) if not (ROOT / page).is_file()] == []
