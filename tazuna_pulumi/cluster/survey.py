"""Reads the live Secrets, and carries out what the rules decide about them."""

from collections.abc import Mapping, Sequence

from ..contract.threads import parallel_map
from ..problems import ProblemError
from .client import SecretsApi
from .compare import Declared, Object, compare
from .kubeconfig import Connection
from .patches import claim, new_secret
from .rules import Live, Obstacle, Patch

_WORKERS = 4


class Survey:
    """Reads when it is constructed."""

    def __init__(self, connection: Connection, secrets: Sequence[Declared]) -> None:
        self._found: dict[str, tuple[Declared, Object | None]] = {}
        try:
            self._api = SecretsApi(connection)
            found = parallel_map(
                lambda each: (each, self._api.read(each.target)), secrets, _WORKERS
            )
        except ProblemError as raised:
            at, message, hint, _ = raised.problems[0]
            self.live = Live(obstacle=Obstacle(at=str(at), message=message, hint=hint))
        else:
            self._found = {declared.target.id: (declared, live) for declared, live in found}
            self.live = Live(secrets=[compare(*pair) for pair in found])

    def apply(self, patches: Mapping[str, Patch], owner: str) -> None:
        """Raises ProblemError."""
        # One after another, because they are in dependsOn order.
        for secret, patch in patches.items():
            declared, live = self._found[secret]
            if patch == "create":
                self._api.create(declared.target, new_secret(declared, owner))
            elif live:
                self._api.patch(declared.target, claim(declared, owner, live))
