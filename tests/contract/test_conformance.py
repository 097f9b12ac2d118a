"""Every built-in source runs the whole conformance suite. Here is only the set-up of each."""

import base64
import itertools
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Awaitable, Mapping
from unittest import mock

import pytest

from tazuna_pulumi.contract import Provider
from tazuna_pulumi.contract.testing import CANARY, Conformance, FileConformance, VersionConformance
from tazuna_pulumi.providers.registry import BUILT_IN, built_in
from tests.support import Files, mount_secret, tofu_apply

# A failing server that repeats a value in its reply.
BROKEN = 500, json.dumps({"errors": [CANARY], "message": CANARY}).encode()
# By a word in the name of a test, what its errors must say.
WORDING = {
    "missing_item": "No such file|there is no|not exist|is not set|not in the env|cannot be used"
    "|ended with status 1",
    "stalls": r"Timeout|0\.2 s",
}

_SECONDS = itertools.count(1_700_000_000)


def later():
    """A time for 1Password, which is a second after the last."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(next(_SECONDS)))


class Ours(Conformance):
    """`use` gives the pytest fixture of a name."""

    @pytest.fixture(autouse=True)
    def _fixtures(self, request, tmp_path):
        self.use, self.write = request.getfixturevalue, Files(tmp_path).write
        self.wording = next((w for word, w in WORDING.items() if word in request.node.name), "")

    def _resolve(self, *entries, **options):
        outcome = super()._resolve(*entries, **options)
        assert all(re.search(self.wording, each.message) for each in outcome.errors)
        return outcome


class TestEnvFile(Ours, FileConformance):
    type, path = "envfile", "values.env"

    def store(self, values):
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\r": "\\r"})
        lines = (f'{key}="{text.translate(escapes)}"\n' for key, text in values.items())
        self.write(self.path, "".join(lines).encode())
        self.settings = {"path": self.path, "dialect": "dotenv"}

    def whole(self, values):
        return (self.folder / self.path).read_bytes()


class TestTerraformState(Ours, FileConformance):
    type, path, all = "tfstate", "infra/terraform.tfstate", False

    def store(self, values):
        self.write("infra/values.json", json.dumps(values, ensure_ascii=False))
        outputs = (
            f'output "{key}" {{ value = jsondecode(file("values.json"))["{key}"] }}\n'
            for key in values
        )
        tofu_apply(self.folder / "infra", "".join(outputs))
        backend = {"type": "local", "local": {"path": self.path}}
        self._spec = {"tfstates": [{"name": "infra", "backend": backend}]}
        self.settings = {"source": "infra"}

    def key(self, name):
        return f"output.{name}"

    def whole(self, values):
        return None


class TestSops(Ours, FileConformance):
    type, path = "sops", "values.json"

    def store(self, values):
        self.use("sops")(self.write(self.path, json.dumps(values).encode()))
        self.settings, self.reads = {"path": self.path}, self.use("sops_calls")

    def store_binary(self, data):
        self.use("sops")(self.write("keystore.p12", data))
        self.settings = {"path": "keystore.p12"}
        return "data"

    def whole(self, values):
        return subprocess.check_output(["sops", "--decrypt", self.folder / self.path])

    def stall(self):
        self.path = os.environ["SOPS_AGE_KEY_FILE"]
        super().stall()


class TestFolder(Ours, FileConformance):
    """A mounted Secret. The suite's one file is that of the field which most tests ask for."""

    type, path = "file", "mounted/USER"

    def store(self, values):
        self.mount({key: text.encode() for key, text in values.items()})

    def store_binary(self, data):
        self.mount({"keystore.p12": data})
        return "keystore.p12"

    def mount(self, files):
        mount_secret(self.folder / "mounted", files)
        self.settings = {"path": "mounted"}

    def lose_item(self):
        shutil.rmtree(self.folder / "mounted")

    def break_down(self):
        (self.folder / "mounted" / "..data").unlink()


class TestEnvironment(Ours):
    type, infallible = "env", True

    def store(self, values):
        for name, text in values.items():
            self.use("monkeypatch").setenv(name, text)
        self.spy = mock.Mock(wraps=os.environ.items)
        self.use("monkeypatch").setattr(os.environ, "items", self.spy)
        self.all = {"match": f"^({'|'.join(values)})$"}

    def whole(self, values):
        return None

    def lose_item(self):
        self.use("monkeypatch").delenv("USER")

    def reads(self):
        return self.spy.call_count


