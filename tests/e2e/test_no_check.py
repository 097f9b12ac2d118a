"""No check, no write: the Kubernetes plugin works, and the component's own look does not."""

import pytest

from devtools.proxy import json_reply, proxy_for
from tests.support import CANARY

# Only the checks' requests go to the stand-in, which never answers as an API server does.
REROUTED = """
    from tazuna_pulumi.kube import client, kubeconfig

    def rerouted(self, connection, real=client.SecretsApi.__init__):
        real(self, kubeconfig.Connection("a", {0!r}, "", {{"server": {0!r}}}))
        self.connection = connection

    client.SecretsApi.__init__ = rerouted
"""


def reroute(project, stand_in):
    project.patch(REROUTED.format(stand_in.address))
    project.component()


def hang_up(_):
    raise ConnectionError


@pytest.fixture
def taken(project, take_over, live):
    """The live Secrets, after another stack has taken the one that the project is to rotate."""
    project.values(TOKEN=CANARY)
    project.component()
    project.up()
    take_over()
    project.values(TOKEN="rotated")
    return live.all()


def test_a_check_that_fails_is_retried_and_then_refused(project, live, taken):
    def failing(status):
        return lambda _: json_reply(status, {"kind": "Status", "message": CANARY})

    for answer, cause in [*((failing(s), str(s)) for s in (429, 500, 503)), (hang_up, "reach")]:
        with proxy_for(answer) as stand_in:
            reroute(project, stand_in)
            refusal = project.up("--continue-on-error", fails=True)
        assert cause in refusal.partition("the live Secrets could not be examined")[2], refusal
        assert len(stand_in.seen) > 1
        assert live.all() == taken

    with proxy_for(failing(401)) as stand_in:
        reroute(project, stand_in)
        assert "`pulumi up` examines the live Secrets" in project.preview()
        project.manifest("app", static={"A": "1"}, outputs=[])
        for flags in ((), ("--target=**Secret::**", "--target-dependents")):
            assert "could not be examined: cannot sign in" in project.up(*flags, fails=True)
    assert live.all() == taken


def test_without_checkpoints_nothing_is_deleted_unseen(project, live, taken):
    project.manifest("app", static={"A": "1"}, outputs=[])
    project.env |= {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
    refusal = project.up(fails=True)
    # Only older CLIs hide the state.
    assert "state could not be read" in refusal or "belongs to another stack" in refusal
    assert live.all() == taken


def test_a_state_that_the_engine_does_not_show_is_refused(project, live, taken):
    project.manifest("app", static={"A": "1"}, outputs=[])
    project.patch("""
        import pulumi

        pulumi.get_organization = lambda: "another"
        pulumi.get_stack = lambda: "another"
    """)
    project.component()
    assert "the stack's state could not be read" in project.up(fails=True)
    assert live.all() == taken
