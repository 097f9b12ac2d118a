"""A folder of a KV engine, with one secret at <namespace>/<name> for each Secret."""

from collections.abc import Callable, Sequence

from ..contract import Cause, Failure, Request, Run, quote
from ..net.threads import parallel_map
from ..providers.vault import parse_path
from ..providers.vault.client import Client
from ..providers.vault.transport import WORKERS
from .destination import Destination, Item, Stored

# Vault's default max_json_string_value_length.
_MAX_VALUE_BYTES = 1024 * 1024


class VaultFolder(Destination):
    type = "vault"

    def __init__(self, folder: str, run: Run) -> None:
        self._folder = folder.rstrip("/")
        try:
            parse_path(Request(f"vault://{self._folder}/namespace/name", ()))
        except Failure:
            hint = "write vault://<mount>/<folder>"
            raise Failure(Cause.INVALID, "--to is not a folder in Vault", hint) from None
        self._client = Client("", "", run.timeout)

    def _uri(self, item: Item) -> str:
        return f"vault://{self._folder}/{item.secret}"

    def _path(self, item: Item) -> str:
        return parse_path(Request(self._uri(item), ())).path

    def entry(self, item: Item) -> dict[str, object]:
        return {"uri": self._uri(item)}

    def describe(self, item: Item) -> str:
        return f"the Vault secret {quote(self._path(item))}"

    def examine(self, items: Sequence[Item]) -> dict[str, Stored]:
        def find(item: Item) -> Stored | None:
            if (stored := self._client.find(self._path(item))) is None:
                self._client.require_lasting(self._path(item))
            return stored

        for item in items:
            _require_storable(item)
        found = parallel_map(find, items, WORKERS)
        pairs = zip(items, found, strict=True)
        return {item.secret: data for item, data in pairs if data is not None}

    def create(self, items: Sequence[Item], created: Callable[[], None]) -> None:
        def create(item: Item) -> None:
            self._client.create(self._path(item), item.texts)
            created()

        # A token that may not read the mount's settings learns from the first whether it expires.
        create(items[0])
        parallel_map(create, items[1:], WORKERS)


def _require_storable(item: Item) -> None:
    for key, text in item.texts.items():
        if len(text.encode()) > _MAX_VALUE_BYTES:
            message = (
                f"{quote(key)} of {quote(item.secret)} is binary and larger than 768 KiB, so its "
                "base64 passes Vault's limit of 1 MiB for one value"
            )
            hint = "nothing was stored; leave that Secret out, or import it to a sops file"
            raise Failure(Cause.INVALID, message, hint)
