"""A stand-in for a 1Password Connect server: the reading calls of its OpenAPI description."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from ..proxy import Proxy, Reply, Seen, json_reply, proxy_for
from .op import op_id

Object = dict[str, Any]


class Connect:
    api: Proxy
    settings: dict[str, str]
    """The provider's block."""

    def __init__(self) -> None:
        self.token = secrets.token_hex()
        self.variables = {"OP_CONNECT_TOKEN": self.token}
        self.denied: set[str] = set()
        """Titles of the items that are listed, but out of the token's scope."""
        self._vaults: dict[str, str] = {}
        self._items: dict[str, Object] = {}
        self._files: dict[tuple[str, str], bytes] = {}

    def add(
        self,
        title: str,
        values: Mapping[str, str],
        *,
        vault: str = "prod",
        fields: Sequence[Object] = (),
        files: Mapping[str, bytes] | None = None,
        **more: object,
    ) -> Object:
        """A new item, also under a title that is taken. A value's id and label are equal."""
        self._vaults[op_id(vault)], own = vault, op_id(str(len(self._items)))
        simple = [
            {"id": key, "label": key, **({"value": text} if text else {})}
            for key, text in values.items()
        ]
        item: Object = {"id": own, "title": title, "vault": {"id": op_id(vault)}}
        item |= {"version": 1, "updatedAt": datetime.now(UTC).isoformat()}
        item["fields"] = [{"type": "CONCEALED", **field} for field in (*simple, *fields)]
        for name, data in (files or {}).items():
            self._files[own, op_id(name)] = data
            path = f"v1/vaults/{op_id(vault)}/items/{own}/files/{op_id(name)}/content"
            file = {"id": op_id(name), "name": name, "size": len(data), "content_path": path}
            item.setdefault("files", []).append(file)
        self._items[own] = {**item, "category": "LOGIN", **more}
        return self._items[own]

    def answer(self, seen: Seen) -> Reply:
        if seen.headers.get("authorization") != f"Bearer {self.token}":
            return _error(401, "the token is not valid")
        match seen.path.split("/")[1:]:
            case ["v1", "vaults"]:
                return json_reply(200, [{"id": i, "name": n} for i, n in self._vaults.items()])
            case ["v1", "vaults", vault, "items", *rest] if vault in self._vaults:
                held = {i: each for i, each in self._items.items() if each["vault"]["id"] == vault}
                return self._of_vault(held, rest)
        return _error(404, "not found")

    def _of_vault(self, items: Mapping[str, Object], path: list[str]) -> Reply:
        match path:
            case []:
                return json_reply(200, list(map(_brief, items.values())))
            case [item, *_] if item in items and items[item]["title"] in self.denied:
                return _error(403, "not in scope")
            case [item] if item in items:
                return json_reply(200, items[item])
            case [item, "files", file, "content"] if (item, file) in self._files:
                return 200, self._files[item, file], {"Content-Type": "application/octet-stream"}
        return _error(404, "not found")


@contextmanager
def connect_server() -> Iterator[Connect]:
    stand_in = Connect()
    with proxy_for(stand_in.answer) as stand_in.api:
        stand_in.settings = {"connect": stand_in.api.address}
        yield stand_in


def _brief(item: Object) -> Object:
    return {key: part for key, part in item.items() if key not in ("fields", "files", "sections")}


def _error(status: int, message: str) -> Reply:
    return json_reply(status, {"status": status, "message": f"{message} (stand-in)"})
