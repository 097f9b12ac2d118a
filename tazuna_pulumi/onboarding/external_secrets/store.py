"""What each kind of store tells: the provider that reads it, and where a reference points."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar, NamedTuple

from ...core.problems import error
from ...core.tree import Node, Text
from ...providers.external_secrets import DIALECT
from ..drafts import YamlMapping, provider_entry
from .models import Find, RemoteRef
from .resources import PLACEHOLDER, text_at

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
    login_names: ClassVar[tuple[str, ...]] = ()
    """The settings that say who reads. The values do not depend on them."""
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
        return _texts_at(node, cls.setting_names)

    @classmethod
    def login_in(cls, nodes: Iterable[Node]) -> dict[str, Text]:
        """Read the login from a store's definitions. One that is in doubt is left to the user."""
        login: dict[str, Text] = {}
        for node in nodes:
            for name, text in _texts_at(node, cls.login_names).items():
                if PLACEHOLDER.search(text) or login.setdefault(name, text) != text:
                    return {}
        return login

    @abstractmethod
    def _configure(self, settings: Mapping[str, Text]) -> YamlMapping:
        """Return the block of the provider that reads the same source; add advice and cautions."""

    @abstractmethod
    def _uri(self, reference: RemoteRef) -> str: ...

    def place_of_data(self, reference: RemoteRef) -> Place:
        """Translate the `remoteRef` of an entry of `data`."""
        return Place(self._uri(reference), _path(reference.property))

    def place_of_extract(self, reference: RemoteRef) -> Place:
        """Translate the `extract` of an entry of `dataFrom`."""
        uri, path = self._uri(reference), _path(reference.property)
        return Place(f"{uri}#{escaped(path, keep='/')}" if path else uri)

    def place_of_find(self, find: Find) -> Place:
        """Translate the `find` of an entry of `dataFrom`."""
        hint = 'it converts for Vault and Infisical; for this store, name each key under "data"'
        raise error(find.at, '"find" takes whichever items the store has', hint)


def _path(written: Text) -> str:
    """Translate a `property`."""
    path: str = written if re.search(r"(?<!\\)\.", written) else written.replace("\\.", ".")
    if _QUERY.search(path):
        hint = 'only names and positions with dots between them work, as in "db.hosts.0"'
        raise error(written.at, 'this "property" has a wildcard, a query or an escape', hint)
    return path


def _texts_at(node: Node, names: Iterable[str]) -> dict[str, Text]:
    found = ((name, text_at(node, *name.lower().split("."))) for name in names)
    return {name: text for name, text in found if text}


def escaped(text: str, *, keep: str = "") -> str:
    """Escape a part of a uri. Spaces and letters of every script stay readable."""
    special = (set("/?#%&{*") | set(map(chr, range(0x20)))).difference(keep)
    return "".join(f"%{ord(each):02X}" if each in special else each for each in text)


def with_version(uri: str, version: str, *, newest: str = "") -> str:
    return uri if version in ("", newest) else f"{uri}?version={version}"


def host_of(address: str) -> str:
    return re.split("[:/]", address.rpartition("://")[2].rpartition("@")[2])[0]


def inside_a_cluster(address: str) -> bool:
    host = host_of(address)
    return host != "localhost" and bool(
        re.search(r"^[\w-]+$|\.svc$|\.svc\.|\.cluster\.local", host)
    )
