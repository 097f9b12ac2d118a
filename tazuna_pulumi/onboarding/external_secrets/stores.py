"""Each kind of store: the provider that reads the same source, and where a reference points."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

from ...core.problems import error, listing, quote
from ...core.tree import EMPTY, Map, Node, Text, field
from ..drafts import escaped
from .models import RemoteRef
from .resources import RENDER, text_at

# What gjson takes for a wildcard, a query, a modifier or an escape.
_QUERY = re.compile(r"[*?|\\]|(?:^|\.)[#@!{\[]")


class Place(NamedTuple):
    """Where a reference points, in the terms of a GenesisSecret."""

    uri: str
    field: str = ""
    """Empty for the whole item. In an extract, the only field to take."""
    name: str = ""
    """In an extract, the name that the operator gives that field, if it is not `field`."""


class MissingSetting(Exception):
    """A store lacks the setting that the exception's text names."""


class Store(ABC):
    """A kind of store. Its methods raise ProblemError for a reference with no exact counterpart."""

    type: ClassVar[str]
    setting_names: ClassVar[tuple[str, ...]]
    """The settings that say what is read. None of them is a credential."""
    by_label: ClassVar[bool] = False
    has_valid_keys: ClassVar[bool] = False

    def __init__(self, name: str, settings: Mapping[str, Text]) -> None:
        """Raises MissingSetting."""
        self.name = name
        """The name of its provider."""
        self._settings = settings
        # Making the block finds the settings that are missing.
        self.block()

    @classmethod
    def settings_in(cls, node: Node) -> dict[str, Text]:
        found = ((name, text_at(node, *name.lower().split("."))) for name in cls.setting_names)
        return {name: text for name, text in found if text}

    def _setting(self, name: str) -> Text:
        return self._settings.get(name, EMPTY)

    def _required(self, name: str) -> Text:
        if name not in self._settings:
            raise MissingSetting(name)
        return self._settings[name]

    @abstractmethod
    def block(self) -> dict[str, str]:
        """Return the block of the provider that reads the same source."""

    @abstractmethod
    def advice(self) -> Iterator[str]:
        """Say how to sign in to the provider, and what else to know."""

    def cautions(self) -> list[str]:
        """Say what will differ, each in the rest of a sentence about an ExternalSecret."""
        return []

    @abstractmethod
    def _uri(self, reference: RemoteRef) -> str: ...

    def place_of_data(self, reference: RemoteRef) -> Place:
        """Translate the `remoteRef` of an entry of `data`."""
        path = reference.property
        if not re.search(r"(?<!\\)\.", path):
            path = Text.of(path.replace("\\.", "."), path.at)
        if _QUERY.search(path):
            hint = 'only names and positions with dots between them work, as in "db.hosts.0"'
            raise error(path.at, 'this "property" has a wildcard, a query or an escape', hint)
        return Place(self._uri(reference), path)

    def place_of_extract(self, reference: RemoteRef) -> Place:
        """Translate the `extract` of an entry of `dataFrom`."""
        if reference.property:
            hint = 'name each key under "data", with a dotted "property"'
            raise error(reference.property.at, '"extract" has a "property"', hint)
        return Place(self._uri(reference))


def _with_version(uri: str, version: str, *, newest: str = "") -> str:
    return uri if version in ("", newest) else f"{uri}?version={version}"


def _host(address: str) -> str:
    return re.split("[:/]", address.rpartition("://")[2].rpartition("@")[2])[0]


def _inside_a_cluster(address: str) -> bool:
    host = _host(address)
    return host != "localhost" and bool(
        re.search(r"^[\w-]+$|\.svc$|\.svc\.|\.cluster\.local", host)
    )


