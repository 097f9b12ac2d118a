"""One new sops file, with a mapping under <namespace>/<name> for each Secret."""

import json
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..contract import Cause, Failure, Run, quote
from ..core.problems import listing
from ..core.tree import EMPTY
from ..files.text.new_files import write_new
from ..files.text.reading import File
from ..net.process import run_tool
from ..providers.sops import INSTALL, decrypt
from ..providers.sops.documents import from_json, from_yaml
from .destination import Destination, Item, Stored

# By default, sops leaves the value of such a name in clear.
_CLEAR_ENDING = "_unencrypted"


class SopsFile(Destination):
    type = "sops"

    def __init__(self, path: str, run: Run, folder: Path) -> None:
        if not path.endswith((".yaml", ".yml", ".json")):
            hint = "write sops://secrets.enc.yaml, or sops:///absolute/path.yaml"
            raise Failure(Cause.INVALID, "--to must name a .yaml or .json file for sops", hint)
        self._path = Path(path).expanduser()
        self._run = run
        self._folder = folder
        self._encrypted = ""

    def files(self) -> list[Path]:
        return [self._path]

    def block(self) -> dict[str, str]:
        return {"path": Path(os.path.relpath(self._path, self._folder)).as_posix()}

    def entry(self, item: Item) -> dict[str, object]:
        return {}

    def field(self, item: Item, key: str) -> str:
        return f"{_group(item)}.{_member(key)}"

    def describe(self, item: Item) -> str:
        return f"{quote(_group(item))} in {quote(str(self._path))}"

    def examine(self, items: Sequence[Item]) -> dict[str, Stored]:
        if not os.path.lexists(self._path):
            self._encrypted = self._encrypt(items)
            return {}
        file = File.root(self._path)
        try:
            document = from_json(decrypt(file, EMPTY, "json", self._run.timeout))
        except Failure as failure:
            message = f"{quote(file.name)} is in the way: {failure.message}"
            raise Failure(failure.cause, message, failure.hint) from None
        groups = {item.secret: document.get(_group(item)) for item in items}
        if lacking := [secret for secret, group in groups.items() if not isinstance(group, dict)]:
            message = f"{quote(file.name)} is in the way: it lacks {listing(lacking)}"
            raise Failure(Cause.INVALID, message, "no file is changed, so name a new one")
        self._require_encrypted(items, self._run.read_bytes(file))
        keys = {_member(key): key for item in items for key in item.texts}
        return {s: {keys.get(m, m): text for m, text in g.items()} for s, g in groups.items()}

    def create(self, items: Sequence[Item], created: Callable[[], None]) -> None:
        write_new({self._path: self._encrypted})
        for _ in items:
            created()

    def _encrypt(self, items: Sequence[Item]) -> str:
        document = {_group(i): {_member(key): text for key, text in i.texts.items()} for i in items}
        command = ["sops", "encrypt", "--input-type=json", f"--filename-override={self._path}"]
        done = run_tool(
            command,
            timeout=self._run.timeout,
            install_hint=INSTALL,
            stdin=json.dumps(document).encode(),
        )
        if done.returncode:
            hint = (
                "it needs sops 3.10, and a rule for that file in a .sops.yaml in or above the "
                "working directory, or SOPS_AGE_RECIPIENTS\nits errors can quote its input, so "
                f'they are not shown; run: echo \'{{"a":"b"}}\' | {shlex.join(command)}'
            )
            message = f"sops cannot encrypt {quote(str(self._path))} (exit code {done.returncode})"
            raise Failure(Cause.UNAVAILABLE, message, hint)
        self._require_encrypted(items, done.stdout)
        return done.stdout.decode()

    def _require_encrypted(self, items: Sequence[Item], content: bytes) -> None:
        """Without a word, sops passes over what a rule's encrypted_regex does not match."""
        is_json = self._path.suffix == ".json"
        document: Any = from_json(content) if is_json else from_yaml(content)[0]
        in_clear = [
            self.field(item, key)
            for item in items
            for key, text in item.texts.items()
            if (stored := document[_group(item)].get(_member(key)))
            and (stored == text or not str(stored).startswith("ENC["))
        ]
        if in_clear:
            hint = "give this file a rule in .sops.yaml that has no encrypted_regex or the like"
            raise Failure(Cause.INVALID, f"sops leaves in clear: {listing(in_clear)}", hint)


def _group(item: Item) -> str:
    """Without dots, which would make the paths of two Secrets' keys ambiguous."""
    return item.secret.replace(".", "/")


def _member(key: str) -> str:
    return f"{key}+" if key.endswith(_CLEAR_ENDING) else key
