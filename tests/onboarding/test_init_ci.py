"""`init --ci`: its files and its steps. tests/e2e/test_ci.py runs the jobs."""

import subprocess

import pytest
import yaml

from tazuna_pulumi.providers.registry import BUILT_IN
from tests.e2e.manual import shell
from tests.e2e.runners import GIT
from tests.support import items

SYSTEMS = ["github", "gitlab"]
WORKFLOW = ".github/workflows/secrets.yml"


def load(repo, name=WORKFLOW):
    return yaml.safe_load((repo.folder / name).read_text())


def contents(repo):
    return {path: path.read_bytes() for path in repo.folder.rglob("*") if path.is_file()}


def from_vault(repo, *environments, **block):
    repo.spec = {"environments": {name: {} for name in environments}}
    repo.provider("vault", "vault", **block)
    entry = {"uri": "vault://secret/app", "items": items("A")}
    repo.manifest("app", provider="vault", secrets=[entry])


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("source", BUILT_IN)
def test_every_source_works_in_a_job_or_says_what_it_lacks(repo, system, source):
    if source in ("envfile", "file"):
        assert "no job can read them" in repo.errors("init", "--source", source, "--ci", system)
        assert contents(repo) == {}
        return
    result = repo.run("init", "--source", source, "--ci", system)
    assert (result.code, result.err) == (0, "")
    assert repo.warnings("check", "--strict") == ""
    logs_in = source in ("vault", "aws", "azure", "infisical")
    assert ("Let the sources trust" in result.out) == logs_in
    has_advice = not logs_in and source not in ("generated", "pulumi")
    assert (f'The provider "{source}"' in result.out) == has_advice
    assert "another package's" not in result.out
    if system == "gitlab":
        tokens = load(repo, ".gitlab/secrets.yml")[".secrets-trusted"].get("id_tokens", {})
        assert len(tokens) == logs_in
        named = (repo.folder / "tazuna.yaml").read_text() + "ARM_OIDC_TOKEN"
        assert all(name in named for name in tokens)


def test_only_jobs_on_the_deployed_branch_get_an_identity(repo):
    repo.run("init", "--source", "azure", "--ci", "github")
    workflow = load(repo)
    assert workflow["permissions"] == {"contents": "read"}
    trusted = {name: job for name, job in workflow["jobs"].items() if "permissions" in job}
    assert list(trusted) == ["deploy", "propose"]
    for job in trusted.values():
        assert "github.ref == 'refs/heads/main' &&" in job["if"]
        assert job["steps"][-1]["env"]["ARM_USE_OIDC"] == "true"
    # A job that only proposes would push a waiting deploy out of a queue that they shared.
    assert trusted["deploy"]["concurrency"] != trusted["propose"]["concurrency"]


def test_gitlabs_two_jobs_that_deploy_share_a_queue(repo):
    repo.run("init", "--source", "vault", "--ci", "gitlab")
    jobs = load(repo, ".gitlab/secrets.yml")
    assert jobs["secrets:deploy"]["resource_group"] == jobs["secrets:schedule"]["resource_group"]


def test_a_project_that_is_there_gets_only_the_workflow(repo):
    repo.run("init", "--source", "vault")
    repo.write("Pulumi.dev.yaml", "config: {}")
    repo.write(".gitlab-ci.yml", "mine: {script: make}")
    before = contents(repo)
    out = repo.run("init", "--ci", "gitlab").out
    assert out.startswith("Wrote tazuna-ci.sh, .gitlab/secrets.yml.\n")
    assert "- local: .gitlab/secrets.yml" in out
    login = "{auth: {jwt: {role: NAME, audience: vault, tokenVariable: VAULT_ID_TOKEN}}}"
    assert f"vault: {login}" in out
    assert '"environment": "dev"' in out
    trusted = load(repo, ".gitlab/secrets.yml")[".secrets-trusted"]
    assert trusted["id_tokens"] == {"VAULT_ID_TOKEN": {"aud": "vault"}}
    assert "stack init" not in out
    (matrix,) = load(repo, ".gitlab/secrets.yml")[".secrets-stacks"]["parallel"]["matrix"]
    assert matrix == {"STACK": ["dev"]}
    after = contents(repo)
    assert before.items() <= after.items()
    assert '"tazuna-ci.sh" is in the way' in repo.errors("init", "--ci", "github")
    assert contents(repo) == after


