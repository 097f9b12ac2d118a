"""Reads spec.tfstates, for the template functions and the providers of the type `tfstate`."""

from collections.abc import Sequence

from ...contract import Failure, Run
from ...core.problems import Location, Report, choices, error, quote
from ...gocompat.json_text import go_json
from ...providers.tfstate.backends import TfState


class States:
    def __init__(self, states: Sequence[TfState], run: Run, report: Report) -> None:
        self._run = run
        self._declared: dict[str, TfState] = {}
        for state in states:
            if self._declared.setdefault(state.name, state) is not state:
                report.error(state.name.at, f"the tfstate {quote(state.name)} is declared twice")

    def named(self, at: Location, name: str) -> TfState:
        if name not in self._declared:
            hint = choices(name, self._declared, "declared in spec.tfstates")
            raise error(at, f"the tfstate {quote(name)} is not declared", hint)
        return self._declared[name]

    def look_up(self, at: Location, name: str, address: str, wants_json: bool) -> str | None:
        """Return the result of `tfstate` or `tfstateJSON`. Offline, the call is only checked."""
        from ...providers.tfstate.address import valid_address
        from ...providers.tfstate.state import Absent, as_text, cautions, load_state

        declared = self.named(at, name)
        try:
            parsed = valid_address(address)
            if self._run.offline:
                return None
            state = load_state(declared, self._run)
            node = state.find(parsed)
        except Failure as failure:
            raise error(at, failure.message, failure.hint) from None
        except Absent as absent:
            raise error(at, f"{quote(address)} is not in {state.origin}", str(absent)) from None
        if node is None and not wants_json:
            raise error(at, f"{quote(address)} is null in {state.origin}")
        for caution in cautions(parsed, node):
            raise error(at, f"{quote(address)} {caution.message}", caution.hint)
        return go_json(node) if wants_json else as_text(node)
