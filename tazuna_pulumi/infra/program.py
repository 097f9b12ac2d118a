"""The ready-made program: stack config in, one component, stack outputs out."""

from typing import Any

import pulumi

from ..problems import NOWHERE, error, quote
from ..text.json_text import parse_json
from .component import TazunaSecrets
from .diagnostics import failing_the_update
from .mode import current_mode

# Part of every URN that this program creates.
COMPONENT_NAME = "tazuna"


def main() -> None:
    config = pulumi.Config()
    with failing_the_update(current_mode()):
        adopt = config.get_bool("adopt", False)
        fetch_in_preview = config.get_bool("fetchInPreview", True)
        guard_deletes = config.get_bool("guardDeletes", False)
        retain = config.get_bool("retainOnDelete")
        inputs = _object(config, "inputs", "--secret --path inputs.<provider>.<key>")
        variables = _object(config, "vars", "--path vars.<name>")
    component = TazunaSecrets(
        COMPONENT_NAME,
        path=config.get("path", "tazuna.yaml"),
        vars=variables,
        environment=config.get("environment"),
        tags=_names(config.get("tags")),
        only=_names(config.get("only")),
        inputs=inputs,
        adopt=adopt,
        cluster_id=config.get("clusterId"),
        move_to_cluster=config.get("moveToCluster"),
        fetch_in_preview=fetch_in_preview,
        guard_deletes=guard_deletes,
        opts=pulumi.ResourceOptions(retain_on_delete=retain),
    )
    values = config.get("exportValues", "true")
    flag = {"true": True, "false": False}.get(values.lower())
    component.export(values=_names(values) if flag is None else flag)


def _names(text: str | None) -> Any:
    """A list from `pulumi config set --path`, or names separated by commas."""
    if text is None:
        return None
    listed = parse_json(text)
    return listed if isinstance(listed, list | dict) else [n.strip() for n in text.split(",") if n]


def _object(config: pulumi.Config, key: str, usage: str) -> dict[str, Any]:
    # Parsed here: Pulumi's own error would quote the text, and its numbers lose digits.
    # Whatever comes of the inputs leaves the component only inside secrets.
    found = parse_json(config.get(key, "{}"))
    if not isinstance(found, dict):
        message = f"the stack config {quote(key)} must be an object"
        raise error(NOWHERE, message, f"pulumi config set {usage}")
    return found
