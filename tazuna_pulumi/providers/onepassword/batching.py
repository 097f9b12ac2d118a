"""Gets many items with few requests, and with the results that single gets would give."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from ...contract import Failure
from ...contract.tools import parallel_map, read_each
from . import ItemName, OpObject
from .client import MAX_CALLS, Op, through_connect
from .errors import ID


class _Batch(NamedTuple):
    vault_id: str
    item_ids: list[str]


def get_items(op: Op, names: Sequence[ItemName]) -> dict[ItemName, OpObject | Failure]:
    """Get the items, by id where listing their vault saves requests.

    A get by name costs 3 requests. A list costs 3, and makes each get by id cost 1.
    """
    ids = {} if through_connect() or len(names) < 2 else _find_ids(op, names)
    batched = _get_by_id(op, list(dict.fromkeys(ids.values())))
    items: dict[ItemName, OpObject | Failure] = {
        name: batched[found] for name, found in ids.items() if found in batched
    }
    rest = [name for name in names if name not in items]
    return items | read_each(op.get, rest, workers=MAX_CALLS)


def _find_ids(op: Op, names: Sequence[ItemName]) -> dict[ItemName, ItemName]:
    ids = {name: name for name in names if all(map(ID.fullmatch, name))}
    by_vault = defaultdict(list)
    for name in names:
        if name not in ids:
            by_vault[name.vault].append(name)

    def look_up(wanted: list[ItemName]) -> dict[ItemName, ItemName]:
        try:
            overviews = op.overviews(wanted[0].vault)
        except Failure:
            return {}
        # op matches titles in any letter case, and takes ids as well.
        matches = defaultdict(list)
        for overview in overviews:
            for key in {overview["id"], overview.get("title", "").casefold()}:
                matches[key].append(overview)
        found = {}
        for name in wanted:
            candidates = matches[name.item.casefold()]
            label = "id" if ID.fullmatch(name.item) else "title"
            if len(candidates) == 1 and candidates[0].get(label) == name.item:
                found[name] = ItemName(candidates[0]["vault"]["id"], candidates[0]["id"])
        return found

    worth_listing = [wanted for wanted in by_vault.values() if len(wanted) > 1]
    for found in parallel_map(look_up, worth_listing, MAX_CALLS):
        ids |= found
    return ids


def _get_by_id(op: Op, ids: Sequence[ItemName]) -> dict[ItemName, OpObject]:
    by_vault = defaultdict(list)
    for vault, item in ids:
        by_vault[vault].append(item)
    size = ceil(len(ids) / MAX_CALLS)
    batches = [
        _Batch(vault, items[start : start + size])
        for vault, items in by_vault.items()
        for start in range(0, len(items), size)
    ]
    batches.sort(key=lambda batch: len(batch.item_ids), reverse=True)

    def get(batch: _Batch) -> dict[ItemName, OpObject]:
        try:
            return {ItemName(batch.vault_id, item["id"]): item for item in op.get_many(*batch)}
        except Failure:
            return {}

    found: dict[ItemName, OpObject] = {}
    for got in parallel_map(get, batches, MAX_CALLS):
        found |= got
    return found
