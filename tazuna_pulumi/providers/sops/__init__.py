"""The `sops` provider: one encrypted file, decrypted by the `sops` command."""

import shlex
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Annotated

from pydantic import Field

from ...contract import (
    Answer,
    Cause,
    Caution,
    Failure,
    Fields,
    Model,
    Provider,
    Request,
    Starter,
    Text,
    Value,
)
from ...contract import Run as Run
from ...contract.config import EMPTY, Filled, OneOf
from ...contract.json_values import parse_json
from ...contract.storing import Destination as Destination
from ...contract.tools import File, run_tool
from .documents import dotted_fields, from_json, from_yaml, has_several_documents

INSTALL = "install sops: https://getsops.io"
_BY_SUFFIX = {".yaml": "yaml", ".yml": "yaml", ".json": "json", ".env": "dotenv", ".ini": "ini"}
_NO_KEY, _TAMPERED = 128, 51
_SET_FORMAT = 'set "sops.format" on the provider to yaml, json, dotenv, ini or binary'


class SopsConfig(Model):
    path: Filled = Field(description="Relative to the folder of the root tazuna.yaml.")
    format: Annotated[Text, OneOf("yaml", "json", "dotenv", "ini", "binary")] = Field(
        EMPTY, description="What the file was encrypted as. By default, its name's ending says."
    )


class Sops(Provider[SopsConfig]):
    Config = SopsConfig
    starter = Starter(
        block="{path: secrets.enc.yaml}",
        first_step=(
            'The encrypted file is to have the key "password". sops needs a .sops.yaml for that.'
        ),
        commands=("sops edit secrets.enc.yaml",),
    )

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        file = self.run.file(self.config.path)
        encrypted = self.run.read_bytes(file)
        by_name = (kind for suffix, kind in _BY_SUFFIX.items() if file.path.endswith(suffix))
        kind = self.config.format.reveal() or next(by_name, "binary")
        decrypted = cache(partial(decrypt, file, self.config.format, timeout=self.run.timeout))
        wanted = {key for request in requests for key in request.keys}
        if kind == "binary":
            data = Value(decrypted(kind))
            return dict.fromkeys(requests, _binary_fields(file.name, encrypted, data, wanted))
        whole = Value(decrypted(kind)) if any(r.whole for r in requests) else None
        # As JSON, sops prints only the first document. YAML that is there anyway spares a call.
        if kind == "yaml" and (whole is not None or has_several_documents(encrypted)):
            documents = from_yaml(decrypted("yaml"))
        else:
            documents = [from_json(decrypted("json"))]
        fields = dotted_fields(documents, kind, file.name, wanted)._replace(whole=whole)
        named_only = fields._replace(rest={})
        return {each: fields if each.all or each.whole else named_only for each in requests}


def _binary_fields(name: str, encrypted: bytes, data: Value, wanted: set[str]) -> Fields:
    hint = 'sops encrypted this file as a whole, so it has the one key "data"'
    warnings = []
    if set(parse_json(encrypted) or ()) - {"data", "sops"}:
        hint = _SET_FORMAT
        warnings.append(Caution('is read as binary, but has more keys than "data"', hint))
    hints = dict.fromkeys(wanted, hint)
    return Fields(name, {"data": data}, hints=hints, item_warnings=warnings, whole=data)


def decrypt(file: File, input_type: Text, output_type: str, timeout: float) -> bytes:
    """Decrypt the file. `input_type` is its format, and is empty where its name tells that."""
    flags = ["--input-type", input_type] if input_type else []
    done = run_tool(
        ["sops", "--decrypt", *flags, f"--output-type={output_type}", file.path],
        timeout=timeout,
        install_hint=INSTALL,
    )
    if done.returncode == 0:
        return done.stdout
    if done.returncode == _NO_KEY and b"/dev/tty" in done.stderr:
        message = f"the key for {file.name} is locked, and sops has no terminal to prompt on"
        hint = "unlock it beforehand, or give sops a key without a passphrase in SOPS_AGE_KEY"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint)
    if done.returncode == _NO_KEY:
        hint = "set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY, or sign in to the file's key service"
        raise Failure(Cause.NOT_SIGNED_IN, f"sops has no key that decrypts {file.name}", hint)
    if done.returncode == _TAMPERED:
        message = f"{file.name} was changed outside sops: its MAC does not match"
        raise Failure(Cause.UNREADABLE, message, "restore the file, and edit it with sops")
    advice = f"if its name does not end as its format does, {_SET_FORMAT}"
    shown = shlex.join(["sops", "--decrypt", *map(str, flags), file.name])
    raise Failure(
        Cause.UNREADABLE,
        f"sops cannot decrypt {file.name} (exit code {done.returncode})",
        ('check that it is encrypted, and in that "format"' if input_type else advice)
        + f"\nits errors can quote the file, so they are not shown; run: {shown} >/dev/null",
    )
