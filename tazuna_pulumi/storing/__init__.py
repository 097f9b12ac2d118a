"""Creating items in a source, for `import secrets`. Nothing here changes one that exists."""

from pathlib import Path

from ..contract import Cause, Failure, Run
from .destination import Destination


def destination_for(uri: str, run: Run, folder: Path) -> Destination:
    """`folder` is where tazuna.yaml will be. Reads nothing. Raises Failure."""
    scheme, _, rest = uri.partition("://")
    if scheme == "vault":
        from .vault import VaultFolder

        return VaultFolder(rest, run)
    if scheme == "op":
        from .onepassword import OnePasswordVault

        return OnePasswordVault(rest, run)
    if scheme == "sops":
        from .sops import SopsFile

        return SopsFile(rest, run, folder)
    hint = "write op://<host>/<vault>, vault://<mount>/<folder> or sops://<file>"
    raise Failure(Cause.INVALID, "--to names no source that can be written", hint)
