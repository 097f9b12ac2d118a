"""A folder of a KV engine, with one secret at <namespace>/<name> for each Secret."""

from collections.abc import Callable, Mapping, Sequence

from ...contract import Cause, Failure, Request, Run, quote
from ...contract.storing import Destination, ImportedSecret
from ...contract.tools import parallel_map
from . import VaultConfig, parse_path
from .client import Client

# Vault's default max_json_string_value_length.
_MAX_VALUE_BYTES = 1024 * 1024


class Storage(Destination):
    def __init__(self, folder: str, run: Run) -> None:
        self._folder = folder.rstrip("/")
        try:
            parse_path(Request(f"vault://{self._folder}/namespace/name", ()))
        except Failure:
            hint = "write vault://<mount>/<folder>"
            raise Failure(Cause.INVALID, "--to is not a folder in Vault", hint) from None
        self._client = Client(VaultConfig.model_construct(), run)

    def _uri(self, secret: ImportedSecret) -> str:
        return f"vault://{self._folder}/{secret.id}"

    def _path(self, secret: ImportedSecret) -> str:
        return parse_path(Request(self._uri(secret), ())).path

    def entry(self, secret: ImportedSecret) -> dict[str, object]:
        return {"uri": self._uri(secret)}

    def describe(self, secret: ImportedSecret) -> str:
        return f"the Vault secret {quote(self._path(secret))}"

    def examine(self, secrets: Sequence[ImportedSecret]) -> dict[str, Mapping[str, object]]:
        def find(secret: ImportedSecret) -> Mapping[str, object] | None:
            if (stored := self._client.find(self._path(secret))) is None:
                self._client.require_lasting(self._path(secret))
            return stored

        for secret in secrets:
            _require_storable(secret)
        found = parallel_map(find, secrets)
        pairs = zip(secrets, found, strict=True)
        return {secret.id: data for secret, data in pairs if data is not None}

    def create(self, secrets: Sequence[ImportedSecret], created: Callable[[], None]) -> None:
        def create(secret: ImportedSecret) -> None:
            self._client.create(self._path(secret), secret.texts)
            created()

        # A token that may not read the mount's settings learns from the first whether it expires.
        create(secrets[0])
        parallel_map(create, secrets[1:])


def _require_storable(secret: ImportedSecret) -> None:
    for key, text in secret.texts.items():
        if len(text.encode()) > _MAX_VALUE_BYTES:
            message = (
                f"{quote(key)} of {quote(secret.id)} is binary and larger than 768 KiB, so its "
                "base64 passes Vault's limit of 1 MiB for one value"
            )
            hint = "nothing was stored; leave that Secret out, or import it to a sops file"
            raise Failure(Cause.INVALID, message, hint)
