"""The workflows of `init --ci`, with the roles of the CI page, on real Vault and the API server."""

import json
import re
import shlex
import uuid

import pytest

from tests.e2e.manual import blocks, shell
from tests.e2e.runners import REPOSITORY, GitHub, GitLab
from tests.support import CANARY, Files, items, output

FOLDER = "infra/it's $(a) #1"


class Team:
    """A repository whose tazuna.yaml is that of the CI page, with a project in a subfolder."""

    def __init__(self, system, folder, live, vault, issuer, environment):
        self.vault, self.live, self.clone = vault, live, folder / "clone"
        self.base = uuid.uuid4().hex[:8]
        files = Files(self.clone)
        entry = {
            "uri": f"vault://secret/{self.base}/{{{{ .Environment }}}}/db",
            "items": items("v"),
        }
        outputs = [output("{{ .Environment }}", live.name)]
        files.manifest("app", provider="vault", secrets=[entry], outputs=outputs)
        # Both environments go to the one cluster here.
        text = re.sub(r'"\w+-\.\*"', '".*"', blocks("guides/log-in.md", "yaml")[0])
        files.write("tazuna.yaml", text)
        command = f"git init -q -b main; tazuna-pulumi init {shlex.quote(FOLDER)} -f tazuna.yaml"
        steps = shell(f"{command} --ci {system}", self.clone)
        assert "warning" not in steps

        runner = {"github": GitHub, "gitlab": GitLab}[system]
        self.ci = runner(folder, self.clone, issuer, environment)
        self.state = {"PULUMI_BACKEND_URL": folder.as_uri(), "PULUMI_CONFIG_PASSPHRASE": "made-up"}
        commands = re.findall(r"^ +((?:cd|pulumi stack init) .*)", steps, re.M)
        shell("\n".join(commands), self.clone, **self.state)

        once, for_each = blocks("guides/log-in.md", "sh")
        shell(re.sub("^issuer=.*", f"issuer={issuer.api.address}", once), folder)
        for role, claims in re.findall(r'Vault role "(.*?)".*\n.*the claims (.*)', steps):
            name = json.loads(claims)["environment"]
            claims = re.sub("<owner>/<name>|<group>/<name>", REPOSITORY, claims)
            script = for_each.partition("\n\n")[2]
            shell(f"folder={self.base}/{name}\n{script}", folder, role=role, claims=claims)
            cluster = {"KUBECONFIG_TEXT": live.cluster.kubeconfig.read_text()}
            self.ci.settings[name] = self.state | cluster | {"VAULT_ADDR": vault.url}
            self.rotate(name, 1)

    def rotate(self, name, number):
        path = f"secret/data/{self.base}/{name}/db"
        self.vault.write_data(path, data={"data": {"v": f"{CANARY}-{name}-{number}"}})

    def deployed(self, name):
        return int(self.live.data(name)["v"].removeprefix(f"{CANARY}-{name}-"))

    def commit(self, command):
        """Run a command of ours with a person's own token, and merge what it writes."""
        own = {"VAULT_ADDR": self.vault.url, "VAULT_TOKEN": self.vault.token}
        shell(f"tazuna-pulumi {command}", self.clone, **own)
        return self.ci.push()

    def states(self):
        return [each["state"] for each in self.ci.requests]


@pytest.fixture
def team(system, tmp_path, live, vault, github, environment, monkeypatch):
    made = Team(system, tmp_path, live, vault, github, environment)
    # A job has only what its workflow gives it.
    inherited = "VAULT_ADDR VAULT_TOKEN KUBECONFIG PULUMI_BACKEND_URL PULUMI_CONFIG_PASSPHRASE"
    for name in (*inherited.split(), *github.variables):
        monkeypatch.delenv(name)
    yield made
    vault.sys.disable_auth_method("jwt")


@pytest.mark.parametrize("system", ["github", "gitlab"])
def test_from_a_pull_request_to_a_rollback(team, github):
    ci = team.ci
    first = ci.push()
    ci.settings["staging-preview"] = team.state
    logs = ci.run("pull_request", "staging", "production")
    assert list(logs) == ["check", "preview"]
    assert f"{team.live.name}/staging" in logs["preview"]
    assert "No preview: the environment production-preview" in logs["preview"]
    assert (github.issued, team.live.all()) == ([], {})

    assert list(ci.run("push", "staging")) == ["check", "deploy"]
    assert (list(team.live.all()), team.deployed("staging")) == (["staging"], 1)
    team.rotate("production", 2)
    ci.run("schedule", "production")
    assert (team.deployed("production"), ci.requests) == (2, [])

    # These runs began before there was a lock, and must go by the newest commit.
    team.commit("lock")
    team.rotate("production", 3)
    assert "deploy" not in ci.run("schedule", "staging", "production", commit=first)
    (request,) = ci.requests
    assert (request["base"], team.deployed("production")) == ("main", 2)
    assert re.search(r"^    +moved from version 2 .* to 3 ", request["body"], re.M)
    assert f"{team.live.name}/production" in request["body"]
    assert CANARY not in json.dumps(request)
    ci.merge_request()
    assert shell("git show --format= --name-only", team.clone) == "tazuna.lock\n"
    rotation = shell("git rev-parse HEAD", team.clone).strip()
    ci.run("push", "production")
    assert team.deployed("production") == 3

    team.commit("rollback --uses db -e production")
    assert "Deploying" in ci.run("push", "production", commit=rotation)["deploy"]
    ci.run("schedule", "production")
    assert (team.deployed("production"), team.deployed("staging")) == (2, 1)
    assert team.states() == ["MERGED"]


@pytest.mark.parametrize("system", ["github", "gitlab"])
def test_one_request_follows_the_source(team):
    def after_a_run():
        team.ci.run("schedule", "staging")
        return team.states()

    team.commit("lock")
    team.rotate("staging", 2)
    assert after_a_run() == ["OPEN"]
    before = team.ci.requests
    (team.clone / "unrelated").touch()
    team.ci.push()
    after_a_run()
    assert team.ci.requests == before

    team.rotate("staging", 3)
    assert after_a_run() == ["OPEN"]
    assert " to 3 " in team.ci.requests[0]["body"]
    team.ci.close_request()
    assert after_a_run() == ["CLOSED"]
    team.rotate("staging", 4)
    assert after_a_run() == ["CLOSED", "OPEN"]
    team.commit("lock")
    assert after_a_run() == ["CLOSED", "CLOSED"]


@pytest.mark.parametrize("system", ["github"])
def test_jobs_that_lack_something(team, github):
    team.commit("lock")
    team.rotate("staging", 2)
    team.ci.more_variables["STANDIN_REFUSES_REQUESTS"] = "1"
    with pytest.raises(AssertionError, match="new branch"):
        team.ci.run("schedule", "staging")
    team.ci.more_variables.clear()
    team.ci.run("schedule", "staging")
    assert team.states() == ["OPEN"]

    # The issuer still gives staging's token.
    job = github.variables | {"VAULT_ADDR": team.vault.url}
    refusal = shell("! tazuna-pulumi lock -e production", team.clone, **job)
    assert "claims do not fit the role" in refusal

    refusal = shell("! sh tazuna-ci.sh deploy staging", team.clone / FOLDER)
    assert "has neither KUBECONFIG_TEXT nor KUBECONFIG" in refusal
