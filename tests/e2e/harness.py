"""A Pulumi project and a namespace on a real API server, for one test."""

import base64
import json
import os
import re
import shlex
import shutil
import subprocess
import textwrap
import uuid
from pathlib import Path

import pytest
import yaml

from devtools import packages
from devtools.demo import copy_project
from tazuna_pulumi.core.workloads import KINDS
from tests.e2e import package_client
from tests.support import ROOT, Files, assert_no_canary, decoded

OWNER = "tazuna-pulumi/owner"
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(packages.WHEELS), "PIP_COMPILE": "0"}
PRELUDE = """\
import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions
from tazuna_pulumi import TazunaSecrets, TazunaSecretsReference

class Echo(pulumi.dynamic.ResourceProvider):
    def create(self, props):
        return pulumi.dynamic.CreateResult("id", {"text": props["seed"]})

class Later(pulumi.dynamic.Resource):
    "Its output `text` is unknown until it has been created."
    def __init__(self, name, text):
        super().__init__(Echo(), name, {"seed": text, "text": None})

"""


def role(name):
    """The rules of a Role in the manual."""
    page = (ROOT / "docs/reference/security.md").read_text()
    blocks = re.findall(r"```yaml\n(.*?)```", page, re.S)
    roles = [each for block in blocks for each in yaml.safe_load_all(block)]
    return next(each["rules"] for each in roles if each["metadata"]["name"] == name)


class Namespace:
    def __init__(self, cluster, name, *, create=True):
        self.cluster = cluster
        self.name = name
        self.api = cluster.api()
        self._secrets = f"/api/v1/namespaces/{name}/secrets"
        if create:
            self._send("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    def _send(self, *request):
        status, reply = self.api.request(*request)
        assert status < 300, reply
        return reply

    def all(self):
        return {
            each["metadata"]["name"]: each for each in self._send("GET", self._secrets)["items"]
        }

    def get(self, name="app"):
        return self.all()[name]

    def data(self, name="app"):
        return {key: value.decode() for key, value in decoded(self.get(name)).items()}

    def uid(self, name="app"):
        return self.get(name)["metadata"]["uid"]

    def create(self, name, values, *, manager="tazuna", kind="Opaque", **metadata):
        body = {"metadata": {"name": name, **metadata}, "type": kind, "stringData": values}
        return self._send("POST", f"{self._secrets}?fieldManager={manager}", body)

    def edit(self, name, **values):
        data = {key: base64.b64encode(text.encode()).decode() for key, text in values.items()}
        path = f"{self._secrets}/{name}?fieldManager=some-editor"
        self._send("PATCH", path, {"data": data}, "application/merge-patch+json")

    def delete(self, name):
        self._send("DELETE", f"{self._secrets}/{name}")

    def add(self, *bodies):
        """Create objects from `tests.workloads`, and return them as the server has them."""
        return [self._send("POST", self.path(body["kind"].lower()), body) for body in bodies]

    def path(self, workload):
        """The address of a workload such as "deployment/web", or of all of a kind."""
        kind, slash, name = workload.partition("/")
        version, plural = KINDS[kind].api_version, KINDS[kind].plural
        root = "/api" if version == "v1" else "/apis"
        return f"{root}/{version}/namespaces/{self.name}/{plural}{slash}{name}"

    def workload(self, name):
        return self._send("GET", self.path(name))

    def restarts(self):
        """Count how often each workload has been changed, and leave out those that never were."""
        return {
            f"{kind}/{each['metadata']['name']}": changes
            for kind in ("deployment", "statefulset", "daemonset", "cronjob", "job")
            for each in self.workload(kind)["items"]
            if (changes := each["metadata"]["generation"] - 1)
        }

    def kubectl(self, *arguments, stdin=None):
        command = ["kubectl", f"--kubeconfig={self.cluster.kubeconfig}", "-n", self.name]
        subprocess.run([*command, *arguments], input=stdin, text=True, check=True)

    def kubectl_apply(self, name, values, *flags):
        body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
        self.kubectl("apply", *flags, "-f", "-", stdin=json.dumps({**body, "stringData": values}))

    def user(self, *verbs, rules=None):
        """A kubeconfig whose user may do only this with the namespace's Secrets."""
        name = f"{self.name}-{uuid.uuid4().hex[:8]}"
        rules = rules or [{"apiGroups": [""], "resources": ["secrets"], "verbs": verbs}]
        path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.name}"
        self._send("POST", f"{path}/roles", {"metadata": {"name": name}, "rules": rules})
        self.kubectl("create", "rolebinding", name, f"--role={name}", f"--user={name}")
        config = self.cluster.config()
        config["users"][0]["user"]["as"] = name
        return config

    def watch(self):
        """Returns a function that gives the type of each event since now."""
        since = self._send("GET", self._secrets)["metadata"]["resourceVersion"]
        path = f"{self._secrets}?watch=true&resourceVersion={since}&timeoutSeconds=1"
        return lambda: [json.loads(line)["type"] for line in self._send("GET", path).splitlines()]


