"""One new sops file, with a mapping under <namespace>/<name> for each Secret."""

import json
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...contract import Cause, Failure, Run, quote
from ...contract.config import EMPTY
from ...contract.problems import listing
from ...contract.storing import Destination, ImportedSecret, write_new
from ...contract.tools import File, run_tool
from . import INSTALL, decrypt
from .documents import from_json, from_yaml

# By default, sops leaves the value of such a name in clear.
_CLEAR_ENDING = "_unencrypted"


class Storage(Destination):
    def __init__(self, path: str, run: Run) -> None:
        if not path.endswith((".yaml", ".yml", ".json")):
            hint = "write sops://secrets.enc.yaml, or sops:///absolute/path.yaml"
            raise Failure(Cause.INVALID, "--to must name a .yaml or .json file for sops", hint)
        self._path = Path(path).expanduser()
        self._run = run
        self._encrypted = ""

    def files(self) -> list[Path]:
        return [self._path]

    def block(self, folder: Path) -> dict[str, str]:
        return {"path": Path(os.path.relpath(self._path, folder)).as_posix()}

    def entry(self, secret: ImportedSecret) -> dict[str, object]:
        return {}

    def field_name(self, secret: ImportedSecret, key: str) -> str:
        return f"{_group(secret)}.{_member(key)}"

    def describe(self, secret: ImportedSecret) -> str:
        return f"{quote(_group(secret))} in {quote(str(self._path))}"

    def examine(self, secrets: Sequence[ImportedSecret]) -> dict[str, Mapping[str, object]]:
        if not os.path.lexists(self._path):
            self._encrypted = self._encrypt(secrets)
            return {}
        file = File.root(self._path)
        try:
            document = from_json(decrypt(file, EMPTY, "json", self._run.timeout))
        except Failure as failure:
            message = f"{quote(file.name)} is in the way: {failure.message}"
            raise Failure(failure.cause, message, failure.hint) from None
        groups = {secret.id: document.get(_group(secret)) for secret in secrets}
        if lacking := [name for name, group in groups.items() if not isinstance(group, dict)]:
            message = f"{quote(file.name)} is in the way: it lacks {listing(lacking)}"
            raise Failure(Cause.INVALID, message, "no file is changed, so name a new one")
        self._require_encrypted(secrets, self._run.read_bytes(file))
        keys = {_member(key): key for secret in secrets for key in secret.texts}
        return {
            name: {keys.get(member, member): text for member, text in group.items()}
            for name, group in groups.items()
        }

    def create(self, secrets: Sequence[ImportedSecret], created: Callable[[], None]) -> None:
        write_new({self._path: self._encrypted})
        for _ in secrets:
            created()

    def _encrypt(self, secrets: Sequence[ImportedSecret]) -> str:
        document = {
            _group(secret): {_member(key): text for key, text in secret.texts.items()}
            for secret in secrets
        }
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
        self._require_encrypted(secrets, done.stdout)
        return done.stdout.decode()

    def _require_encrypted(self, secrets: Sequence[ImportedSecret], content: bytes) -> None:
        """Refuse values in clear: sops silently skips what encrypted_regex does not match."""
        is_json = self._path.suffix == ".json"
        document: Any = from_json(content) if is_json else from_yaml(content)[0]
        in_clear = [
            self.field_name(secret, key)
            for secret in secrets
            for key, text in secret.texts.items()
            if (stored := document[_group(secret)].get(_member(key)))
            and (stored == text or not str(stored).startswith("ENC["))
        ]
        if in_clear:
            hint = "give this file a rule in .sops.yaml that has no encrypted_regex or the like"
            raise Failure(Cause.INVALID, f"sops leaves in clear: {listing(in_clear)}", hint)


def _group(secret: ImportedSecret) -> str:
    """Name the Secret's mapping. Dots would make the paths of two Secrets' keys ambiguous."""
    return secret.id.replace(".", "/")


def _member(key: str) -> str:
    return f"{key}+" if key.endswith(_CLEAR_ENDING) else key
