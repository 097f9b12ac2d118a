"""A 1Password vault, with one item called <namespace>.<name> for each Secret."""

from collections.abc import Callable, Sequence

from ..contract import Cause, Failure, Run, quote
from ..core.tree import EMPTY
from ..providers.onepassword import ItemName, parse_uri
from ..providers.onepassword.accounts import op_for
from ..providers.onepassword.batching import get_items
from ..providers.onepassword.client import Op, through_connect
from .destination import Destination, Item, Stored


class OnePasswordVault(Destination):
    type = "onepassword"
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

    def _name(self, item: Item) -> ItemName:
        # A namespace has no dot, so no two Secrets get one title.
        return ItemName(self._vault, f"{item.namespace}.{item.name}")

    def entry(self, item: Item) -> dict[str, object]:
        return {"uri": f"{self._uri}/{self._name(item).item}", "preferLabel": True}

    def describe(self, item: Item) -> str:
        return f"the 1Password item {quote(self._name(item).item)}"

    def examine(self, items: Sequence[Item]) -> dict[str, Stored]:
        if through_connect():
            hint = "unset OP_CONNECT_HOST, and use a service account or the desktop app"
            raise Failure(Cause.INVALID, 'through Connect, "op" cannot list the items', hint)
        # Titles may repeat, so creating an item would not tell that it is there.
        titles = {each.get("title", "").casefold() for each in self._op.overviews(self._vault)}
        taken = {self._name(item): item for item in items if self._name(item).item in titles}
        found: dict[str, Stored] = {}
        for name, got in get_items(self._op, list(taken)).items():
            if isinstance(got, Failure):
                raise got
            fields = (each for each in got.get("fields") or () if each.get("value"))
            found[taken[name].secret] = {each.get("label", ""): each["value"] for each in fields}
        return found

    def create(self, items: Sequence[Item], created: Callable[[], None]) -> None:
        # One after another: 1Password refuses writes to one vault that overlap.
        for item in items:
            # A key could be a built-in field's id, and a note has only one of those.
            fields = [
                {"id": f"key{number}", "label": key, "type": "CONCEALED", "value": text}
                for number, (key, text) in enumerate(item.texts.items(), 1)
            ]
            self._op.create(self._name(item), {"category": "SECURE_NOTE", "fields": fields})
            created()
