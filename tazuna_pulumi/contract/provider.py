"""What every provider type implements."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence, Set
from importlib import import_module
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel

from ..model import Entry
from ..problems import Report
from ..text.models import Model
from .answers import Answer, Cause, Failure, Request
from .run import Run

C = TypeVar("C", bound=Model)


class Provider(ABC, Generic[C]):
    """One declared source. Constructing and checking it read nothing."""

    Config: ClassVar[type[Model]]
    """The model of the block that is named after the type."""
    local: ClassVar[bool] = False
    """Reading costs no quota and no prompt, so it is worth doing when files have errors."""

    def __init__(self, name: str, config: C, run: Run) -> None:
        self.name = name
        self.config = config
        self.run = run

    def identity(self) -> Hashable:
        """Equal for providers that read the same source."""
        return type(self), _frozen(self.config)

    def check_entry(self, entry: Entry, report: Report) -> None:
        """Report a `uri` or key that can never work."""

    @abstractmethod
    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        """Answer all of a run's requests, reading each item once.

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


def import_sdk(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        message = f'the package {module} is not installed; it comes with the extra "{extra}"'
        hint = (
            f'install tazuna-pulumi[{extra}], for example: pip install ".[{extra}]" in its folder'
        )
        raise Failure(Cause.UNAVAILABLE, message, hint) from None
