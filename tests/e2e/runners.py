"""Stand-ins for the runners of GitHub and GitLab, over a real bare Git repository.

They take from the written workflow which jobs run for an event, and each job's commands, variables
and token. They run no action and no image, and link an environment in place of the install.
"""

import json
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

import yaml

from devtools.standins import forge
from tests.e2e.manual import shell
from tests.support import assert_no_canary

REPOSITORY = "example/infrastructure"
GIT = "git -c user.name=Test -c user.email=test@example.com"
_INSTALL = "sh tazuna-ci.sh install"
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")


def holds(condition, values):
    """Evaluate a condition of either system. `values` has the names that are set."""
    operators = {"&&": "and", "||": "or", "!cancelled()": "True"}

    def translate(found):
        if found[0][0] in "'\"":
            return found[0]
        return operators.get(found[0]) or repr(values.get(found[0]))

    parts = r"""'[^']*'|"[^"]*"|&&|\|\||!cancelled\(\)|[$\w][\w.-]*"""
    return eval(f"({re.sub(parts, translate, condition)})")


class Runner:
    def __init__(self, folder, clone, issuer, environment):
        self.folder, self.clone, self.issuer = folder, clone, issuer
        self.settings = {}
        """The variables and secrets of each CI environment."""
        self.more_variables = {}
        self.remote = folder / "remote.git"
        self._store = self.remote / "requests.json"
        self._venv = folder / "venv"
        for each in (folder / "bin", self._venv / "bin"):
            each.mkdir(parents=True)
        (self._venv / "bin" / "python").symlink_to(environment / "bin" / "python")
        (self._venv / "bin" / "tazuna-pulumi").symlink_to(Path(sys.prefix, "bin", "tazuna-pulumi"))
        shell("git init -q --bare -b main remote.git", folder)
        shell("git config receive.advertisePushOptions true", self.remote)
        shell(f"git remote add origin {self.remote}", clone)
        self._store.write_text("[]")
        for path in (folder / "bin" / "gh", self.remote / "hooks" / "post-receive"):
            command = shlex.join([sys.executable, "-IS", forge.__file__, str(self._store)])
            path.write_text(f'#!/bin/sh\nexec {command} {path.name} "$@"\n')
            path.chmod(0o755)

    def push(self):
        """Commit all that the clone has to main, and return the commit."""
        script = f"git add -A; {GIT} commit -qm Change; git push -q origin main; git rev-parse HEAD"
        return shell(script, self.clone).strip()

    @property
    def requests(self):
        return json.loads(self._store.read_text())

    def close_request(self, state="CLOSED"):
        *others, last = self.requests
        self._store.write_text(json.dumps([*others, last | {"state": state}]))

    def merge_request(self):
        shell(f"git pull -q --ff-only origin {self.requests[-1]['head']}", self.clone)
        shell("git push -q origin main", self.clone)
        self.close_request("MERGED")

    def run(self, event, *stacks, commit="main"):
        """Run what "pull_request", "push" or "schedule" starts. Return each job's log by name."""
        self._commit, self._stacks, logs = commit, stacks, {}
        for name, log in self._jobs(event):
            assert_no_canary(log)
            logs[name] = logs.get(name, "") + log
        return logs

    def _chosen(self, stacks):
        return [each for each in stacks if each in self._stacks]

    def _checkout(self):
        folder = tempfile.mkdtemp(dir=self.folder)
        script = f"""
            git init -q; git remote add origin {self.remote.as_uri()}
            git fetch -q --depth 1 origin {self._commit}; git checkout -q --detach FETCH_HEAD
        """
        shell(script, folder)
        return Path(folder)

    def _shell(self, script, folder, variables):
        own = {
            "PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "STANDIN_PYTHON": str(self._venv / "bin" / "python"),
        }
        script = script.replace(_INSTALL, f"ln -s {self._venv} .venv")
        return shell(script, folder, **own | self.more_variables | variables)