class Vault(Store):
    type = "vault"
    setting_names = ("server", "path", "version", "namespace")

    def block(self) -> dict[str, str]:
        return {
            "address": self._required("server").rstrip("/"),
            "namespace": self._setting("namespace"),
        }

    def advice(self) -> Iterator[str]:
        yield "set VAULT_TOKEN, or run `vault login`; for a private CA, set VAULT_CACERT"
        if _inside_a_cluster(self._setting("server")):
            yield 'its "address" works only inside the cluster: change it in tazuna.yaml'

    def _uri(self, reference: RemoteRef) -> str:
        """Take the path that the operator asks for, less the "data" that KV 2 adds."""
        key, mount, versioned = (
            reference.key,
            self._setting("path"),
            self._setting("version") != "v1",
        )
        data = "data/" if versioned else ""
        if mount:
            below = key.removeprefix(f"{mount}/")
            asked = f"{mount}/{data}{below if below == key else below.removeprefix(data)}"
        else:
            asked = key if "/data/" in key else key.replace("/", f"/{data}", 1)
        clean = posixpath.normpath("/" + asked.lstrip("/"))[1:]
        path = f"{clean}/".replace(f"/{data}", "/", 1).rstrip("/")
        if "/" not in path:
            raise error(key.at, 'this "key" names no secret, as in a base for overlays', RENDER)
        uri = f"vault://{escaped(path, keep='/')}"
        return _with_version(uri, reference.version, newest="0") if versioned else uri


class Aws(Store):
    type = "aws"
    setting_names = ("service", "region", "prefix", "role")

    def block(self) -> dict[str, str]:
        if self._required("service") not in ("SecretsManager", "ParameterStore"):
            raise MissingSetting("service")
        return {"region": self._required("region")}

    def advice(self) -> Iterator[str]:
        yield "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        if role := self._setting("role"):
            yield f'the store assumes the role {quote(role)}: give it a "profile" that does so'

    def _uri(self, reference: RemoteRef) -> str:
        name, version = self._setting("prefix") + reference.key, reference.version
        if self._setting("service") == "ParameterStore":
            return f"parameter://{name}:{version}" if version else f"parameter://{name}"
        if version.startswith("uuid/"):
            return f"secretsmanager://{name}?versionId={version.removeprefix('uuid/')}"
        if version in ("", "AWSCURRENT"):
            return f"secretsmanager://{name}"
        return f"secretsmanager://{name}?stage={escaped(version)}"


class Gcp(Store):
    type = "gcp"
    setting_names = ("projectID", "location", "secretVersionSelectionPolicy")

    def block(self) -> dict[str, str]:
        return {"project": self._required("projectID"), "location": self._setting("location")}

    def advice(self) -> Iterator[str]:
        yield "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"

    def cautions(self) -> list[str]:
        if self._setting("secretVersionSelectionPolicy") != "LatestOrFetch":
            return []
        return [
            'took an older version while the newest was disabled ("LatestOrFetch"), which is now '
            "an error; ?version=N in a uri names one"
        ]

    def _uri(self, reference: RemoteRef) -> str:
        return _with_version(f"gcp://{reference.key}", reference.version, newest="latest")


class Azure(Store):
    type = "azure"
    setting_names = ("vaultUrl",)

    def block(self) -> dict[str, str]:
        return {"vaultUrl": self._required("vaultUrl").rstrip("/")}

    def advice(self) -> Iterator[str]:
        yield "set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or run `az login`"

    def _uri(self, reference: RemoteRef) -> str:
        if "/" in (name := reference.key.removeprefix("secret/")):
            message = "only the secrets of a Key Vault can be read, not its keys or certificates"
            raise error(reference.key.at, message)
        return _with_version(f"azure://{name}", reference.version)


