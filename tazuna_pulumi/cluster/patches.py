"""What to send so that a Secret is left as if the Kubernetes plugin had created it."""

from .annotations import LAST_APPLIED, OWNER_ANNOTATION
from .compare import Declared, Object

# The plugin creates objects under this name, and takes its fields over at the next update.
FIELD_MANAGER = "pulumi-kubernetes"


def new_secret(declared: Declared, owner: str) -> Object:
    target = declared.target
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": target.metadata({OWNER_ANNOTATION: owner}),
        "type": target.type,
        "data": dict(declared.data),
    }


def claim(declared: Declared, owner: str, live: Object) -> list[Object]:
    """A JSON patch that marks the Secret as ours and takes our fields from their old managers.

    A key that an old manager co-owned would survive its later removal.
    """
    secret = new_secret(declared, owner)
    metadata = {kind: secret["metadata"].get(kind, {}) for kind in ("labels", "annotations")}
    ours: Object = {
        "f:type": {},
        "f:data": {f"f:{key}": {} for key in declared.data},
        "f:metadata": {
            f"f:{kind}": {f"f:{key}": {} for key in keys} for kind, keys in metadata.items() if keys
        },
    }
    managers = [
        {**entry, "fieldsV1": kept}
        for entry in live["metadata"].get("managedFields", ())
        if entry.get("manager") != FIELD_MANAGER
        and (
            kept := _without(entry.get("fieldsV1", {}), {**ours, "f:data": {}, "f:stringData": {}})
        )
    ]
    own = {"manager": FIELD_MANAGER, "operation": "Update", "apiVersion": "v1"}
    managers.append({**own, "fieldsType": "FieldsV1", "fieldsV1": ours})
    merged = {kind: {**live["metadata"].get(kind, {}), **metadata[kind]} for kind in metadata}
    merged["annotations"].pop(LAST_APPLIED, None)
    changes: Object = {
        # Makes the server refuse the patch if the Secret has changed since it was examined.
        "/metadata/resourceVersion": live["metadata"]["resourceVersion"],
        "/metadata/managedFields": managers,
        "/metadata/labels": merged["labels"],
        "/metadata/annotations": merged["annotations"],
        "/data": secret["data"],
    }
    return [{"op": "add", "path": path, "value": value} for path, value in changes.items()]


def _without(fields: Object, taken: Object) -> Object:
    kept = {}
    for name, below in fields.items():
        if name not in taken:
            kept[name] = below
        elif taken[name] and (rest := _without(below, taken[name])):
            kept[name] = rest
    return kept
