"""What all steps of one component share."""

import os
from collections.abc import Collection
from typing import NamedTuple

import pulumi

from ...contract import Run
from ...core.arguments import Arguments
from ...core.plan import Plan
from ..diagnostics import ComponentReport
from ..gates import Gates
from ..manifest import LateValues
from ..mode import Mode
from ..names import Names
from ..stack_config import check_retention
from ..state import StackState


class SelectorSummary(NamedTuple):
    """What the rules have to know about the selectors, once those have become Secrets."""

    names: frozenset[str] = frozenset()
    """The names of the Secrets that have one."""
    listed: frozenset[str] = frozenset()
    """The ids of the Secrets whose namespace the files name."""
    existing: Collection[str] | None = None
    """All namespaces that are not being deleted, if the cluster was asked."""

    @classmethod
    def of(cls, plan: Plan, existing: Collection[str] | None) -> "SelectorSummary":
        targets = [target for each in plan.definitions for target in each.targets]
        names = frozenset(target.name.reveal() for target in targets if target.selector)
        return cls(names, frozenset(t.id for t in targets if not t.selector), existing)

    def has_chosen(self, secret: str) -> bool:
        return secret.partition("/")[2] in self.names and secret not in self.listed


class ComponentRun:
    """One component in one preview or update. Wrong arguments are raised as a ProblemError."""

    def __init__(
        self,
        component: pulumi.Resource,
        name: str,
        arguments: Arguments,
        options: pulumi.ResourceOptions,
        mode: Mode,
    ) -> None:
        self.report = ComponentReport()
        arguments.check(self.report)
        check_retention(options, arguments, self.report)
        self.report.raise_errors()

        self.component = component
        self.names = Names.of(name, options)
        self.arguments = arguments
        self.options = options
        self.mode = mode
        self.gates = Gates()
        self.selectors = SelectorSummary()
        self.left_out: list[str] = []
        """The Secrets of the files that `hand_over` names."""
        self.late_values = LateValues(self.report)
        # An update always needs the state, so the engine can send it while the sources answer.
        self.state = StackState(eager=not mode.preview)
        default = "tazuna.yaml" if arguments.spec is None else "spec"
        self.path = default if arguments.path is None else os.fspath(arguments.path)
        self.sources = Run(self.path, offline=mode.preview and not arguments.fetch_in_preview)
        """What the providers share, such as the files that they have read."""
