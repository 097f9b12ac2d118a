"""The arguments that decide which Secrets exist, and so cannot be Outputs."""

import os
from typing import Any

from ..core.problems import NOWHERE, Report, error, quote
from .stack_config import RETAIN, ignored_retention


def check_arguments(
    path: object,
    spec: object,
    environment: object,
    tags: object,
    only: object,
    allow_removal: object,
    retain_on_delete: object,
    **flags: object,
) -> None:
    """Raises all of their problems together."""
    report = Report()
    if not isinstance(path, str | os.PathLike | None) or not isinstance(environment, str | None):
        report.error(NOWHERE, '"path" and "environment" must be plain text')
    if path is not None and spec is not None:
        report.error(NOWHERE, '"path" and "spec" are both given', "keep one of them")
    with report.collecting():
        if tags is not None and not plain_names(tags, "tags"):
            message = '"tags" is empty, which would select no manifest and delete every Secret'
            report.error(NOWHERE, message, "leave it out to select all")
    with report.collecting():
        if only is not None and not plain_names(only, "only"):
            report.error(NOWHERE, '"only" is empty', "leave it out to fetch every manifest")
    with report.collecting():
        plain_names([] if allow_removal is None else allow_removal, "allow_removal")
    if retain_on_delete is None and (key := ignored_retention()):
        message = f"the stack config has {key}, which this program would ignore, deleting Secrets"
        hint = (
            "make the component with TazunaSecrets.from_config(<its name>), which reads "
            f"{quote(RETAIN)},\nor give it the resource option retain_on_delete, true or false"
        )
        report.error(NOWHERE, message, hint)
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            report.error(NOWHERE, f"{quote(name)} must be True or False")
    report.raise_errors()


def plain_names(names: Any, argument: str) -> list[str]:
    if not isinstance(names, list | tuple | set) or not all(isinstance(n, str) for n in names):
        raise error(NOWHERE, f"{quote(argument)} must be a list of names")
    return list(names)
