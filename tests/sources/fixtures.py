"""What each source supplies to the conformance suite: only its set-up."""

import base64
import json
import os
import subprocess
from collections.abc import Awaitable, Mapping
from unittest import mock

from tests.support import CANARY, tofu_apply

# A failing server that repeats a value in its reply.
BROKEN = 500, json.dumps({"errors": [CANARY], "message": CANARY}).encode()


def into_pipe(path):
    """Nothing ever writes to it."""
    os.unlink(path)
    os.mkfifo(path)


class Fixture:
    """Declares the provider `source`. `use` gives the pytest fixture of a name."""

    inputs = None
    has_all = True
    stores_empty = True
    answers_later = False

    def __init__(self, repo, use):
        self.repo = repo
        self.use = use

    def store(self, values):
        """Put one item with these fields into the source. Gives an entry that selects it."""
        raise NotImplementedError

    def store_binary(self, data):
        """Like `store`, for one field. Gives the entry, the field's name and its options."""
        return self.store({"B": base64.b64encode(data).decode()}), "B", {"decode": "base64"}

    def whole(self, values):
        """What `whole` gives for an item that was stored with these fields. None if refused."""
        return json.dumps(values, ensure_ascii=False, sort_keys=True, separators=",:").encode()

    def key(self, name):
        """What `items` calls the field."""
        return name

    def lose_item(self, entry):
        """Gives an entry whose item does not exist, in a source that works."""
        return entry | {"uri": entry["uri"] + "-gone"}

    def break_down(self):
        raise NotImplementedError

    def stall(self):
        """Make the source take longer than a second to answer."""
        raise NotImplementedError

    def reads(self):
        """How often the item was read."""
        raise NotImplementedError


class FileFixture(Fixture):
    path = ""

    def lose_item(self, entry):
        (self.repo.folder / self.path).unlink()
        return entry

    def break_down(self):
        self.repo.write(self.path, f'{{"A": "{CANARY}\n{CANARY}\n')

    def stall(self):
        into_pipe(self.repo.folder / self.path)

    def reads(self):
        return self.use("opened").count(str(self.repo.folder / self.path))


class EnvFile(FileFixture):
    path = "values.env"

    def store(self, values):
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\r": "\\r"})
        lines = (f'{key}="{text.translate(escapes)}"\n' for key, text in values.items())
        self.repo.write(self.path, "".join(lines).encode())
        self.repo.provider("source", "envfile", path=self.path, dialect="dotenv")
        return {}

    def whole(self, values):
        return (self.repo.folder / self.path).read_bytes()


class TerraformState(FileFixture):
    path = "infra/terraform.tfstate"
    has_all = False

    def store(self, values):
        self.repo.write("infra/values.json", json.dumps(values, ensure_ascii=False))
        outputs = (
            f'output "{key}" {{ value = jsondecode(file("values.json"))["{key}"] }}\n'
            for key in values
        )
        tofu_apply(self.repo.folder / "infra", "".join(outputs))
        backend = {"type": "local", "local": {"path": self.path}}
        self.repo.spec["tfstates"] = [{"name": "infra", "backend": backend}]
        self.repo.provider("source", "tfstate", source="infra")
        return {}

    def key(self, name):
        return f"output.{name}"

    def whole(self, values):
        return None


class Sops(FileFixture):
    path = "values.json"

    def store(self, values):
        self.use("sops")(self.repo.write(self.path, json.dumps(values).encode()))
        self.repo.provider("source", "sops", path=self.path)
        self.reads = self.use("sops_calls")
        return {}

    def store_binary(self, data):
        self.use("sops")(self.repo.write("keystore.p12", data))
        self.repo.provider("source", "sops", path="keystore.p12")
        return {}, "data", {}

    def whole(self, values):
        return subprocess.check_output(["sops", "--decrypt", self.repo.folder / self.path])

    def stall(self):
        into_pipe(os.environ["SOPS_AGE_KEY_FILE"])


class OnePassword(Fixture):
    def store(self, values, files=None):
        self.use("op").item("app", values, files=files)
        self.repo.provider("source", "onepassword")
        return {"uri": "op://host/prod/app"}

    def store_binary(self, data):
        return self.store({}, {"keystore.p12": data}), "keystore.p12", {}

    def break_down(self):
        self.use("op").fail(f"(500) (Internal Server Error), {CANARY}")

    def stall(self):
        self.use("op").fail(hang=True)

    def reads(self):
        return len(self.use("op").calls())


class ProxiedFixture(Fixture):
    proxy = None

    def break_down(self):
        self.proxy.intercept = lambda _: BROKEN

    def stall(self):
        self.proxy.delay = 3


class VaultKv1(ProxiedFixture):
    version = 1

    def store(self, values):
        self.proxy, mount = self.use("vault_proxy"), self.use("kv")(self.version)
        engine = getattr(self.use("vault").secrets.kv, f"v{self.version}")
        engine.create_or_update_secret("team/app", values, mount_point=mount)
        self.repo.provider("source", "vault")
        return {"uri": f"vault://{mount}/team/app"}

    def reads(self):
        return sum("/sys/" not in seen.path for seen in self.proxy.seen)


class VaultKv2(VaultKv1):
    version = 2


class AwsFixture(ProxiedFixture):
    def declare(self, uri):
        self.proxy = self.use("aws_proxy")
        self.repo.provider("source", "aws")
        return {"uri": uri}

    def reads(self):
        return len(self.proxy.seen)


class SecretsManager(AwsFixture):
    def store(self, values):
        return self.create(SecretString=json.dumps(values))

    def store_binary(self, data):
        return self.create(SecretBinary=data), "value", {}

    def whole(self, values):
        return json.dumps(values).encode()

    def create(self, **content):
        self.use("aws")("secretsmanager").create_secret(Name="team/app", **content)
        return self.declare("secretsmanager://team/app")


class ParameterStore(AwsFixture):
    stores_empty = False

    def store(self, values):
        ssm = self.use("aws")("ssm")
        for key, text in values.items():
            ssm.put_parameter(Name=f"/team/app/{key}", Value=text, Type="SecureString")
        return self.declare("ssm://team/app")


class PulumiInputs(Fixture):
    answers_later = True

    def store(self, values):
        self.item = mock.MagicMock(wraps=values, spec=Mapping)
        self.inputs = {"source": self.item}
        self.repo.provider("source", "pulumi")
        return {}

    def store_binary(self, data):
        return self.store({"B": data}), "B", {}

    def lose_item(self, entry):
        self.inputs = {"other": self.item}
        return entry

    def break_down(self):
        self.inputs = {"source": CANARY}

    def stall(self):
        self.inputs = {"source": mock.NonCallableMock(spec=Awaitable)}

    def reads(self):
        return self.item.items.call_count


FIXTURES = {
    "envfile": [EnvFile],
    "onepassword": [OnePassword],
    "tfstate": [TerraformState],
    "vault": [VaultKv1, VaultKv2],
    "aws": [SecretsManager, ParameterStore],
    "sops": [Sops],
    "pulumi": [PulumiInputs],
}
