"""A 1Password vault, with one item called <namespace>.<name> for each Secret."""

from collections.abc import Callable, Mapping, Sequence

from ...contract import Cause, Failure, Run, quote
from ...contract.config import EMPTY
from ...contract.storing import Destination, ImportedSecret
from . import ItemName, parse_uri
from .client import Op, op_for, through_connect


class Storage(Destination):
    # To 1Password an empty field is one that is not filled in, which is a doubt to its reader.
    holds_empty_values = False

    def __init__(self, vault: str, run: Run) -> None:
        self._uri = f"op://{vault.rstrip('/')}"
        try:
            self._vault = parse_uri(f"{self._uri}/item").vault
        except ValueError:
            hint = 'write op://<host>/<vault>, with percent escapes for "/", "?", "#" and "%"'
            raise Failure(Cause.INVALID, "--to is not a 1Password vault", hint) from None
        self._run = run

    @property
    def _op(self) -> Op:
        return op_for(self._uri, EMPTY, self._run)

    def _name(self, secret: ImportedSecret) -> ItemName:
        # A namespace has no dot, so no two Secrets get one title.
        return ItemName(self._vault, f"{secret.namespace}.{secret.name}")

    def entry(self, secret: ImportedSecret) -> dict[str, object]:
        return {"uri": f"{self._uri}/{self._name(secret).item}", "preferLabel": True}

    def describe(self, secret: ImportedSecret) -> str:
        return f"the 1Password item {quote(self._name(secret).item)}"

    def examine(self, secrets: Sequence[ImportedSecret]) -> dict[str, Mapping[str, object]]:
        if through_connect():
            hint = "unset OP_CONNECT_HOST, and use a service account or the desktop app"
            raise Failure(Cause.INVALID, 'through Connect, "op" cannot list the items', hint)
        # Titles may repeat, so creating an item would not tell that it is there.
        titles = {each.get("title", "").casefold() for each in self._op.overviews(self._vault)}
        by_name = {self._name(secret): secret for secret in secrets}
        taken = [name for name in by_name if name.item in titles]
        found: dict[str, Mapping[str, object]] = {}
        for name, got in self._op.get_items(taken).items():
            if isinstance(got, Failure):
                raise got
            fields = (each for each in got.get("fields") or () if each.get("value"))
            found[by_name[name].id] = {each.get("label", ""): each["value"] for each in fields}
        return found

    def create(self, secrets: Sequence[ImportedSecret], created: Callable[[], None]) -> None:
        # One after another: 1Password refuses writes to one vault that overlap.
        for secret in secrets:
            # A key could be a built-in field's id, and a note has only one of those.
            fields = [
                {"id": f"key{number}", "label": key, "type": "CONCEALED", "value": text}
                for number, (key, text) in enumerate(secret.texts.items(), 1)
            ]
            self._op.create(self._name(secret), {"category": "SECURE_NOTE", "fields": fields})
            created()
