"""Retries, writes and the time limit, beside real kubectl."""

import threading
from contextlib import closing

import pytest

from devtools.proxy import json_reply
from tazuna_pulumi.core.desired import DesiredSecret, Target
from tazuna_pulumi.core.problems import NOWHERE, ProblemError
from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.net.threads import parallel_map
from tazuna_pulumi.safety.patches import keep_foreign_fields, take_over
from tests.kube import kubectl
from tests.kube.kubectl import READ
from tests.support import CANARY, assert_no_canary, wait_until

both = kubectl.both


def in_turn(front, *answers):
    """Answer the next requests for Secrets with these replies or functions, and pass on others."""
    left = list(answers)

    def intercept(seen):
        answer = left.pop(0) if left and "/secrets" in seen.path else None
        return answer(seen) if callable(answer) else answer

    front.intercept = intercept


def refusal(status, pause="0"):
    body = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": status}
    return json_reply(status, body | {"message": CANARY}, **{"Retry-After": pause})


def hang_up(_):
    raise ConnectionError


@pytest.mark.parametrize(
    "answer", [refusal(429), refusal(500), refusal(503), hang_up], ids=[429, 500, 503, "lost"]
)
def test_a_read_is_retried(both, answer):
    front = both.front()
    in_turn(front, answer)
    both.kubectl_reads()
    in_turn(front, answer, answer, answer)
    both.client_reads()


def test_a_pause_that_passes_the_time_limit_is_not_waited_for(both, monkeypatch):
    front = both.front()
    in_turn(front, *[refusal(429, "3600")] * 2)
    assert both.kubectl(*READ, "--request-timeout=200ms").returncode == 1
    monkeypatch.setattr("time.sleep", lambda seconds: seconds and pytest.fail("it waits"))
    assert "is limiting the rate of requests: HTTP status 429" in both.client_error()


@pytest.mark.parametrize("slowness", [{"delay": 2}, {"trickle": 0.01}], ids=str)
def test_a_slow_server_is_given_up_at_the_time_limit(both, monkeypatch, slowness):
    front = both.front()
    both.kubectl_reads()
    vars(front).update(slowness)
    assert both.kubectl(*READ, "--request-timeout=200ms").returncode == 1
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.5")
    assert "did not answer within 0.5 s" in both.client_error()


@pytest.mark.parametrize("answer", [refusal(410), refusal(503), (200, b"[]")], ids=[410, 503, 200])
def test_a_list_that_fails_is_not_taken_for_a_forbidden_one(both, answer):
    both.front().intercept = lambda seen: answer if "/secrets" in seen.path else None
    assert both.kubectl("get", "secrets").returncode == 1
    with pytest.raises(ProblemError, match=f"HTTP status {answer[0]}"):
        both.api().list_metadata(both.live.name)


def desired(namespace, name):
    target = Target(Text.of(namespace), Text.of(name), "Opaque", {}, {}, NOWHERE)
    return DesiredSecret(target, {"A": "MQ=="})


def write(both, kind):
    """Prepare one of the writes that the component makes, and give a function that sends it."""
    both.live.kubectl_apply("app", {"A": "0", "THEIRS": "1"})
    both.live.kubectl("label", "secret", "app", "theirs=1")
    api, live, name = both.api(), both.live.get("app"), both.live.name
    app = desired(name, "app")
    return {
        "create": lambda: api.create(f"{name}/new", desired(name, "new").body("me")),
        "take over": lambda: api.patch(f"{name}/app", take_over(app, "me", live)),
        "keep foreign fields": lambda: api.patch(
            f"{name}/app", keep_foreign_fields(app, None, live)
        ),
    }[kind]


def test_a_429_is_retried_on_writes_and_dry_runs(both):
    front, api = both.front(), both.api()
    for flags in ([], ["--dry-run=server"]):
        in_turn(front, None, refusal(429))  # It reads the Secret first.
        assert both.kubectl("label", "--overwrite", "secret", "db", "a=1", *flags).returncode == 0
    assert [seen.method for seen in front.seen].count("PATCH") == 4
    create, patch = write(both, "create"), write(both, "take over")
    calls = {
        create: None,
        lambda: patch()["metadata"]["name"]: "app",
        lambda: api.may_patch(both.secret): True,
        lambda: api.namespace_takes_secrets("missing"): False,
    }
    for call, result in calls.items():
        front.seen.clear()
        in_turn(front, refusal(429), refusal(429))
        assert (call(), len(front.seen)) == (result, 3)


@pytest.mark.parametrize("kind", ["create", "take over", "keep foreign fields"])
@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("answer", [hang_up, lambda _: refusal(503)], ids=["lost", 503])
def test_a_write_without_a_clear_answer_is_applied_once(both, kind, applied, answer):
    front, statuses = both.front(), []

    def forward(seen):
        reply = both.forward(seen)
        statuses.append((seen.method, reply[0]))
        return reply

    front.target, send = forward, write(both, kind)
    in_turn(front, lambda seen: answer(applied and forward(seen)))
    send()
    assert len([method for method, status in statuses if method != "GET" and status < 300]) == 1


@pytest.mark.parametrize("kind", ["create", "take over", "keep foreign fields"])
def test_someone_elses_write_is_not_taken_for_ours(both, kind):
    def overtake(_):
        both.live.create("new", {"A": "1"})
        both.live.edit("app", B="2")
        raise ConnectionError

    in_turn(both.front(), overtake)
    with pytest.raises(ProblemError, match=r"may or may not have been written .*status 409"):
        write(both, kind)()


def test_a_patch_that_names_no_version_is_not_sent_twice(both):
    front = both.front()
    in_turn(front, hang_up)
    with pytest.raises(ProblemError, match="may or may not have been written") as raised:
        both.api().patch(both.secret, [{"op": "remove", "path": "/data/A"}])
    assert [seen.method for seen in front.seen] == ["PATCH", "GET"]
    assert_no_canary(str(raised.value))


def test_closing_leaves_no_socket_and_no_thread(both):
    both.front()
    before = set(threading.enumerate())
    with closing(both.api()) as api:
        parallel_map(lambda _: api.read(both.secret, data=False), range(8))
        # The stand-in has a thread for each open socket.
        assert set(threading.enumerate()) - before
    wait_until(lambda: not set(threading.enumerate()) - before)