class TestOnePassword(Ours, VersionConformance):
    type, uri, serves_older = "onepassword", "op://host/prod/app", False

    def store(self, values, version=1):
        self.item = self.use("op").item("app", values, version=version, updated_at=later())

    def rotate(self, values):
        self.store(values, self.item["version"] + 1)

    def recreate(self, values):
        self.store(values)

    def store_binary(self, data):
        self.use("op").item("app", files={"keystore.p12": data})
        return "keystore.p12"

    def break_down(self):
        self.use("op").fail(f"(500) (Internal Server Error), {CANARY}")

    def stall(self):
        self.use("op").fail(hang=True)

    def reads(self):
        return len(self.use("op").calls())


class Proxied(Ours):
    proxy = None
    item_path = ""
    """Is in the path of a request for the item."""

    def break_down(self):
        self.proxy.intercept = lambda _: BROKEN

    def stall(self):
        self.proxy.delay = 3

    def reads(self):
        return sum(self.item_path in seen.path for seen in self.proxy.seen)

    def stand_in(self, fixture):
        server = self.use(fixture)
        self.proxy, self.settings = server.api, server.settings
        return server


class TestConnect(Proxied, VersionConformance):
    type, uri, item_path, serves_older = "onepassword", "op://host/prod/app", "/items/", False

    def store(self, values):
        self.item = self.stand_in("connect").add("app", values, updatedAt=later())

    def rotate(self, values):
        fields = [{"id": key, "value": text} for key, text in values.items()]
        self.item.update(fields=fields, version=self.item["version"] + 1, updatedAt=later())

    def recreate(self, values):
        self.item["state"] = "DELETED"
        self.store(values)

    def store_binary(self, data):
        self.stand_in("connect").add("app", {}, files={"keystore.p12": data})
        return "keystore.p12"


class TestVaultKv1(Proxied):
    type, version = "vault", 1

    def store(self, values):
        self.proxy, self.mount = self.use("vault_proxy"), self.use("kv")(self.version)
        self.engine = getattr(self.use("vault").secrets.kv, f"v{self.version}")
        self.engine.create_or_update_secret("team/app", values, mount_point=self.mount)
        self.uri = f"vault://{self.mount}/team/app"

    def reads(self):
        return sum("/sys/" not in seen.path for seen in self.proxy.seen)


class TestVaultKv2(TestVaultKv1, VersionConformance):
    version = 2

    def rotate(self, values):
        self.engine.create_or_update_secret("team/app", values, mount_point=self.mount)

    def recreate(self, values):
        self.engine.delete_metadata_and_all_versions("team/app", mount_point=self.mount)
        self.rotate(values)

    def withdraw(self, version):
        self.engine.delete_secret_versions("team/app", [int(version.id)], mount_point=self.mount)
        return True


class StoredAsText(Proxied):
    def store(self, values):
        self.create(json.dumps(values))

    def whole(self, values):
        return json.dumps(values).encode()


class TestSecretsManager(StoredAsText, VersionConformance):
    type, uri = "aws", "secretsmanager://team/app"

    def store_binary(self, data):
        self.create(data, "SecretBinary")
        return "value"

    def create(self, content, kind="SecretString"):
        self.proxy = self.use("aws_proxy")
        self.use("aws")("secretsmanager").create_secret(Name="team/app", **{kind: content})

    def rotate(self, values):
        client = self.use("aws")("secretsmanager")
        client.put_secret_value(SecretId="team/app", SecretString=json.dumps(values))

    def recreate(self, values):
        client = self.use("aws")("secretsmanager")
        client.delete_secret(SecretId="team/app", ForceDeleteWithoutRecovery=True)
        self.store(values)


class TestParameterStore(Proxied, VersionConformance):
    type, uri, stores_empty = "aws", "ssm://team/app", False

    def store(self, values):
        self.proxy, ssm = self.use("aws_proxy"), self.use("aws")("ssm")
        for key, text in values.items():
            ssm.put_parameter(Name=f"/team/app/{key}", Value=text, Type="SecureString")

    def rotate(self, values):
        for key, text in values.items():
            self.use("aws")("ssm").put_parameter(
                Name=f"/team/app/{key}", Value=text, Type="SecureString", Overwrite=True
            )

    def recreate(self, values):
        self.use("aws")("ssm").delete_parameters(Names=[f"/team/app/{key}" for key in values])
        self.store(values)


class TestGcp(StoredAsText, VersionConformance):
    type, uri = "gcp", "gcp://app"

    def store_binary(self, data):
        self.stand_in("gcp").add("app", data)
        return "value"

    def create(self, text):
        self.stand_in("gcp").add("app", text.encode())
        self.use("gcp").is_viewer = True

    def rotate(self, values):
        self.store(values)

    def recreate(self, values):
        self.use("gcp").delete("app")
        self.store(values)

    def withdraw(self, version):
        self.use("gcp").secret("app").versions[int(version.id) - 1].state = "DISABLED"
        return True


