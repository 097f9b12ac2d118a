"""Each kind of store: the provider that reads the same source, and where a reference points."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from ...core.problems import error, listing, quote
from ...core.tree import Map, Node, Text, field
from ...providers.external_secrets import DIALECT
from ..drafts import provider_entry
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


class Store(ABC):
    """A kind of store. Its methods raise ProblemError for a reference with no exact counterpart."""

    type: ClassVar[str]
    sign_in: ClassVar[str]
    setting_names: ClassVar[tuple[str, ...]]
    """The settings that say what is read. None of them is a credential."""
    by_label: ClassVar[bool] = False
    has_valid_keys: ClassVar[bool] = False

    def __init__(self, name: str, settings: Mapping[str, Text]) -> None:
        """Raises KeyError with the name of a setting that is missing or unusable."""
        self.name = name
        """The name of its provider."""
        self.settings = settings
        self.advice = [self.sign_in]
        """How to sign in to the provider, and what else to know."""
        self.cautions: list[str] = []
        """What will differ, each as the rest of a sentence about an ExternalSecret."""
        block = {**self._configure(settings), "dialect": DIALECT}
        self.provider = provider_entry(name, self.type, block)

    @classmethod
    def settings_in(cls, node: Node) -> dict[str, Text]:
        found = ((name, text_at(node, *name.lower().split("."))) for name in cls.setting_names)
        return {name: text for name, text in found if text}

    @abstractmethod
    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        """Return the block of the provider that reads the same source; add advice and cautions."""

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


def _escaped(text: str, *, keep: str = "") -> str:
    """Escape a part of a uri. Spaces and letters of every script stay readable."""
    special = (set("/?#%&{") | set(map(chr, range(0x20)))).difference(keep)
    return "".join(f"%{ord(each):02X}" if each in special else each for each in text)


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
    sign_in = "set VAULT_TOKEN, or run `vault login`; for a private CA, set VAULT_CACERT"
    setting_names = ("server", "path", "version", "namespace")

    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        if _inside_a_cluster(server := settings["server"]):
            self.advice.append(
                'its "address" works only inside the cluster: change it in tazuna.yaml'
            )
        return {"address": server.rstrip("/"), "namespace": settings.get("namespace", "")}

    def _uri(self, reference: RemoteRef) -> str:
        """Take the path that the operator asks for, less the "data" that KV 2 adds."""
        key, mount = reference.key, self.settings.get("path")
        versioned = self.settings.get("version") != "v1"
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
        uri = f"vault://{_escaped(path, keep='/')}"
        return _with_version(uri, reference.version, newest="0") if versioned else uri


class Aws(Store):
    type = "aws"
    sign_in = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    setting_names = ("service", "region", "prefix", "role")

    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        if settings["service"] not in ("SecretsManager", "ParameterStore"):
            raise KeyError("service")
        if role := settings.get("role"):
            self.advice.append(
                f'the store assumes the role {quote(role)}: give it a "profile" that does so'
            )
        return {"region": settings["region"]}

    def _uri(self, reference: RemoteRef) -> str:
        name, version = self.settings.get("prefix", "") + reference.key, reference.version
        if self.settings["service"] == "ParameterStore":
            return f"parameter://{name}:{version}" if version else f"parameter://{name}"
        if version.startswith("uuid/"):
            return f"secretsmanager://{name}?versionId={version.removeprefix('uuid/')}"
        if version in ("", "AWSCURRENT"):
            return f"secretsmanager://{name}"
        return f"secretsmanager://{name}?stage={_escaped(version)}"


class Gcp(Store):
    type = "gcp"
    sign_in = "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"
    setting_names = ("projectID", "location", "secretVersionSelectionPolicy")

    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        if settings.get("secretVersionSelectionPolicy") == "LatestOrFetch":
            self.cautions.append(
                'took an older version while the newest was disabled ("LatestOrFetch"), which is '
                "now an error; ?version=N in a uri names one"
            )
        return {"project": settings["projectID"], "location": settings.get("location", "")}

    def _uri(self, reference: RemoteRef) -> str:
        return _with_version(f"gcp://{reference.key}", reference.version, newest="latest")


class Azure(Store):
    type = "azure"
    sign_in = "set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or run `az login`"
    setting_names = ("vaultUrl",)

    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        return {"vaultUrl": settings["vaultUrl"].rstrip("/")}

    def _uri(self, reference: RemoteRef) -> str:
        if "/" in (name := reference.key.removeprefix("secret/")):
            message = "only the secrets of a Key Vault can be read, not its keys or certificates"
            raise error(reference.key.at, message)
        return _with_version(f"azure://{name}", reference.version)


class Kubernetes(Store):
    type = "kubernetes"
    sign_in = "it reads the kubeconfig's current context: set KUBECONFIG"
    setting_names = ("remoteNamespace", "server.url", "authRef.name")
    has_valid_keys = True

    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        host = _host(settings.get("server.url", ""))
        own = not host or re.fullmatch(r"kubernetes(\.default(\.svc.*)?)?", host)
        context = "" if own and "authRef.name" not in settings else self.name
        if context:
            cluster = quote(host or "the store's cluster")
            self.advice = [
                f"set KUBECONFIG to one whose context {quote(context)} leads to {cluster}"
            ]
        return {"context": context}

    def _uri(self, reference: RemoteRef) -> str:
        return f"kubernetes://{self.settings.get('remoteNamespace', 'default')}/{reference.key}"


class OnePassword(Store):
    type = "onepassword"
    sign_in = "it reads through `op`: set OP_SERVICE_ACCOUNT_TOKEN, or run `op signin`"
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

    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        self._vault, host = settings["vaults"], settings["connectHost"]
        if later := settings["later"]:
            self.cautions.append(
                f"searched several vaults, and now reads only the first, {quote(self._vault)}: "
                f"change the uri of each item that is in {later}"
            )
        if _inside_a_cluster(host):
            return {}
        self.advice = ["set OP_CONNECT_TOKEN"]
        return {"connect": host}

    def _item(self, item: str, reference: RemoteRef) -> str:
        if reference.version:
            raise error(reference.version.at, "1Password has no versions to ask for")
        # A store does not say which account it reads, and this host is the address of none.
        return f"op://any/{_escaped(self._vault)}/{_escaped(item)}"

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

    def _configure(self, settings: Mapping[str, Text]) -> dict[str, str]:
        self._vault = settings["vault"]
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