def test_a_workflow_in_the_way_stops_the_project_too(repo):
    repo.write(WORKFLOW, "mine")
    assert f'"{WORKFLOW}" is in the way' in repo.errors("init", "--source=vault", "--ci=github")
    assert len(contents(repo)) == 1


def test_a_project_that_lacks_a_file(repo):
    repo.write("Pulumi.yaml", "name: mine")
    assert "name the file that it deploys with -f" in repo.errors("init", "--ci", "github")
    from_vault(repo)
    assert 'there is no "requirements.txt"' in repo.errors("init", "--ci", "github")


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("folder", ["a: b #c", "$(touch x) `y` 'z\"", "-@NAME@*", "秘密", "1.10"])
def test_names_stay_text(repo, system, folder):
    shell("git init -q -b 1.0", repo.folder)
    from_vault(repo, "no", "1.10", "null")
    file = (repo.folder / "tazuna.yaml").rename(repo.folder / "$x 'y.yaml")
    repo.write("$x 'y.lock", "tazuna-lock 1\nend\n")
    assert repo.run("init", f"./{folder}", "-f", file.name, "--ci", system).code == 0
    (path,) = repo.folder.glob(".git[hl]*/**/*.yml")
    workflow = load(repo, path)
    if system == "github":
        assert workflow[True]["push"]["branches"] == ["1.0"]
        assert workflow["defaults"]["run"]["working-directory"] == folder
        stacks = workflow["jobs"]["deploy"]["strategy"]["matrix"]["stack"]
    else:
        (enter,) = workflow[f".{path.stem}"]["before_script"]
        assert shell(f"{enter}; pwd", repo.folder) == f"{repo.folder / folder}\n"
        stacks = workflow[f".{path.stem}-stacks"]["parallel"]["matrix"][0]["STACK"]
    assert stacks == ["no", "1.10", "null"]
    script = ["sh", repo.folder / folder / "tazuna-ci.sh", "has-lock"]
    assert subprocess.check_output(script, text=True) == "true\n"


@pytest.mark.parametrize(
    ("environments", "message"),
    [
        (["a b"], '"a b" cannot name a stack'),
        (["$(x)"], "cannot name a stack"),
        (["a..b"], "cannot name a stack"),
        (["prod", "Prod"], "would share their identity"),
        (["prod-preview", "prod"], "would share their identity"),
    ],
)
def test_environments_that_cannot_have_jobs(repo, environments, message):
    from_vault(repo, *environments)
    before = contents(repo)
    assert message in repo.errors("init", "-f", "tazuna.yaml", "--ci", "github")
    assert contents(repo) == before


def test_paths_that_no_job_can_use(repo):
    from_vault(repo)
    command = "init", "-f", "tazuna.yaml", "--ci", "github"
    assert "outside the project's Git repository" in repo.errors(*command, "deploy")
    shell("git init -q", repo.folder)
    for folder in ("${{ github.token }}", "a\nb"):
        assert "a workflow cannot name the path" in repo.errors(*command, folder)


@pytest.mark.parametrize(("role", "shared"), [("ci", True), ("ci-{{ .Environment }}", False)])
def test_environments_that_share_a_role(repo, role, shared):
    from_vault(repo, "staging", "production", auth={"jwt": {"role": role}})
    result = repo.run("init", "-f", "tazuna.yaml", "--ci", "gitlab")
    assert ('"staging", "production" log in as the same Vault role "ci"' in result.err) == shared
    assert 'needs "tokenVariable: VAULT_ID_TOKEN"' in result.out


@pytest.mark.parametrize(
    ("commands", "branch"),
    [
        ("git init -q -b trunk", "trunk"),
        (f"git init -q -b master; {GIT} commit -qm a --allow-empty; git switch -qc b", "master"),
        ("git init -q; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/a/b", "a/b"),
    ],
)
def test_the_branch_that_is_deployed(repo, commands, branch):
    shell(commands, repo.folder)
    repo.run("init", "--source", "vault", "--ci", "github")
    assert load(repo)[True]["push"]["branches"] == [branch]


def test_a_stack_needs_no_setting_for_its_environment(repo):
    from_vault(repo, "staging")
    out = repo.run("init", "-f", "tazuna.yaml", "--ci", "github").out
    assert "pulumi stack init staging\n" in out
    assert "config set environment" not in out