class Project(Files):
    """Runs the repository's own project, until `program` replaces it.

    With the front "package", `TazunaSecrets` in its programs is that of `package_client`.
    Whatever Pulumi prints is searched for the canary, as is the state when the test ends.
    """

    def __init__(self, folder, backend, live, source, environment, front):
        super().__init__(copy_project(source, folder, environment), live.name)
        self.live = live
        self.front = front
        self.printed = []
        self.canaries = set()
        """Values that the test learns only later, and that are searched for when it ends."""
        self.env = {
            "PULUMI_BACKEND_URL": backend.as_uri(),
            "KUBECONFIG": str(live.cluster.kubeconfig),
            "STANDIN_PYTHON": str(environment / "bin" / "python"),
        }
        if front == "package":
            shutil.copy(package_client.__file__, self.folder)
            self.env["PATH"] = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.write_program((self.folder / "__main__.py").read_text())

    def init(self, stack="test"):
        self.stack = stack
        self.pulumi("stack", "init", stack)
        return self

    def program(self, code):
        self.write_program(PRELUDE + textwrap.dedent(code))

    def write_program(self, text):
        """Write a whole program, with a line for this project's front after its import."""
        if self.front == "package":
            line = "from package_client import TazunaSecrets"
        else:
            line = "import patch" if (self.folder / "patch.py").exists() else ""
        text, found = re.subn(
            "^from tazuna_pulumi import .*", rf"\g<0>\n{line}", text, count=1, flags=re.M
        )
        assert found
        self.write("__main__.py", text)
        # Python would take a program of the same length, written in the same second, for the old.
        shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)

    def patch(self, code):
        """Run `code` first in the process of the component. Write the program afterwards."""
        self.write("patch.py", textwrap.dedent(code))

    def in_code(self, name, value):
        """Write an argument or an option of the class as a message to this front does."""
        if self.front == "package":
            return f"{package_client.camel_case(name)}: {json.dumps(value)}"
        return f"{name}={value if isinstance(value, bool) else json.dumps(value)}"

    def set_as_told(self, refusal):
        """Give the repository's own project the setting that a refusal spells out."""
        if self.front == "package":
            self.config(*re.search(r"give the component (\w+): (\[.*\])", refusal).groups())
        else:
            self.config(*shlex.split(re.search(r"run: pulumi config set (.*)", refusal)[1]))

    def own_type(self, kind):
        """Give the type of the anchor, the delete guard or a generated value."""
        if self.front == "package":
            return f"tazuna:index:{kind}"
        return f"pulumi-python:dynamic/tazuna:{kind}"

    def component(self, arguments="", name="app"):
        self.program(f"TazunaSecrets({name!r}, {arguments}).export()")

    def kubeconfig(self, *configs, current, name="kubeconfig"):
        """Make the ambient kubeconfig a merger of `configs`."""
        merged = {"apiVersion": "v1", "kind": "Config", "current-context": current}
        for kind in ("clusters", "users", "contexts"):
            merged[kind] = list({e["name"]: e for c in configs for e in c[kind]}.values())
        self.env["KUBECONFIG"] = str(self.write(name, merged))

    def start(self, *arguments, **options):
        return subprocess.Popen(
            ["pulumi", "--non-interactive", *arguments],
            cwd=self.folder,
            env=os.environ | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def pulumi(self, *arguments, fails=False):
        """What it printed; only its stdout for a command that prints JSON."""
        process = self.start(*arguments)
        out, err = process.communicate(timeout=600)
        assert (process.returncode != 0) == fails, out + err
        assert not re.search("Traceback|KeyboardInterrupt|RuntimeWarning", out + err), out + err
        if "--show-secrets" not in arguments:
            assert_no_canary(out + err)
            self.printed.append(out + err)
        return out if "--json" in arguments or "export" in arguments else out + err

    def node(self, code):
        """For `in_node`. It sees `pulumi` and `Secrets`, and returns the stack outputs."""
        self.write("program.js", f"module.exports = async (pulumi, Secrets) => {{{code}}};")

    def in_node(self, command, *, fails=False, **options):
        """Runs `up` or `preview` with those options of the Automation API."""
        done = subprocess.run(
            ["node", Path(__file__).with_name("inline_node.js"), command, json.dumps(options)],
            cwd=self.folder,
            env=os.environ
            | self.env
            | {"NODE_PATH": str(packages.NODE_MODULES), "STACK": self.stack},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        self.printed.append(done.stdout + done.stderr)
        assert (done.returncode != 0) == fails, self.printed[-1]
        return self.printed[-1]

    def learn(self, live, name="app"):
        """The data of a Secret, whose longer values become canaries."""
        data = live.data(name)
        self.canaries |= {text for text in data.values() if len(text) >= 16}
        return data

    def config(self, *arguments):
        self.pulumi("config", "set", *arguments)

    def preview(self, *flags, fails=False):
        return self.pulumi("preview", "--diff", *flags, fails=fails)

    def up(self, *flags, fails=False):
        """Without the preview, so that only the checks of the update itself protect it."""
        return self.pulumi("up", "--yes", "--skip-preview", *flags, fails=fails)

    def destroy(self, *flags, fails=False):
        return self.pulumi("destroy", "--yes", "--skip-preview", *flags, fails=fails)

    def needs(self, command, flag):
        if flag not in self.pulumi(command, "--help"):
            pytest.skip(f"this Pulumi CLI has no `{command} {flag}`")

    def cli_version(self):
        major, minor = re.findall(r"\d+", self.pulumi("version"))[:2]
        return int(major), int(minor)

    def needs_aliases(self):
        if self.front == "package" and self.cli_version() < (3, 217):
            pytest.skip("this Pulumi CLI passes no alias to a package")

    def urn(self, kind, name="app"):
        """Of the resource whose type ends with `kind`."""
        found = self.resources().items()
        (urn,) = (each["urn"] for (t, n), each in found if t.endswith(kind) and n == name)
        return urn

    def plan(self, *flags):
        """The preview's steps that change something, by resource name, and its diagnostics."""
        reply = json.loads(self.pulumi("preview", "--json", *flags))
        steps = {
            step["urn"].rpartition("::")[2]: step
            for step in reply["steps"]
            if step["op"] != "same" and "pulumi:pulumi:Stack" not in step["urn"]
        }
        return steps, "".join(each.get("message", "") for each in reply.get("diagnostics", ()))

    def outputs(self):
        return json.loads(self.pulumi("stack", "output", "--json", "--show-secrets"))

    def revision(self, name="app"):
        return self.outputs()["secrets"][f"{self.namespace}/{name}"]["revision"]

    def resources(self):
        """The state's resources, by type and name."""
        found = json.loads(self.pulumi("stack", "export"))["deployment"]["resources"]
        return {(each["type"], each["urn"].rpartition("::")[2]): each for each in found}