class GitHub(Runner):
    def _jobs(self, event):
        (path,) = self.clone.glob(".github/workflows/*.yml")
        workflow = yaml.safe_load(path.read_text())
        assert event in workflow[True]  # YAML 1.1 reads "on" so.
        values = {
            "github.event_name": event,
            "github.ref": "refs/heads/main",
            "github.repository": REPOSITORY,
            "github.token": "stand-in",
        }
        if event == "pull_request":
            values["github.ref"] = "refs/pull/1/merge"
            values["github.event.pull_request.head.repo.full_name"] = REPOSITORY
        done = {None}
        for name, job in workflow["jobs"].items():
            is_due = job.get("needs") in done or "!cancelled()" in job["if"]
            if not (is_due and holds(job["if"], values)):
                continue
            done.add(name)
            matrix = job.get("strategy", {}).get("matrix")
            for stack in self._chosen(matrix["stack"]) if matrix else [""]:
                own = values | {"matrix.stack": stack}
                yield name, self._job(workflow, job, own)
                for output, text in job.get("outputs", {}).items():
                    values[f"needs.{name}.outputs.{output}"] = _filled(text, own)

    def _job(self, workflow, job, values):
        environment = _filled(job.get("environment", ""), values)
        for name, text in self.settings.get(environment, {}).items():
            values[f"vars.{name}"] = values[f"secrets.{name}"] = text
        folder, log = self._checkout(), ""
        variables = {"GITHUB_OUTPUT": str(outputs := folder / ".git" / "outputs")}
        if job.get("permissions", workflow["permissions"]).get("id-token") == "write":
            variables |= self.issuer.variables
            claims = {"repository": REPOSITORY, "ref": values["github.ref"]}
            self.issuer.claims = claims | {"sub": "job", "environment": environment}
        for step in (each for each in job["steps"] if "run" in each):
            outputs.write_text("")
            own = {name: _filled(text, values) for name, text in step.get("env", {}).items()}
            place = folder / workflow["defaults"]["run"]["working-directory"]
            log += self._shell(step["run"], place, variables | own)
            for name, _, text in (line.partition("=") for line in outputs.read_text().split()):
                values[f"steps.{step['id']}.outputs.{name}"] = text
        return log


def _filled(text, values):
    return _EXPRESSION.sub(lambda found: values.get(found[1].strip(), ""), text)


class GitLab(Runner):
    def _jobs(self, event):
        (included,) = yaml.safe_load((self.clone / ".gitlab-ci.yml").read_text())["include"]
        jobs = yaml.safe_load((self.clone / included["local"]).read_text())
        values = {"$CI_PIPELINE_SOURCE": event, "$CI_COMMIT_BRANCH": "main", "$CI_PROJECT_ID": "1"}
        if event == "pull_request":
            values["$CI_PIPELINE_SOURCE"] = "merge_request_event"
            values |= {"$CI_COMMIT_BRANCH": None, "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "1"}

        def whole(name):
            return (whole(base) if (base := jobs[name].get("extends")) else {}) | jobs[name]

        for name, job in ((name, whole(name)) for name in jobs if not name.startswith(".")):
            if any(holds(rule["if"], values) for rule in job["rules"]):
                (matrix,) = job.get("parallel", {"matrix": [None]})["matrix"]
                for stack in self._chosen(matrix["STACK"]) if matrix else [""]:
                    yield name.partition(":")[2], self._job(job, stack, values["$CI_COMMIT_BRANCH"])

    def _job(self, job, stack, branch):
        environment = job.get("environment", {"name": ""})["name"].replace("$STACK", stack)
        variables = {"STACK": stack} | job.get("variables", {}) | self.settings.get(environment, {})
        self.issuer.claims = {
            "sub": "job",
            "project_path": REPOSITORY,
            "environment": environment,
            "ref_type": "branch",
            "ref": branch or "topic",
            "ref_protected": "true" if branch else "false",
        }
        for name, token in job.get("id_tokens", {}).items():
            variables[name] = self.issuer.token(token["aud"])
        script = "\n".join([*job["before_script"], *job["script"]])
        return self._shell(script, self._checkout(), variables)
