"""The plan: what a run is to do, whichever files or mappings it was read from."""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from .desired import Target
from .problems import NOWHERE, Location, Report, quote
from .tree import Text
from .versions import Lock, Locked

if TYPE_CHECKING:
    from ..files.tazuna.genesis_secret import AllFields, DockerRegistry, Tls
    from ..files.text.models import Model
    from ..files.text.variables import Variables

DOCKER_CONFIG_TYPE = "kubernetes.io/dockerconfigjson"
TLS_TYPE = "kubernetes.io/tls"


class Declaration(NamedTuple):
    """A provider as the user has set it up."""

    name: str
    type: str
    config: "Model"
    implementation: Any
    """The subclass of Provider for its type."""


class FieldMapping(NamedTuple):
    """How one field becomes a key.

    A plan holds one for each key, and the file's own model would take several times the memory.
    """

    map_to: Text
    decode: Text
    emit: bool
    verbatim: bool
    optional: bool = False


class Entry(NamedTuple):
    """The fields to take from one item of a source.

    Each of its parts has the `verbatim` of those around it.
    """

    provider: Declaration | None
    """None after a problem with the provider."""
    uri: Text
    items: Mapping[Text, FieldMapping]
    """What the file lists under `items`, by the field's name in the source."""
    prefer_label: bool
    all: "AllFields | None"
    whole: FieldMapping | None
    """Set when the whole item is taken as one value."""
    at: Location

    @property
    def uri_at(self) -> Location:
        """The place to report a problem with the item: its uri, if it has one."""
        return self.uri.at if self.uri else self.at

    @property
    def verbatim(self) -> bool:
        """Whether every value of the entry is taken as it is."""
        return all(part.verbatim for part in (*self.items.values(), self.all, self.whole) if part)


class Template(NamedTuple):
    text: Text
    file: str = ""
    """The name of its own file, if it has one."""

    def locate(self, offset: int) -> Location:
        return Location.of_offset(self.file, self.text, offset) if self.file else self.text.at


class Definition(NamedTuple):
    """One manifest: a set of keys, and the Secrets that hold them."""

    name: Text
    entries: tuple[Entry, ...]
    static: Mapping[Text, Text]
    templates: Mapping[Text, Template]
    docker_login: "DockerRegistry | None"
    tls: "Tls | None"
    variables: "Variables"
    """The variables for the templates. In the other fields they are filled in already."""
    targets: tuple[Target, ...]
    printed: bool
    """Whether it has the output `stdout`, which `build --format dotenv` prints."""
    after: tuple[str, ...]
    """The ids of the Secrets that must be written first."""
    complete: bool
    """False when invalid parts were left out, so that it may lack keys."""
    verbatim: bool
    """Whether all of its values are taken as they are, even those that no entry gives."""
    at: Location

    def __repr__(self) -> str:
        return f"Definition({self.name!r})"

    @property
    def has_selector(self) -> bool:
        return any(target.selector for target in self.targets)

    def field_mappings(self) -> list[FieldMapping]:
        """List the mappings of the fields that the entries name."""
        mappings = (each for entry in self.entries for each in (*entry.items.values(), entry.whole))
        return list(filter(None, mappings))


class ContextGuard(NamedTuple):
    """The kubeconfig contexts that the Secrets may go to."""

    patterns: tuple[Text, ...] = ()
    match_all: bool = False
    named: tuple[Text, ...] = ()
    """The contexts that single Secrets name. Each must be the one that they all go to."""


class Plan(NamedTuple):
    """Everything that a run can know before it reads a source."""

    definitions: tuple[Definition, ...]
    """Each definition comes after those that it depends on."""
    guard: ContextGuard
    complete: bool
    """False when definitions may be missing: a file was broken, or a source was not read."""
    providers: tuple[Declaration, ...] = ()
    """All valid providers, including those that no definition uses."""
    environment: str = ""
    locked: Mapping[str, Mapping[str, Locked]] = MappingProxyType({})
    """What the lock lists for the environment, by provider and item."""
    stray_lines: Lock = MappingProxyType({})
    """The lock's lines for an environment or a provider that is not declared."""

    @property
    def has_selector(self) -> bool:
        return any(each.has_selector for each in self.definitions)

    def locked_by(self, lock: Lock, environment: str) -> "Plan":
        """Return this plan with the lock's versions for the environment in the place of its own."""
        locked: dict[str, dict[str, Locked]] = {}
        for key, listed in lock.items():
            if key.environment == environment:
                locked.setdefault(key.provider, {})[key.item] = listed
        return self._replace(environment=environment, locked=locked)

    def named(self, names: Collection[str], by: str, report: Report) -> tuple[Definition, ...]:
        """Return the definitions with these names, which the argument `by` gives."""
        known = [each.name for each in self.definitions]
        for name in names:
            if self.complete and name not in known:
                message = f"{by} names {quote(name)}, which is not among the selected manifests"
                report.error(NOWHERE, message, report.choices(name, known, "manifests"))
        return tuple(each for each in self.definitions if each.name in names)
