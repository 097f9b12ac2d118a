"""What every provider type implements."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence, Set
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from ..files.text.models import Model
from ._answers import Answer, Request
from ._run import Run

if TYPE_CHECKING:
    from .storing import Destination

C = TypeVar("C", bound=Model)


class Starter(NamedTuple):
    """The smallest use of a provider type, which `init --source` writes."""

    block: str = ""
    """The provider's block, as one line of YAML."""
    uri: str = ""
    field: str = "password"
    """The name of the value in the source."""
    spec: str = ""
    """Further fields of the `spec` of tazuna.yaml, as YAML."""
    inputs: str = ""
    """The program's argument `inputs`, as Python that may use the module `pulumi`."""
    files: Mapping[str, str] = MappingProxyType({})
    """The text of each file that is to hold values, and so stays out of Git."""
    first_step: str = ""
    """What the user has to do first, if anything."""
    commands: tuple[str, ...] = ()
    """The commands to run in the project before `pulumi up`."""


class Provider(ABC, Generic[C]):
    """One declared source. Constructing and checking it read nothing."""

    Config: ClassVar[type[Model]] = Model
    """The model of the block that is named after the type. By default it has no fields."""
    local: ClassVar[bool] = False
    """Reading costs no quota and no prompt, so it is worth doing when files have errors."""
    pip_extra: ClassVar[str] = ""
    """The extra of tazuna-pulumi that installs the SDK of a built-in type."""
    starter: ClassVar[Starter] = Starter()
    """What `init --source` writes for a built-in type."""

    def __init__(self, name: str, config: C, run: Run) -> None:
        self.name = name
        self.config = config
        self.run = run

    def identity(self) -> Hashable:
        """Return a key that is equal for providers that read the same source."""
        return type(self), _frozen(self.config)

    def check(self, request: Request) -> None:
        """Raise a Failure for a request that can never work, such as one with a wrong `uri`."""

    def check_key(self, request: Request, key: str) -> None:
        """Raise a Failure for a key that can never work. NOT_FOUND spares an optional key."""

    @abstractmethod
    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        """Answer all of a run's requests that passed the checks, reading each item once.

        Every call to the source has a timeout. A Failure or ProblemError that is raised
        answers every request.
        """

    @classmethod
    def open_destination(cls, place: str, run: Run) -> "Destination":
        """Return where `import secrets` stores items, for a built-in type that can store them.

        `place` is what follows "://" in `--to`. This reads nothing, and raises Failure.
        """
        raise NotImplementedError


def _frozen(setting: object) -> Hashable:
    """Return a key that is equal for equal settings, wherever they stand in a file."""
    if isinstance(setting, BaseModel):
        place = "at" if isinstance(setting, Model) else None
        return type(setting), _frozen({name: value for name, value in setting if name != place})
    if isinstance(setting, Mapping):
        return frozenset((key, _frozen(value)) for key, value in setting.items())
    if isinstance(setting, Set):
        return frozenset(setting)
    if isinstance(setting, list | tuple):
        return tuple(map(_frozen, setting))
    # What cannot be compared is taken to differ, which costs a read and never a wrong value.
    return setting if isinstance(setting, Hashable) else id(setting)
