"""The HTTP client's retries and deadline, against a stand-in on loopback."""

import socket
import threading
import time

import pytest

from devtools.proxy import proxy_for
from devtools.servers import free_port
from tazuna_pulumi.net.failure import Cause, CircuitBreaker, Failure
from tazuna_pulumi.net.http import Endpoint, HttpClient, HttpRequest, Unreachable
from tazuna_pulumi.net.limits import within
from tazuna_pulumi.net.retries import RetryPolicy

TWICE = RetryPolicy(2, (429, 503))


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.net.retries.BACKOFF_SECONDS", 0.001)


def send(request, retries=TWICE, timeout=30):
    client = HttpClient("it", Endpoint(request.url), timeout=timeout, retries=retries)
    return client.send(request)


@pytest.mark.parametrize(
    ("retries", "reply", "attempts"),
    [
        (TWICE, (503, b""), 3),
        (TWICE, (500, b""), 1),
        (TWICE, (307, b"", {"Location": "/elsewhere"}), 1),
        (TWICE, (429, b"", {"Retry-After": "3600"}), 1),
        (RetryPolicy(0, (503,)), (503, b""), 1),
        (RetryPolicy(2, (503,), times_with_retry_after=5), (503, b""), 3),
        (RetryPolicy(2, (503,), times_with_retry_after=5), (503, b"", {"Retry-After": "1"}), 6),
    ],
)
def test_the_last_attempts_reply_is_returned(monkeypatch, retries, reply, attempts):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with proxy_for(lambda _: reply) as server:
        assert send(HttpRequest("GET", server.address), retries).status == reply[0]
        assert len(server.seen) == attempts


@pytest.mark.parametrize(("status", "attempts", "maybe_applied"), [(429, 3, False), (503, 1, True)])
def test_an_unrepeatable_write_is_retried_only_after_a_refusal(status, attempts, maybe_applied):
    with proxy_for(lambda _: (status, b"")) as server:
        request = HttpRequest("POST", server.address, body=b"{}", repeatable=False)
        send(request)
        assert (len(server.seen), request.maybe_applied) == (attempts, maybe_applied)


def test_a_write_that_found_no_server_was_not_applied():
    request = HttpRequest("POST", f"http://127.0.0.1:{free_port()}", body=b"{}")
    with pytest.raises(Unreachable, match=r"it cannot be reached \(NewConnectionError\)"):
        send(request)
    assert not request.maybe_applied


def test_the_message_is_the_same_when_the_calls_own_timeout_comes_first(monkeypatch):
    deadline = time.monotonic() + 31

    def time_out():
        monkeypatch.setattr(time, "monotonic", lambda: deadline)
        raise TimeoutError

    with pytest.raises(Failure, match="it did not answer within 30 s"):
        within(30, "it", time_out)


def test_a_look_up_of_the_host_that_never_ends_keeps_the_time_limit(monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: ended.wait() and [])
    request = HttpRequest("POST", "http://localhost", body=b"{}")
    with pytest.raises(Failure, match=r"it did not answer within 0\.2 s"):
        send(request, timeout=0.2)
    ended.set()
    assert not request.maybe_applied


def test_a_circuit_breaker_stops_calls_unless_it_ignores_the_failure():
    class ItemFailure(Failure):
        pass

    breaker = CircuitBreaker(ignore=ItemFailure)
    for failure in (ItemFailure(Cause.NOT_FOUND, "gone"), Failure(Cause.UNAVAILABLE, "down")):
        with pytest.raises(Failure, match=failure.message), breaker:
            raise failure
    with pytest.raises(Failure, match="down"), breaker:
        pytest.fail("the call was made")
