"""What all steps of one component share."""

import os

import pulumi

from ...contract import Run
from ...core.arguments import Arguments
from ..diagnostics import ComponentReport
from ..gates import Gates
from ..manifest import LateValues
from ..mode import Mode
from ..names import Names
from ..stack_config import check_retention
from ..state import StackState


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
        check_retention(options, arguments.spelling, self.report)
        self.report.raise_errors()

        self.component = component
        self.names = Names.of(name, options)
        self.arguments = arguments
        self.options = options
        self.mode = mode
        self.gates = Gates()
        self.late_values = LateValues(self.report)
        # An update always needs the state, so the engine can send it while the sources answer.
        self.state = StackState(eager=not mode.preview)
        default = "tazuna.yaml" if arguments.spec is None else "spec"
        self.path = default if arguments.path is None else os.fspath(arguments.path)
        self.sources = Run(self.path, offline=mode.preview and not arguments.fetch_in_preview)
        """What the providers share, such as the files that they have read."""
