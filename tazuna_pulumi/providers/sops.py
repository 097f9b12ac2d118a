"""The `sops` provider: one encrypted file, decrypted by the `sops` command."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field as ModelField

from ..contract.answers import Answer, Cause, Failure, Field, Fields, Request
from ..contract.json_values import json_value, parse_json
from ..contract.process import run_tool
from ..contract.provider import Provider
from ..text.files import MAX_BYTES, File, read_bytes
from ..text.models import Filled, Model
from ..values import Value

_STRUCTURED = (".yaml", ".yml", ".json", ".env", ".ini")
_NO_KEY, _TAMPERED = 128, 51


class SopsConfig(Model):
    path: Filled = ModelField(description="Relative to the folder of the root tazuna.yaml.")


class Sops(Provider[SopsConfig]):
    Config = SopsConfig

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        file = self.run.root.beside(self.config.path)
        read_bytes(file, MAX_BYTES, self.run.timeout)  # A missing file gets the usual message.
        if not file.path.endswith(_STRUCTURED):
            whole = Value(self._decrypt(file, "binary"))
            return dict.fromkeys(requests, Fields(file.name, {"data": whole}))

        output = self._decrypt(file, "json")
        wanted = {key for request in requests for key in request.keys}
        values: dict[str, Field] = {}
        leaves, warnings = [], {}
        for key, node in _walk(parse_json(output), ""):
            is_leaf = not isinstance(node, dict | list)
            if not is_leaf and key not in wanted:
                continue
            if key in values:
                message = "is ambiguous: it is both a key with a dot and a nested key"
                values[key] = Failure(Cause.AMBIGUOUS, message, "rename one of them")
            elif isinstance(node, str) and "\ufffd" in node and rb"\ufffd" in output:
                hint = 'store its base64 as text, and use "decode: base64"'
                values[key] = Failure(Cause.UNREADABLE, "is binary, which sops cannot print", hint)
            else:
                values[key] = json_value(node)
            if is_leaf:
                leaves.append(key)
            if file.path.endswith(".env") and node[:1] in tuple("'\"") and node[-1] == node[0]:
                warnings[key] = f"keeps its quotes: sops does not remove them in {file.name}"

        def answer(request: Request) -> Fields:
            rest = {key: values[key] for key in leaves if request.all and key not in request.keys}
            return Fields(file.name, values, rest, warnings=warnings)

        return {request: answer(request) for request in requests}

    def _decrypt(self, file: File, output_type: str) -> bytes:
        command = ["sops", "--decrypt", f"--output-type={output_type}", file.path]
        install = "install sops: https://getsops.io"
        done = run_tool(command, timeout=self.run.timeout, install_hint=install)
        if done.returncode == 0:
            return done.stdout
        if done.returncode == _NO_KEY:
            hint = "set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY, or sign in to the file's key service"
            raise Failure(Cause.NOT_SIGNED_IN, f"sops has no key that decrypts {file.name}", hint)
        if done.returncode == _TAMPERED:
            message = f"{file.name} was changed outside sops: its MAC does not match"
            raise Failure(Cause.UNREADABLE, message, "restore the file, and edit it with sops")
        raise Failure(
            Cause.UNREADABLE,
            f"sops cannot decrypt {file.name} (exit code {done.returncode})",
            "its errors can quote the file, so they are not shown; "
            f"run: sops --decrypt {shlex.quote(file.name)} >/dev/null",
        )


def _walk(node: object, prefix: str) -> Iterator[tuple[str, Any]]:
    """Every node below `node`, under its dotted path."""
    if isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield f"{prefix}{name}", child
            yield from _walk(child, f"{prefix}{name}.")
