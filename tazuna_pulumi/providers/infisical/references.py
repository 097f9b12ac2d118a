"""Gives a secret's text with its references to other secrets, such as ${prod.db.HOST}, filled in.

Infisical can do that itself, but it leaves a reference that leads nowhere in the value, and puts
quotes around some results. No message names a reference, because it may be a part of a password.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...contract import Cause, Failure, quote

_MAX_DEPTH = 10
# No Secret holds more.
_MAX_LENGTH = 1024 * 1024
_REFERENCE = re.compile(r"\$\{([a-zA-Z0-9_.@-]++(?: ++[a-zA-Z0-9_@-]++)*+)\}")
_IF_TEXT = 'if the braces are text, read it with a provider that has "expandReferences: false"'


class Search(NamedTuple):
    """The `find` of External Secrets."""

    start: str
    """What the path of a secret's folder must start with."""
    is_recursive: bool


class Folder(NamedTuple):
    environment: str
    path: str
    """The path starts with a slash."""
    search: Search | None = None

    @property
    def origin(self) -> str:
        return f"the Infisical folder {quote(self.environment + self.path.rstrip('/'))}"


@dataclass(frozen=True, repr=False)
class Stored:
    """A secret as Infisical lists it."""

    text: str | None
    """None if the value is hidden."""
    home: Folder
    """The folder that holds it. For an imported secret, that is not the one that lists it."""
    has_rival: bool = False
    """Whether a search has found another value of this name, in another folder."""


class FolderFailure(Failure):
    """Concerns one folder, and names it. Any other failure would be the same for every folder."""


class _Expanded(NamedTuple):
    text: str
    depth: int
    """The length of its longest chain of references."""


class _Unusable(Failure):
    """Continues a sentence about the secret that was asked for."""


class Secrets:
    """The project's secrets, for many threads. Each folder is read once, when it is needed."""

    def __init__(self, read: Callable[[Folder], Mapping[str, Stored]], expands: bool) -> None:
        """`read` raises Failure, and is expected to remember its results."""
        self._read = read
        self._expands = expands
        self._expanded: dict[tuple[Folder, str], _Expanded] = {}

    def names(self, folder: Folder) -> Collection[str]:
        return self._read(folder).keys()

    def has_rival(self, folder: Folder, name: str) -> bool:
        return self._read(folder)[name].has_rival

    def text(self, folder: Folder, name: str) -> str | Failure:
        """Return the value of one of `names`. Raises Failure if the source fails as a whole."""
        try:
            return self._expand(folder, name, 0).text
        except _Unusable as failure:
            return failure

    def _expand(self, folder: Folder, name: str, above: int) -> _Expanded:
        """Expand a secret that is `above` references away from the one that was asked for."""
        known = self._expanded.get((folder, name))
        if above + (known.depth if known else 0) > _MAX_DEPTH:
            message = f"has references that form a circle, or a chain of more than {_MAX_DEPTH}"
            raise _Unusable(Cause.UNREADABLE, message, _IF_TEXT)
        if known:
            return known
        stored = self._read(folder)[name]
        if stored.text is None:
            message = "refers to a secret whose value is hidden" if above else "is hidden"
            raise _Unusable(Cause.DENIED, message, 'give the identity\'s role "Read Value" on it')
        # Splitting leaves the text at even positions, and the references between.
        pieces = _REFERENCE.split(stored.text) if self._expands else [stored.text]
        depth, length = 0, len(stored.text)
        for position in range(1, len(pieces), 2):
            target = self._expand(*self._target(pieces[position], stored.home), above + 1)
            pieces[position], depth = target.text, max(depth, target.depth + 1)
            if (length := length + len(target.text)) > _MAX_LENGTH:
                raise _Unusable(Cause.UNREADABLE, "is larger than 1 MiB with its references")
        self._expanded[folder, name] = expanded = _Expanded("".join(pieces), depth)
        return expanded

    def _target(self, reference: str, home: Folder) -> tuple[Folder, str]:
        *place, name = reference.strip().split(".")
        if place and place[0].startswith("@"):
            hint = "read that project with a provider of its own, and join the values in a template"
            raise _Unusable(Cause.UNREADABLE, "refers to a secret of another project", hint)
        folder = Folder(place[0], "/" + "/".join(place[1:])) if place else home
        try:
            exists = name in self._read(folder)
        except FolderFailure as failure:
            if failure.cause is Cause.DENIED:
                hint = f"let the identity's role read the folder that it names;\n{_IF_TEXT}"
                raise _Unusable(
                    Cause.DENIED, "has a reference that may not be read", hint
                ) from None
            exists = False
        if not exists:
            hint = f"mend its ${{...}} in Infisical, or let the role see that secret;\n{_IF_TEXT}"
            raise _Unusable(Cause.UNREADABLE, "has a reference to a secret that is not there", hint)
        return folder, name
