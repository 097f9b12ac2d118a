"""The `vault` provider: the KV engines, version 1 and 2, of Vault and OpenBao."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple
from urllib.parse import unquote

from ...contract import (
    Answer,
    Cause,
    Failure,
    Fields,
    Model,
    Provider,
    Request,
    Starter,
    Text,
    Version,
    VersionGone,
)
from ...contract import Run as Run
from ...contract.config import EMPTY, HttpAddress
from ...contract.json_values import json_fields
from ...contract.storing import Destination as Destination
from ...contract.tools import WORKERS, read_each
from ..external_secrets import Dialect, item_uri, require_dialect, vault_fields
from . import folders
from .auth import VaultAuth
from .secret import Secret

if TYPE_CHECKING:
    from .client import Client

_SCHEME = "vault://"
_URI = re.compile(
    r"""vault://(?P<path>[^?#]+?/[^?#]+)
    (?: \?version=(?P<version>[1-9][0-9]{0,9}) (?P<and_raw>&raw)?
      | \?(?P<raw>raw)
      | (?<=/\*) \?(?P<find>find) (?:=(?P<below>[^?#&]+))?
    )?""",
    re.VERBOSE,
)


class VaultConfig(Model):
    instead_of: ClassVar[Mapping[str, str]] = {
        "token": 'a file never holds a credential: remove it, and set VAULT_TOKEN or "auth"'
    }
    address: HttpAddress = EMPTY
    namespace: Text = EMPTY
    auth: VaultAuth | None = None
    dialect: Dialect = EMPTY


class _Path(NamedTuple):
    path: str
    """The path starts with its mount. That of a folder ends with a slash."""
    version: str | None
    is_raw: bool = False
    """Whether the path is that of Vault's API, and the item all that it answers there."""
    name_prefix: str | None = None
    """Under `?find`, what stands before each secret's path in its name."""

    @property
    def is_folder(self) -> bool:
        return self.path.endswith("/")


def parse_path(request: Request) -> _Path:
    found = _URI.fullmatch(item_uri(request))
    path = found["path"] if found else ""
    below = f"{found['below']}/" if found and found["below"] else ""
    if not found or {"", ".", ".."} & set(unquote(below + path).split("/")):
        hint = (
            "write vault://<mount>/<path>, with ?version=N for an older version,\n"
            "or vault://<mount>/<folder>/* for all the secrets below a folder"
        )
        raise Failure(Cause.INVALID, "this is not a Vault uri", hint)
    is_raw = bool(found["raw"] or found["and_raw"])
    if not path.endswith("/*"):
        return _Path(unquote(path), found["version"], is_raw)
    if found["version"]:
        raise Failure(Cause.INVALID, "a Vault folder has no versions", "remove ?version")
    if is_raw or "#" in request.uri:
        raise Failure(Cause.INVALID, "a Vault folder takes neither ?raw nor a #property")
    name_prefix = unquote(below) if found["find"] else None
    return _Path(unquote(path.removesuffix("*") + below), None, name_prefix=name_prefix)


class Vault(Provider[VaultConfig]):
    Config = VaultConfig
    starter = Starter(
        uri="vault://secret/app",
        first_step=(
            "In tazuna.yaml, name a Vault secret of yours. Set VAULT_ADDR, and run `vault login`."
        ),
    )

    def __init__(self, name: str, config: VaultConfig, run: Run) -> None:
        super().__init__(name, config, run)
        if config.auth and config.auth.approle:
            config.auth.approle.claim(config.address.reveal(), run)

    def check(self, request: Request) -> None:
        place = parse_path(request)
        has_own_option = place.is_raw or place.name_prefix is not None
        require_dialect(request, self.config.dialect, has_own_option=has_own_option)

    def item_names(self, request: Request) -> Collection[str]:
        place = parse_path(request)
        if place.version or place.is_raw:
            return ()
        names_its_secrets = not (request.all or request.whole) and place.name_prefix is None
        if place.is_folder and names_its_secrets:
            return [_SCHEME + place.path + path for path in folders.keys_by_path(request)]
        return [_SCHEME + place.path]

    def history(self, item: str) -> Iterable[Version]:
        from .client import Client

        return Client(self.config, self.run).history(item.removeprefix(_SCHEME))

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from .client import Client

        client = Client(self.config, self.run)
        places = {request: parse_path(request) for request in requests}
        listed = read_each(
            partial(self._secrets_below, client),
            (place.path for place in places.values() if place.is_folder),
        )
        wanted = {
            request: _secrets_for(request, place, listed) for request, place in places.items()
        }
        read = read_each(
            partial(self._read, client),
            (secret for secrets in wanted.values() for secret in secrets),
        )
        to_fields = vault_fields if self.config.dialect else json_fields

        def fields(request: Request, place: _Path) -> Fields | Failure:
            if not place.is_folder:
                if isinstance(found := read[place], Failure):
                    return found
                return to_fields(found.origin, found.data, request)
            if isinstance(listing := listed[place.path], Failure):
                return listing
            secrets = {each.path.removeprefix(place.path): read[each] for each in wanted[request]}
            if place.name_prefix is not None:
                return folders.found_fields(place.path, secrets, place.name_prefix)
            return folders.folder_fields(place.path, secrets, request, to_fields)

        return {
            request: _with_metadata(fields(request, place), {p: read[p] for p in wanted[request]})
            for request, place in places.items()
        }

    def _secrets_below(self, client: "Client", folder: str) -> list[str]:
        """List a folder, with the locked secrets that have left it, so that they are missed."""
        start = _SCHEME + folder
        locked = (item.removeprefix(start) for item in self.locked if item.startswith(start))
        return sorted({*folders.secrets_below(folder, client.list_names, WORKERS), *locked})

    def _read(self, client: "Client", place: _Path) -> Secret:
        item = _SCHEME + place.path
        if place.version or place.is_raw or item not in self.locked:
            try:
                return client.read(place.path, place.version, is_raw=place.is_raw)
            except Failure as failure:
                if place.is_raw:
                    raise
                raise client.explain(failure, place.path, place.version) from None
        locked = self.locked[item]
        try:
            secret = client.read(place.path, locked.id)
        except Failure as failure:
            if failure.cause is not Cause.NOT_FOUND:
                raise
            raise VersionGone(item, locked) from None
        if not secret.version:
            raise VersionGone(item, locked)
        return secret


def _with_metadata(answer: Fields | Failure, read: Mapping[_Path, Secret | Failure]) -> Answer:
    if isinstance(answer, Failure):
        return answer
    secrets = {place: each for place, each in read.items() if isinstance(each, Secret)}
    return answer._replace(
        versions={
            _SCHEME + place.path: secret.version
            for place, secret in secrets.items()
            if secret.version and not place.version
        },
        expiries={secret.origin: secret.expiry for secret in secrets.values() if secret.expiry},
    )


def _secrets_for(
    request: Request, place: _Path, listed: Mapping[str, list[str] | Failure]
) -> list[_Path]:
    """Return the secrets that have to be read for the request."""
    if not place.is_folder:
        return [place]
    if isinstance(paths := listed[place.path], Failure):
        return []
    if (prefix := place.name_prefix) is None:
        paths = folders.needed(paths, request)
    else:
        paths = [path for path in paths if request.wants(prefix + path)]
    return [_Path(place.path + path, None) for path in paths]
