"""The line of requirements.txt that installs this very copy, which PyPI does not have."""

import json
import os
from collections.abc import Collection
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .. import __version__
from ..core.problems import NOWHERE, Report, quote

_NAME = "tazuna-pulumi"
_MEND = "in requirements.txt, name a wheel, a folder or a git URL that every machine can reach"


def requirement(extras: Collection[str], report: Report) -> str:
    """From the record that installers keep of where a package came from (PEP 610)."""
    name = f"{_NAME}[{','.join(sorted(extras))}]" if extras else _NAME
    try:
        origin = json.loads(distribution(_NAME).read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {"url": Path(__file__).resolve().parents[2].as_uri()}
    if not (url := origin.get("url")):
        message = f"this copy came from a package index, and {_NAME} on PyPI is not this project"
        report.warning(NOWHERE, message, f"have pip use that index alone, or {_MEND}")
        return f"{name}=={__version__}"
    if url.startswith("file:") and not os.path.exists(path := url2pathname(urlsplit(url).path)):
        report.warning(NOWHERE, f"this copy was installed from {quote(path)}, which is gone", _MEND)
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    below = origin.get("subdirectory")
    return f"{name} @ {url}" + (f"#subdirectory={below}" if below else "")
