"""The `file` provider: the files below one folder, such as a mounted Secret."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePath

from pydantic import Field as ModelField

from ..contract import (
    Answer,
    Cause,
    Caution,
    Failure,
    Field,
    Fields,
    Model,
    Provider,
    Request,
    Starter,
    Value,
    quote,
)
from ..contract.config import Filled
from ..contract.json_values import json_object
from ..contract.problems import ProblemError, listing
from ..contract.tools import File

# The kubelet keeps a volume's files in a folder "..<time>", and swaps this link to update them.
_CURRENT = "..data"
_TRIES = 3
_LITTER = re.compile(
    r"(.*/)?(\.DS_Store|Thumbs\.db|\.gitignore|\..*\.sw[a-p]|.*(~|\.bak|\.orig)|#.*#|\.#.*)"
)
_STRAY = Caution("looks like a file that another tool left", 'remove it, or narrow "all.match"')
_UNREAD = Failure(Cause.UNAVAILABLE, "was not read")


class FileConfig(Model):
    path: Filled = ModelField(description="A folder, relative to that of the root tazuna.yaml.")


class Folder(Provider[FileConfig]):
    Config = FileConfig
    local = True
    starter = Starter(block="{path: secrets}", files={"secrets/password": "change-me"})

    def check(self, request: Request) -> None:
        if request.uri:
            hint = "remove it, and name the files under items"
            raise Failure(Cause.INVALID, 'a folder takes no "uri"', hint)

    def check_key(self, request: Request, key: str) -> None:
        steps = set(re.split(r"[/\\]", key))
        if steps & {"", ".", ".."} or PurePath(key).anchor or not key.isprintable():
            message = f"{quote(key)} is not the name of a file below the provider's folder"
            hint = 'write it as in tls/ca.pem: without ".", ".." or a leading "/"'
            raise Failure(Cause.INVALID, message, hint)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        folder = self.run.file(self.config.path)
        if not os.path.isdir(folder.path):
            state = "is not a folder" if os.path.exists(folder.path) else "does not exist"
            hint = '"file.path" names a folder, relative to that of the root tazuna.yaml'
            raise Failure(Cause.NOT_FOUND, f"{folder.name} {state}", hint)
        # A key from before an update must not meet a certificate from after it.
        for _ in range(_TRIES):
            version = os.path.realpath(os.path.join(folder.path, _CURRENT))
            answers = self._answers(folder, requests)
            if version == os.path.realpath(os.path.join(folder.path, _CURRENT)):
                return answers
        raise Failure(Cause.UNAVAILABLE, f"{folder.name} keeps changing", "run again")

    def _answers(self, folder: File, requests: Sequence[Request]) -> dict[Request, Answer]:
        root, origin = Path(folder.path), f"the folder {folder.name}"
        all_names = cache(lambda: list(_files_below(root, "", ())))
        beside = cache(lambda parent: [(parent / n).as_posix() for n in os.listdir(root / parent)])

        @cache
        def read(name: str) -> Field | ProblemError:
            try:
                file = File(str(root / name), os.path.join(folder.name, name))
                return Value(self.run.read_bytes(file))
            except ProblemError as problem:
                return problem

        def answer(request: Request) -> Answer:
            names = all_names() if request.all or request.whole else []
            present = [key for key in request.keys if _exists(root / key)]
            values: dict[str, Field] = {}
            for name in (*filter(request.wants, names), *present):
                if isinstance(found := read(name), ProblemError):
                    return found
                values[name] = found
            rest = {name: values[name] for name in names if name in values}
            # The names beside a missing file feed the suggestions.
            for key in set(request.keys).difference(present):
                if (root / (parent := PurePath(key).parent)).is_dir():
                    values = dict.fromkeys(beside(parent), _UNREAD) | values
            stray = {n: [_STRAY] for n in rest if _LITTER.fullmatch(n) and n not in request.keys}
            whole = json_object(rest) if request.whole else None
            message = f"has {listing(stray)}, which another tool seems to have left"
            in_whole = [Caution(message, "remove it")] if stray and request.whole else []
            return Fields(origin, values, rest, warnings=stray, item_warnings=in_whole, whole=whole)

        try:
            return {request: answer(request) for request in requests}
        except OSError as failure:
            message = f"cannot look into {origin}, or one below it: {failure.strerror}"
            raise Failure(Cause.DENIED, message, "let this user read and enter them") from None


def _exists(path: Path) -> bool:
    """Count a broken link as present too, so that it cannot pass for an absent optional file."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return any(above.is_symlink() and not above.exists() for above in path.parents)
    return True


def _files_below(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    """Yield the names of the files, through links, but without the kubelet's own folders."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".."):
            continue
        if path.is_dir():
            yield from _files_below(path, f"{prefix}{path.name}/", (*above, real))
        elif path.is_file() or not path.exists():
            yield prefix + path.name
