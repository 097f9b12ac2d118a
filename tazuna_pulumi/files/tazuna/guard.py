"""The context guard: which kubeconfig contexts a tazuna.yaml may be deployed to."""

from ...core.plan import ContextGuard
from ...core.problems import Report, not_checked
from ...gocompat.patterns import compile_pattern
from .tazuna_file import Environment


def read_guard(root: Environment, selected: Environment | None, report: Report) -> ContextGuard:
    settings = selected or root
    patterns = {}
    for text in settings.context_matches:
        if text.at.unread:
            report.add(not_checked(text.at))
            return ContextGuard()
        with report.collecting():
            patterns[text] = compile_pattern(text)
    match_all = (settings.context_match_mode or root.context_match_mode) == "and"
    return ContextGuard(tuple(patterns.items()), match_all)
