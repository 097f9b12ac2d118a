"""Reads items from a 1Password Connect server, over HTTP."""

import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote as escape

from ...contract import Cause, Failure, quote
from ...contract.http import Api, Reply
from ...contract.tools import read_each
from . import ItemName, OpObject, by_id_and_name
from .errors import ID, ambiguous, no_item, no_vault


class Connect:
    """Matches names itself: the API's paths take only ids, and its filter has no known escapes."""

    def __init__(self, address: str, timeout: float) -> None:
        if not (token := os.environ.get("OP_CONNECT_TOKEN", "").strip()):
            hint = "set it to an access token of the Connect server"
            raise Failure(Cause.NOT_SIGNED_IN, "OP_CONNECT_TOKEN is not set", hint)
        hint = 'check the network, and that "connect" is the address of a Connect server'
        address = address.rstrip("/").removesuffix("/v1")
        self._api = Api("1Password Connect", address, timeout=timeout, hint=hint)
        self._api.headers["Authorization"] = f"Bearer {token}"

    def get_items(self, names: Sequence[ItemName]) -> dict[ItemName, OpObject | Failure]:
        """Get the items: one request lists the vaults, one each vault, and one reads each item."""
        vaults = self._list("/v1/vaults", "name", "the list of vaults")

        def vault_id(name: str) -> str:
            if not (found := vaults.get(name.casefold())):
                raise no_vault(name, "the token must have been given access to the vault")
            if len(found) > 1:
                raise ambiguous(ItemName(name, ""), [each["id"] for each in found])
            return str(found[0]["id"])

        def titles(name: str) -> dict[str, list[OpObject]]:
            path = f"/v1/vaults/{escape(vault_id(name), safe='')}/items"
            return self._list(path, "title", f"the 1Password vault {quote(name)}")

        listed = read_each(titles, (name.vault for name in names))

        def ids(name: ItemName) -> ItemName:
            if isinstance(matches := listed[name.vault], Failure):
                raise matches
            # An archived item is not matched, but its id still reaches it.
            unlisted = [{"id": name.item}] if ID.fullmatch(name.item) else []
            if not (found := matches.get(name.item.casefold(), unlisted)):
                raise no_item(name)
            if len(found) > 1:
                raise ambiguous(name, [each["id"] for each in found])
            return ItemName(vault_id(name.vault), found[0]["id"])

        located = read_each(ids, names, workers=1)
        name_of = {at: name for name, at in located.items() if isinstance(at, ItemName)}
        items = read_each(lambda at: self._item(at, name_of[at]), name_of)
        return {name: at if isinstance(at, Failure) else items[at] for name, at in located.items()}

    def read_file(self, name: ItemName, item: OpObject, file: OpObject) -> bytes:
        where = _path(ItemName(item["vault"]["id"], item["id"]))
        reply = self._api.get(f"{where}/files/{escape(file['id'], safe='')}/content")
        if reply.status != 200:
            raise self._refusal(reply, f"a file of the 1Password item {quote(name.item)}")
        if len(reply.body) != file.get("size", len(reply.body)):
            message = "1Password Connect sent another number of bytes than the file has"
            raise Failure(Cause.UNREADABLE, message, "run again, and check any proxy on the way")
        return reply.body

    def _list(self, path: str, label: str, what: str) -> dict[str, list[OpObject]]:
        reply = self._api.get(path)
        listed: Any = reply.json()
        if reply.status != 200 or not isinstance(listed, list):
            raise self._refusal(reply, what)
        active = [each for each in listed if each.get("state") not in ("ARCHIVED", "DELETED")]
        return by_id_and_name(active, label)

    def _item(self, ids: ItemName, name: ItemName) -> OpObject:
        reply = self._api.get(_path(ids))
        item = reply.json()
        if isinstance(item, dict) and (reply.status == 404 or item.get("state") == "DELETED"):
            raise no_item(name)
        if not (reply.status == 200 and isinstance(item, dict) and item.get("id") == ids.item):
            what = f"the 1Password item {quote(name.item)} in the vault {quote(name.vault)}"
            raise self._refusal(reply, what)
        return item

    def _refusal(self, reply: Reply, what: str) -> Failure:
        if reply.status == 401:
            hint = "check that OP_CONNECT_TOKEN was made for this server, and has not expired"
            return Failure(Cause.NOT_SIGNED_IN, "1Password Connect refused the token", hint)
        if reply.status == 403:
            hint = "make a token that may read the vault, and set it in OP_CONNECT_TOKEN"
            return Failure(Cause.DENIED, f"access to {what} is denied", hint)
        return self._api.unusable(reply, what)


def _path(ids: ItemName) -> str:
    return f"/v1/vaults/{escape(ids.vault, safe='')}/items/{escape(ids.item, safe='')}"
