"""The rule about which kubeconfig contexts a plan may be deployed to."""

from ..core.plan import ContextGuard
from ..core.problems import error, listing, quote
from ..gocompat.patterns import matches


def check_context(guard: ContextGuard, context: str | None) -> None:
    """Raise a ProblemError unless `context` is allowed.

    None stands for a connection without a name.
    """
    for named in guard.named:
        if named != context:
            actual = quote(context) if context else "a connection without a context"
            raise error(
                named.at,
                f"this Secret is for the context {quote(named)}, but would go to {actual}",
                "all Secrets of a component go to one context: deploy to this one, or remove "
                '"context"',
            )
    if not guard.patterns:
        return
    at = guard.patterns[0].at
    if context is None:
        raise error(
            at,
            "context_matches is set, but there is no kubeconfig context name to check",
            "use a kubeconfig with a named context, or select an environment without patterns",
        )
    missed = [each for each in guard.patterns if not matches(each, context, whole=True)]
    if missed and (guard.match_all or len(missed) == len(guard.patterns)):
        raise error(
            at,
            f"the context {quote(context)} does not match {listing(missed)} (context_matches)",
            "choose the right context (kubernetes:context, --context) or the right environment",
        )