class TestAzure(StoredAsText, VersionConformance):
    type, uri = "azure", "azure://app"

    def create(self, text):
        self.stand_in("azure").add("app", text)

    def rotate(self, values):
        self.store(values)

    def recreate(self, values):
        self.use("azure").delete("app")
        self.store(values)

    def withdraw(self, version):
        self.use("azure").disable("app", version.id)
        return True

    def reads(self):
        return sum("authorization" in seen.headers for seen in self.proxy.seen)


class TestInfisical(Proxied):
    type, uri, item_path = "infisical", "infisical://prod/app", "/secrets"

    def store(self, values):
        server = self.stand_in("infisical")
        # The suite has ${HOME} in a value, which Infisical takes for a reference.
        self.settings = server.settings | {"expandReferences": "${" not in str(values)}
        server.add("prod/app", values)


class TestVaultFolder(TestVaultKv2):
    def store(self, values):
        super().store(values)
        self.uri = self.uri.replace("/app", "/*")
        self.all = {"rename": [{"from": "^app/", "to": ""}]}

    def key(self, name):
        return f"app/{name}"

    def whole(self, values):
        return super().whole({"app": values})

    def lose_item(self):
        self.uri = self.uri.replace("/*", "-gone/*")

    def reads(self):
        return sum("/data/" in seen.path for seen in self.proxy.seen)


class TestCommand(Ours):
    """The real `pass`, behind a script that counts its calls."""

    type, uri = "command", "command://team/app"

    def store(self, values):
        self.insert(json.dumps(values).encode(), "json")

    def store_binary(self, data):
        self.insert(data, "bytes")
        return "value"

    def insert(self, data, format):
        self.use("password_store")("team/app", data)
        self.use("monkeypatch").setenv("TAZUNA_PULUMI_COMMANDS", "./counted")
        self.settings = {"run": ["./counted", "show", "{item}"], "format": format}
        self.script('exec pass "$@"')

    def script(self, text):
        self.write("calls", "")
        self.write("counted", f"#!/bin/sh\necho >>calls\n{text}\n").chmod(0o755)

    def whole(self, values):
        return json.dumps(values).encode()

    def break_down(self):
        self.script(f"echo {CANARY}; echo {CANARY} >&2; exit 2")

    def stall(self):
        self.script("sleep 60")

    def reads(self):
        return len((self.folder / "calls").read_text())


class TestKubernetes(Proxied):
    type = "kubernetes"

    def store(self, values):
        self.create({key: text.encode() for key, text in values.items()})

    def store_binary(self, data):
        self.create({"keystore.p12": data})
        return "keystore.p12"

    def create(self, data):
        self.proxy, live = self.use("kube_proxy"), self.use("live")
        secret = {"metadata": {"name": "app"}}
        secret["data"] = {key: base64.b64encode(each).decode() for key, each in data.items()}
        live.api.request("POST", f"/api/v1/namespaces/{live.name}/secrets", secret)
        self.uri = f"kubernetes://{live.name}/app"


class TestPulumiInputs(Ours):
    type = "pulumi"

    def give(self, **inputs):
        self._supplied = {"pulumi": inputs}

    def store(self, values):
        self.item = mock.MagicMock(wraps=values, spec=Mapping)
        self.give(source=self.item)

    def store_binary(self, data):
        self.store({"B": data})
        return "B"

    def lose_item(self):
        self.give(other=self.item)

    def break_down(self):
        self.give(source=CANARY)

    def stall(self):
        self.give(source=mock.NonCallableMock(spec=Awaitable))

    def reads(self):
        return self.item.items.call_count


def test_every_type_is_here_and_none_replaces_a_test():
    suites = [found for name, found in globals().items() if name.startswith("Test")]
    # Nothing can be stored in this one: tests/infra/test_generated.py covers it.
    assert {suite.type for suite in suites} == set(BUILT_IN) - {"generated"}
    for name in (name for name in vars(Conformance) if name.startswith("test_")):
        assert {getattr(suite, name) for suite in suites} == {getattr(Conformance, name)}
    versioned = [suite for suite in suites if issubclass(suite, VersionConformance)]
    has_versions = {
        name for name in BUILT_IN if built_in(name).item_names is not Provider.item_names
    }
    assert {suite.type for suite in versioned} == has_versions
    for name in (name for name in vars(VersionConformance) if name.startswith("test_")):
        assert {getattr(suite, name) for suite in versioned} == {getattr(VersionConformance, name)}
