"""Reads the stack outputs of a TazunaSecrets component in another stack."""

from typing import Any

import pulumi

from ..core.problems import choices, quote
from .outputs import SECRETS, VALUES
from .sdk import run_state

_DECRYPT = """\
  with passphrases, give both stacks the same: `pulumi stack change-secrets-provider passphrase`
  with a cloud key, let this stack's credentials decrypt with the other stack's key
  `name` and `revision` work without decrypting"""


class TazunaSecretsReference:
    """Fails the update, naming what exists, when something that is asked for is not there.

    :param stack: "<organization>/<project>/<stack>".
    :param prefix: The one that the other stack gave to `export`.
    """

    def __init__(self, stack: str, *, prefix: str = "") -> None:
        self._stack = stack
        self._prefix = prefix
        # One resource for each stack, since a second would have the same URN.
        references = run_state().setdefault("references", {})
        if stack not in references:
            references[stack] = pulumi.StackReference(f"tazuna/{stack}", stack_name=stack)
        self._reference: pulumi.StackReference = references[stack]

    def value(self, manifest: str, key: str) -> pulumi.Output[str]:
        """Return a secret Output with one value of a manifest."""
        return pulumi.Output.secret(self._find(VALUES, ("manifest", manifest), ("key", key)))

    def name(self, secret: str) -> pulumi.Output[str]:
        """Return the plain name of the Secret "<namespace>/<name>"."""
        return pulumi.Output.unsecret(self._find(SECRETS, ("Secret", secret), ("field", "name")))

    def revision(self, secret: str) -> pulumi.Output[str]:
        """Return the plain revision of the Secret "<namespace>/<name>"."""
        return pulumi.Output.unsecret(
            self._find(SECRETS, ("Secret", secret), ("field", "revision"))
        )

    def _find(self, output: str, *steps: tuple[str, str]) -> pulumi.Output[str]:
        def descend(node: Any) -> str:
            place = f"the stack {quote(self._stack)}"
            for noun, name in (("output", self._prefix + output), *steps):
                # The engine puts an empty object in the place of a secret that it cannot decrypt.
                if noun == "manifest" and node == {}:
                    raise pulumi.RunError(f"cannot decrypt {place}, or it is empty\n{_DECRYPT}")
                if not isinstance(node, dict) or name not in node:
                    names = sorted(node) if isinstance(node, dict) else []
                    hint = choices(name, names, "it has").replace("\n", "\n  ")
                    raise pulumi.RunError(f"{place} has no {noun} {quote(name)}\n  {hint}")
                node, place = node[name], f"the {noun} {quote(name)} of {place}"
            return str(node)

        return self._reference.outputs.apply(descend)