class Kubernetes(Store):
    type = "kubernetes"
    setting_names = ("remoteNamespace", "server.url", "authRef.name")
    has_valid_keys = True

    def block(self) -> dict[str, str]:
        host = _host(self._setting("server.url")) or "kubernetes.default"
        own = re.fullmatch(r"kubernetes(\.default(\.svc.*)?)?", host)
        return {"context": "" if own and not self._setting("authRef.name") else self.name}

    def advice(self) -> Iterator[str]:
        if context := self.block()["context"]:
            cluster = quote(_host(self._setting("server.url")) or "the store's cluster")
            yield f"set KUBECONFIG to one whose context {quote(context)} leads to {cluster}"
        else:
            yield "it reads the kubeconfig's current context: set KUBECONFIG"

    def _uri(self, reference: RemoteRef) -> str:
        return f"kubernetes://{self._setting('remoteNamespace') or 'default'}/{reference.key}"


class OnePassword(Store):
    type = "onepassword"
    setting_names = ("connectHost",)
    by_label = True

    @classmethod
    def settings_in(cls, node: Node) -> dict[str, Text]:
        settings = super().settings_in(node)
        if isinstance(vaults := field(node, "vaults"), Map):
            ranks = {name: text_at(rank) for name, rank in vaults.items()}
            if ranks and all(re.fullmatch("-?[0-9]{1,9}", rank) for rank in ranks.values()):
                first, *rest = sorted(ranks, key=lambda name: int(ranks[name]))
                settings |= {"vaults": first, "later": Text.of(listing(rest) if rest else "")}
        return settings

    def block(self) -> dict[str, str]:
        self._vault = self._required("vaults")
        host = self._required("connectHost")
        return {"connect": "" if _inside_a_cluster(host) else host}

    def advice(self) -> Iterator[str]:
        if self.block().get("connect"):
            yield "set OP_CONNECT_TOKEN"
        else:
            yield "it reads through `op`: set OP_SERVICE_ACCOUNT_TOKEN, or run `op signin`"

    def cautions(self) -> list[str]:
        if not (later := self._setting("later")):
            return []
        return [
            f"searched several vaults, and now reads only the first, {quote(self._vault)}: "
            f"change the uri of each item that is in {later}"
        ]

    def _item(self, item: str, reference: RemoteRef) -> str:
        if reference.version:
            raise error(reference.version.at, "1Password has no versions to ask for")
        # A store does not say which account it reads, and this host is the address of none.
        return f"op://any/{escaped(self._vault)}/{escaped(item)}"

    def _uri(self, reference: RemoteRef) -> str:
        return self._item(reference.key, reference)

    def place_of_data(self, reference: RemoteRef) -> Place:
        if (name := reference.property) == "file/":
            raise error(name.at, "this takes whichever file comes first", "name the file")
        default = name in ("", "field/")
        return Place(self._uri(reference), f"{name}password" if default else name)

    def place_of_extract(self, reference: RemoteRef) -> Place:
        if (name := reference.property) in ("field/", "file/"):
            message = "this extracts all of an item's fields, or all of its files"
            raise error(name.at, message, 'name each under "data"')
        prefixed = name.startswith(("field/", "file/"))
        return Place(self._uri(reference), name, name.partition("/")[2] if prefixed else "")


class OnePasswordSdk(OnePassword):
    setting_names = ("vault",)

    def block(self) -> dict[str, str]:
        self._vault = self._required("vault")
        return {}

    def place_of_data(self, reference: RemoteRef) -> Place:
        item, _, name = reference.key.removeprefix("/").partition("/")
        if not name or "?" in name.removesuffix("?ssh-format=openssh"):
            hint = "only <item>/<field> and <item>/<section>/<field> work"
            raise error(reference.key.at, "this names no field, or an attribute of one", hint)
        if name.startswith(("field/", "file/")):
            message = 'a section called "field" or "file" would be taken for a prefix here'
            raise error(reference.key.at, message, "rename the section")
        return Place(self._item(item, reference), name)


KINDS: Mapping[str, type[Store]] = {
    "vault": Vault,
    "aws": Aws,
    "gcpsm": Gcp,
    "azurekv": Azure,
    "kubernetes": Kubernetes,
    "onepassword": OnePassword,
    "onepasswordSDK": OnePasswordSdk,
}
