"""What every provider type implements."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel

from ..files.text.models import Model
from ._answers import Answer, Request
from ._run import Run

C = TypeVar("C", bound=Model)


class Provider(ABC, Generic[C]):
    """One declared source. Constructing and checking it read nothing."""

    Config: ClassVar[type[Model]] = Model
    """The model of the block that is named after the type. By default it has no fields."""
    local: ClassVar[bool] = False
    """Reading costs no quota and no prompt, so it is worth doing when files have errors."""

    def __init__(self, name: str, config: C, run: Run) -> None:
        self.name = name
        self.config = config
        self.run = run

    def identity(self) -> Hashable:
        """Equal for providers that read the same source."""
        return type(self), _frozen(self.config)

    def check(self, request: Request) -> None:
        """Raise a Failure for a request that can never work, such as one with a wrong `uri`."""

    def check_key(self, request: Request, key: str) -> None:
        """The same for each key of a request that passed. NOT_FOUND spares an optional key."""

    @abstractmethod
    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        """Answer all of a run's requests that passed the checks, reading each item once.

        Every call to the source has a timeout. A Failure or ProblemError that is raised
        answers every request.
        """


def _frozen(setting: object) -> Hashable:
    """Equal for equal settings, wherever they stand in a file."""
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
