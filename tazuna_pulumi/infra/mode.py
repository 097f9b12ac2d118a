"""All that differs between an update, a preview and a unit test."""

import os
import signal
import threading
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, NoReturn

import pulumi

from ..core.plan import ContextGuard
from ..core.problems import NOWHERE, error
from ..core.values import UNKNOWN, Unknown
from ..kube.kubeconfig import Connection, find_connection, is_path
from ..safety.context import check_context
from . import sdk
from .garbage import collect_rarely
from .serving import Serving


class Route(NamedTuple):
    """The Kubernetes plugin's settings that lead to a cluster."""

    kubeconfig: str | Unknown | None
    context: str | Unknown | None
    cluster: str | Unknown | None

    def __repr__(self) -> str:
        return f"Route({self.context!r})"

    @property
    def known_context(self) -> str | None:
        return None if self.context is UNKNOWN else self.context

    def follow(self) -> Connection:
        kubeconfig, context, cluster = self
        if kubeconfig is UNKNOWN or context is UNKNOWN or cluster is UNKNOWN:
            return Connection(self.known_context, None, "the kubeconfig is not known yet")
        return find_connection(kubeconfig, context, cluster)

    @property
    def depends_on_environment(self) -> bool:
        """Tell whether a process's variables or folder have a say in where it leads."""
        kubeconfig = self.kubeconfig
        if kubeconfig is UNKNOWN:
            return False
        return not kubeconfig or (is_path(kubeconfig) and not os.path.isabs(kubeconfig))


class Mode:
    """An update. The other modes say where they differ."""

    preview = False
    mocked = False

    @property
    def inline(self) -> bool:
        """Tell whether the Automation API runs the program as a thread of its caller."""
        return not Serving.current() and threading.current_thread() is not threading.main_thread()

    def prepare_process(self) -> None:
        """Tune a process that runs nothing but this program."""
        if self.inline:
            return
        collect_rarely()
        if not Serving.current() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _exit_quietly)

    def connect(self, route: Route, guard: ContextGuard, component: pulumi.Resource) -> Connection:
        """Find the cluster, and raise a ProblemError unless `guard` allows its context."""
        connection = route.follow()
        check_context(guard, connection.context)
        if not connection.server:
            hint = (
                "set KUBECONFIG, kubernetes:kubeconfig or kubernetes:context; an inline program "
                'does not see its env_vars, so pass it "kubeconfig"'
            )
            raise error(NOWHERE, f"there is no cluster to deploy to: {connection.obstacle}", hint)
        return connection

    def first_to_declare(self) -> dict[tuple[str, str], Any]:
        """Return, by server and Secret, the component of this program that declared it first."""
        shared = serving.shared if (serving := Serving.current()) else sdk.run_state()
        components: dict[tuple[str, str], Any] = shared.setdefault("first to declare", {})
        return components

    def revision_key(self, anchor_key: Any) -> Any:
        return anchor_key

    def generated_value(self, stored: object, start: object) -> object:
        """Choose a generated value from its resource's output and what that was to start with."""
        # A resource that a targeted update leaves out has no outputs.
        return sdk.unknown() if stored is None else stored

    def exports(self) -> dict[str, Any]:
        """Return the stack outputs so far, by name."""
        outputs = sdk.stack_outputs()
        return {} if outputs is None else outputs

    def last_exports(self) -> Callable[[str], Any] | None:
        """Return what gives the last update's stack outputs, if this run is to compare its own.

        The first call starts to read them.
        """
        return None

    def fail(self, failure: Awaitable[object]) -> None:
        """Make the run end with what `failure` raises, and keep the stack's outputs.

        When a program raises, the SDK still registers the outputs exported so far, which erases
        the rest. It registers nothing if one of them fails. That output also stops a program that
        catches the error from succeeding, whereupon the engine would delete the Secrets.
        """
        if serving := Serving.current():
            serving.failed = failure
        elif sdk.stack_outputs() is not None:
            pulumi.export("tazuna-pulumi-failure", failure)


class Preview(Mode):
    preview = True

    def connect(self, route: Route, guard: ContextGuard, component: pulumi.Resource) -> Connection:
        connection = route.follow()
        if connection.context or connection.server:
            check_context(guard, connection.context)
        if not connection.server:
            checks = "the cluster and context_matches" if guard.patterns else "the cluster"
            later = f"`pulumi up` checks {checks} before it writes a Secret"
            pulumi.log.warn(f"{connection.obstacle}; {later}", component)
        return connection

    def last_exports(self) -> Callable[[str], Any] | None:
        if Serving.current() or sdk.stack_outputs() is None:
            return None
        shared = sdk.run_state()
        if "last exports" not in shared:
            shared["last exports"] = sdk.last_outputs_reader()
        reader: Callable[[str], Any] = shared["last exports"]
        return reader


class UnitTest(Mode):
    """A program under `pulumi.runtime.set_mocks`."""

    mocked = True

    def __init__(self, *, preview: bool) -> None:
        self.preview = preview

    def prepare_process(self) -> None:
        """Leave the process alone: it belongs to the test runner."""

    def connect(self, route: Route, guard: ContextGuard, component: pulumi.Resource) -> Connection:
        # A context that the program names is part of what is being tested. The machine's is not.
        if context := route.known_context:
            check_context(guard, context)
        return Connection(context)

    def revision_key(self, anchor_key: Any) -> Any:
        return "unit-test"

    def generated_value(self, stored: object, start: object) -> object:
        return super().generated_value(stored or start, start)

    def exports(self) -> dict[str, Any]:
        # Under mocks one root resource outlives many programs.
        exports: dict[str, Any] = sdk.run_state().setdefault("exports", {})
        return exports

    def fail(self, failure: Awaitable[object]) -> None:
        """Do nothing: there is no state to protect, and the test may well expect the error."""


def _exit_quietly(number: int, _frame: object) -> NoReturn:
    """Exit without a traceback when a newer engine interrupts the program after a refusal."""
    # A second interrupt can come while Python shuts down, where even SystemExit is printed.
    # One that came during a switch to SIG_DFL would be printed too, as a race condition.
    signal.signal(number, lambda *_: os._exit(128 + number))
    raise SystemExit(128 + number)


def current_mode() -> Mode:
    preview = pulumi.runtime.is_dry_run()
    if sdk.under_mocks():
        return UnitTest(preview=preview)
    return Preview() if preview else Mode()
