"""The store `infisical`, whose references name single secrets where ours name folders."""

import posixpath
import re
from collections.abc import Mapping

from ...core.problems import error
from ...core.tree import Text
from ...files.text.models import boolean, is_secure_address
from ..drafts import YamlMapping
from .models import Find, RemoteRef
from .resources import NO_COUNTERPART, refuse_fields
from .store import Place, Store, escaped, inside_a_cluster

_CLOUD = "https://app.infisical.com"


class Infisical(Store):
    type = "infisical"
    sign_in = (
        "set INFISICAL_UNIVERSAL_AUTH_CLIENT_ID and INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET, or "
        'INFISICAL_TOKEN; in CI, "auth.oidc" needs no secret'
    )
    setting_names = (
        "hostAPI",
        *("secretsScope.projectSlug", "secretsScope.environmentSlug", "secretsScope.secretsPath"),
        *("secretsScope.recursive", "secretsScope.expandSecretReferences"),
    )

    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        self._environment = settings["secretsScope.environmentSlug"]
        self._scope = posixpath.join("/", settings.get("secretsScope.secretsPath", ""))
        address = settings.get("hostAPI", _CLOUD).rstrip("/").removesuffix("/api")
        if inside_a_cluster(address) or not is_secure_address(address):
            address = re.sub("^http:", "https:", address)
            self.advice.append('its "address" must be https and reachable: check it in tazuna.yaml')
        expands = boolean(settings.get("secretsScope.expandSecretReferences")) is not False
        return {
            "project": settings["secretsScope.projectSlug"],
            "address": "" if address == _CLOUD else address,
            "expandReferences": None if expands else False,
        }

    def _folder_uri(self, path: str) -> str:
        return f"infisical://{self._environment}{posixpath.normpath(path).rstrip('/')}"

    def _split(self, reference: RemoteRef) -> tuple[str, str]:
        """Return the uri of the folder, and the secret's name. The operator ignores a version."""
        path, name = posixpath.split(posixpath.join(self._scope, reference.key))
        if not name:
            raise error(reference.key.at, 'this "key" names no secret')
        return self._folder_uri(path), name

    def _uri(self, reference: RemoteRef) -> str:
        folder, name = self._split(reference)
        return f"{folder}?secret={escaped(name)}"

    def place_of_data(self, reference: RemoteRef) -> Place:
        if reference.property:
            return super().place_of_data(reference)
        return Place(*self._split(reference))

    def place_of_find(self, find: Find) -> Place:
        refuse_fields(find, tags=NO_COUNTERPART)
        # The operator lists the store's folder, and keeps the secrets whose folder starts so.
        is_recursive = boolean(self.settings.get("secretsScope.recursive")) is True
        is_below = is_recursive and find.path.startswith(self._scope.rstrip("/") + "/")
        if not (is_below or self._scope.startswith(find.path)):
            raise error(find.path.at, 'this "path" is not among the folders that the store reads')
        start = f"={escaped(find.path, keep='/')}" if find.path else ""
        recursive = "&recursive" if is_recursive else ""
        return Place(f"{self._folder_uri(self._scope)}?find{start}{recursive}")
