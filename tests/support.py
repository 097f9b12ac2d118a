"""Helpers that all test folders share."""

import base64
import json
import re
import subprocess
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from devtools.standins.op import op_id, read_log
from tazuna_pulumi.contract.testing._trial import CANARY as CANARY
from tazuna_pulumi.contract.testing._trial import assert_no_canary as assert_no_canary

ROOT = Path(__file__).resolve().parent.parent


def items(*keys, **mapped):
    """`items` that keeps `keys` and renames `mapped`."""
    return {key: {"mapTo": to} for key, to in ({key: key for key in keys} | mapped).items()}


def output(name, namespace="default", **more):
    return {"kubernetesSecret": {"namespace": namespace, "name": name, **more}}


def decoded(secret):
    return {key: base64.b64decode(value) for key, value in secret.get("data", {}).items()}


def assert_no_warning(printed):
    """Pulumi's own warnings about the plugins that this machine has are no matter of the files."""
    of_plugins = r"using pulumi-\S+ from \$PATH|resource plugin \w+ is expected to have version"
    assert re.findall(rf"(?i)warning:(?! (?:{of_plugins})).*", printed) == []


class Result(NamedTuple):
    code: int
    out: str
    err: str


class Files:
    """A folder with a tazuna.yaml, whose provider `env` reads `secrets.env`."""

    def __init__(self, folder, namespace="default"):
        self.folder = folder
        self.namespace = namespace
        self.providers = [{"name": "env", "type": "envfile", "envfile": {"path": "secrets.env"}}]
        self.manifests = {}
        self.spec = {}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        elif isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def save(self):
        spec = {"providers": self.providers, "manifests": list(self.manifests.values())}
        self.write("tazuna.yaml", {"spec": spec | self.spec})

    def provider(self, name, kind, **block):
        self.providers = [each for each in self.providers if each["name"] != name]
        self.providers.append({"name": name, "type": kind, kind: block})
        self.save()

    def manifest(self, name, content=None, *, entry=None, **spec):
        """Add or replace a GenesisSecret: `content` as typed, or else `spec` with defaults."""
        defaults = {"provider": "env", "outputs": [output(name, self.namespace)]}
        self.write(f"{name}.yaml", {"spec": defaults | spec} if content is None else content)
        declared = {"name": name, "type": "genesissecret", "path": f"{name}.yaml"}
        self.manifests[name] = declared | (entry or {})
        self.save()

    def remove(self, name):
        del self.manifests[name]
        self.save()

    def values(self, name="app", /, **values):
        """A manifest that takes exactly these keys from the envfile."""
        self.write("secrets.env", "".join(f"{key}='{text}'\n" for key, text in values.items()))
        self.manifest(name, secrets=[{"items": items(*values)}])


class StandInOp:
    """The data and the call log of the stand-in for `op`."""

    def __init__(self, path):
        self.path = path
        self.data = {"vaults": [], "failures": []}
        self.save()

    def save(self):
        self.path.write_text(json.dumps(self.data))

    def item(self, title, values=(), *, vault="prod", fields=(), files=None, **more):
        """`values` become fields whose id and label are equal."""
        found = [each for each in self.data["vaults"] if each["name"] == vault]
        if not found:
            found = [{"id": op_id(vault), "name": vault, "items": []}]
            self.data["vaults"] += found
        simple = [
            {"id": key, "label": key, **({"value": text} if text else {})}
            for key, text in dict(values).items()
        ]
        item = {"id": op_id(f"{vault}/{title}"), "title": title, "fields": [*simple, *fields]}
        if files:
            item["files"] = [
                {"id": op_id(name), "name": name, "size": len(data)}
                | {"content": base64.b64encode(data).decode()}
                for name, data in files.items()
            ]
        item |= more
        found[0]["items"] = [*(i for i in found[0]["items"] if i["id"] != item["id"]), item]
        self.save()
        return item

    def fail(self, message="", **how):
        self.data["failures"].append({"message": message, **how})
        self.save()

    def recover(self):
        self.data["failures"] = []
        self.save()

    def calls(self):
        return read_log(self.path)

    def requests(self):
        return sum(call["requests"] for call in self.calls())


def tofu_apply(folder, configuration):
    """The state that the real OpenTofu writes for a configuration without providers."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.tf").write_text(configuration)
    for command in (["init"], ["apply", "-auto-approve"]):
        subprocess.run(["tofu", *command], cwd=folder, check=True, capture_output=True)
    return (folder / "terraform.tfstate").read_bytes()


def mount_secret(folder, files):
    """Writes or updates a Secret's volume, with the links that the kubelet makes."""
    version = folder / f"..{time.time_ns()}"
    for name, data in files.items():
        Files(version).write(name, data)
    (folder / "..data_tmp").symlink_to(version.name)
    (folder / "..data_tmp").replace(folder / "..data")
    for top in {name.partition("/")[0] for name in files}:
        if not (folder / top).is_symlink():
            (folder / top).symlink_to(f"..data/{top}")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
