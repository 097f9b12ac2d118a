"""The kinds of store that can be converted."""

import posixpath
import re
from collections.abc import Mapping

from ...core.problems import error, listing, quote
from ...core.tree import Map, Node, Text, field
from ..drafts import YamlMapping, without_defaults
from .infisical import Infisical
from .models import Find, RemoteRef
from .resources import NO_COUNTERPART, RENDER, list_at, refuse_fields, text_at
from .store import Place, Store, escaped, host_of, inside_a_cluster, with_version


class Vault(Store):
    type = "vault"
    sign_in = "set VAULT_TOKEN, or run `vault login`; for a private CA, set VAULT_CACERT"
    setting_names = ("server", "path", "version", "namespace")
    login_names = (
        "auth.namespace",
        *("auth.kubernetes.role", "auth.kubernetes.mountPath"),
        *("auth.jwt.role", "auth.jwt.path"),
        *("auth.appRole.secretRef.name", "auth.appRole.path", "auth.appRole.roleId"),
    )

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        if inside_a_cluster(server := settings["server"]):
            self.advice.append(
                'its "address" works only inside the cluster: change it in tazuna.yaml'
            )
        namespace, login = settings.get("namespace", ""), self._login(settings)
        if login and settings.get("auth.namespace", namespace) != namespace:
            self.advice.append(
                f"the store logs in to the namespace {quote(settings['auth.namespace'])}: "
                'make that its "namespace", and start each uri with the namespaces below it'
            )
        return {"address": server.rstrip("/"), "namespace": namespace, "auth": login}

    def _login(self, settings: Mapping[str, Text]) -> YamlMapping:
        """Return the block `auth`, and say what it still needs outside the cluster."""
        if "auth.appRole.secretRef.name" in settings:
            role_id = settings.get("auth.appRole.roleId", "")
            # One variable for all stores would send a secret id with another store's role id.
            variable = role_id and f"VAULT_SECRET_ID_{re.sub('[^A-Z0-9]', '_', self.name.upper())}"
            method, mount = "approle", "auth.appRole.path"
            own = {"roleId": role_id, "secretIdVariable": variable}
            needs = f"set {variable or 'VAULT_ROLE_ID and VAULT_SECRET_ID'}"
        elif role := settings.get("auth.kubernetes.role"):
            method, mount, own = "kubernetes", "auth.kubernetes.mountPath", {"role": role}
            needs = (
                f"run in a pod whose service account the role {quote(role)} accepts; for other CI, "
                'change "auth" to a jwt login'
            )
        elif role := settings.get("auth.jwt.role"):
            method, mount, own = "jwt", "auth.jwt.path", {"role": role}
            needs = f"let the role {quote(role)} and its mount accept the token of your CI job"
        else:
            return {}
        self.advice.append(f"to log in by {method} as the store does, {needs}")
        path = settings.get(mount, method)
        return {method: without_defaults({**own, "mount": "" if path == method else path})}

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
        uri = f"vault://{escaped(path, keep='/')}"
        if versioned:
            return with_version(uri, reference.version, newest="0")
        # Through such a path, a v1 store can read a KV 2 mount. It gets the reply as it is.
        if {"data", "metadata"}.isdisjoint(path.split("/")[1:-1]):
            return uri
        uri = with_version(uri, reference.version, newest="0")
        return f"{uri}&raw" if "?" in uri else f"{uri}?raw"

    def place_of_find(self, find: Find) -> Place:
        refuse_fields(find, tags=NO_COUNTERPART)
        if not (mount := self.settings.get("path", "").strip("/")):
            raise error(find.at, '"find" needs a store that has a "path"')
        # The operator would list one folder, and read the secrets of another.
        if f"{find.path}/".startswith(f"{mount}/"):
            raise error(find.path.at, 'this "path" starts with that of its store')
        below = f"={escaped(find.path, keep='/')}" if find.path else ""
        return Place(f"vault://{escaped(mount, keep='/')}/*?find{below}")


class Aws(Store):
    type = "aws"
    sign_in = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    setting_names = ("service", "region", "prefix", "role")
    login_names = ("externalID",)

    @classmethod
    def settings_in(cls, node: Node) -> dict[str, Text]:
        settings = super().settings_in(node)
        if chain := [text_at(each) for each in list_at(node, "additionalroles")]:
            settings["additionalRoles"] = Text.of(listing(chain), node.at)
        return settings

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        if settings["service"] not in ("SecretsManager", "ParameterStore"):
            raise KeyError("service")
        if chain := settings.get("additionalRoles"):
            self.advice.append(f'the store first assumes {chain}: give it a "profile" that does so')
        if not (role := settings.get("role")):
            return {"region": settings["region"]}
        self.advice.append(
            f"let the trust policy of the role {quote(role)} accept you, or your CI job's token"
        )
        return {
            "region": settings["region"],
            "role": role,
            "externalId": settings.get("externalID"),
        }

    def _uri(self, reference: RemoteRef) -> str:
        name, version = self.settings.get("prefix", "") + reference.key, reference.version
        if self.settings["service"] == "ParameterStore":
            return f"parameter://{name}:{version}" if version else f"parameter://{name}"
        if version.startswith("uuid/"):
            return f"secretsmanager://{name}?versionId={version.removeprefix('uuid/')}"
        if version in ("", "AWSCURRENT"):
            return f"secretsmanager://{name}"
        return f"secretsmanager://{name}?stage={escaped(version)}"


class Gcp(Store):
    type = "gcp"
    sign_in = "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"
    setting_names = ("projectID", "location", "secretVersionSelectionPolicy")
    login_names = ("auth.workloadIdentityFederation.gcpServiceAccountEmail",)

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        if settings.get("secretVersionSelectionPolicy") == "LatestOrFetch":
            self.cautions.append(
                'took an older version while the newest was disabled ("LatestOrFetch"), which is '
                "now an error; ?version=N in a uri names one"
            )
        if account := settings.get(self.login_names[0]):
            self.advice.append(
                f"grant your identity roles/iam.serviceAccountTokenCreator on {quote(account)}"
            )
        location = settings.get("location", "")
        return {"project": settings["projectID"], "location": location, "impersonate": account}

    def _uri(self, reference: RemoteRef) -> str:
        return with_version(f"gcp://{reference.key}", reference.version, newest="latest")


class Azure(Store):
    type = "azure"
    sign_in = "set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or run `az login`"
    setting_names = ("vaultUrl",)

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        return {"vaultUrl": settings["vaultUrl"].rstrip("/")}

    def _uri(self, reference: RemoteRef) -> str:
        if "/" in (name := reference.key.removeprefix("secret/")):
            message = "only the secrets of a Key Vault can be read, not its keys or certificates"
            raise error(reference.key.at, message)
        return with_version(f"azure://{name}", reference.version)


class Kubernetes(Store):
    type = "kubernetes"
    sign_in = "it reads the kubeconfig's current context: set KUBECONFIG"
    setting_names = ("remoteNamespace", "server.url", "authRef.name")
    has_valid_keys = True

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        host = host_of(settings.get("server.url", ""))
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

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        self._vault, host = settings["vaults"], settings["connectHost"]
        if later := settings["later"]:
            self.cautions.append(
                f"searched several vaults, and now reads only the first, {quote(self._vault)}: "
                f"change the uri of each item that is in {later}"
            )
        if inside_a_cluster(host):
            return {}
        self.advice = ["set OP_CONNECT_TOKEN"]
        return {"connect": host}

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

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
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
    "infisical": Infisical,
    "kubernetes": Kubernetes,
    "onepassword": OnePassword,
    "onepasswordSDK": OnePasswordSdk,
}
