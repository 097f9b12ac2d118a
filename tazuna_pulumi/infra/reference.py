"""Reads the stack outputs of a TazunaSecrets component in another stack."""

import re
from typing import Any

import pulumi

from ..core.problems import NOWHERE, choices, error, quote
from .diagnostics import failing_the_update
from .mode import current_mode
from .outputs import SECRETS, VALUES
from .sdk import refusal_to_read, run_state

_DECRYPT = """\
  with passphrases, give both stacks the same: `pulumi stack change-secrets-provider passphrase`
  with a cloud key, let this stack's credentials decrypt with the other stack's key
  `name` and `revision` work without decrypting"""
# A backend in a folder or a bucket has only this organization.
_OF_FILE_BACKENDS = "organization"
# The engine tells these cases apart only in the text of its errors.
_WRONG_ORGANIZATION = f"organization name must be '{_OF_FILE_BACKENDS}'"
_UNKNOWN_STACK = "unknown stack"
_MALFORMED = "(stack|project) names? (may|must|cannot)|could not parse stack name"


class TazunaSecretsReference:
    """Fails the update, naming what exists, when something that is asked for is not there.

    :param stack: "<organization>/<project>/<stack>". On a file backend, "<project>/<stack>" is
        enough.
    :param prefix: The one that the other stack gave to `export`.
    """

    def __init__(self, stack: str, *, prefix: str = "") -> None:
        self._stack = stack
        self._prefix = prefix
        self._reference = _reference_to(stack)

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


def _reference_to(stack: str) -> pulumi.StackReference:
    """Return the one resource for that stack. A second would have the same URN."""
    references: dict[str, pulumi.StackReference] = run_state().setdefault("references", {})
    if stack not in references:
        mode = current_mode()
        mode.prepare_process()
        with failing_the_update(mode):
            name = stack if mode.mocked else _name_in_backend(stack)
        if name not in references:
            references[name] = pulumi.StackReference(f"tazuna/{name}", stack_name=name)
        references[stack] = references[name]
    return references[stack]


def _name_in_backend(stack: str) -> str:
    """Return a name by which the engine finds the stack, or raise a ProblemError.

    This asks before the resource is declared, as the engine ends the run when that fails. Any
    refusal that is not about the name is left for the engine to report then.
    """
    name, refusal = stack, refusal_to_read(stack)
    if _WRONG_ORGANIZATION in refusal and stack.count("/") == 1:
        name = f"{_OF_FILE_BACKENDS}/{stack}"
        refusal = refusal_to_read(name)
    hint = (
        f"write {quote(f'{pulumi.get_organization()}/<project>/<stack>')}; "
        "`pulumi stack ls --all` lists the stacks"
    )
    if _WRONG_ORGANIZATION in refusal:
        meant = f"{_OF_FILE_BACKENDS}/{stack.partition('/')[2]}"
        hint = f"a file backend has no other organization than this one: write {quote(meant)}"
    elif re.search(_MALFORMED, refusal):
        raise error(NOWHERE, f"{quote(stack)} is not the name of a stack", hint)
    elif _UNKNOWN_STACK not in refusal:
        return name
    raise error(NOWHERE, f"the stack {quote(stack)} is not found in this stack's backend", hint)
