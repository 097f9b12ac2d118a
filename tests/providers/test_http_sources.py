"""What the sources behind an HTTP API have in common. Each server here is a stand-in."""

import gc
import itertools
import threading
from typing import NamedTuple

import pytest

from devtools.proxy import json_reply
from devtools.servers import free_port
from tests.support import CANARY, items, wait_until


class Source(NamedTuple):
    server: object
    store: object
    ask: object

    def on_reads(self, reply):
        """Intercepts the requests for items."""
        self.server.api.intercept = lambda seen: reply() if is_read(seen) else None

    def reads(self):
        return sum(map(is_read, self.server.api.seen))


def is_read(seen):
    return "authorization" in seen.headers and ("/secrets/" in seen.path or "/items/" in seen.path)


@pytest.fixture(params=["gcp", "azure", "connect"])
def source(request, repo):
    server = request.getfixturevalue(request.param)
    kind, prefix, content = {
        "gcp": ("gcp", "gcp://", CANARY.encode()),
        "azure": ("azure", "azure://", CANARY),
        "connect": ("onepassword", "op://h/prod/", {"value": CANARY}),
    }[request.param]
    repo.provider("source", kind, **server.settings)

    def ask(*names):
        entries = [{"uri": prefix + name, "items": items(value=name)} for name in names]
        repo.manifest("app", provider="source", secrets=entries)

    source = Source(server, lambda name: server.add(name, content), ask)
    source.store("db")
    source.ask("db")
    return source


def the_error(repo):
    """Its message, once it is seen to be the only one, with a place and a fix."""
    first, *hint = repo.errors("build").splitlines()
    assert first.startswith("app.yaml:")
    assert hint
    assert all(line.startswith("  ") for line in hint)
    return first


def test_items_are_read_side_by_side_and_once(repo, source):
    names = [f"item-{number}" for number in range(12)]
    for name in names:
        source.store(name)
    source.ask(*names, *names)
    together = threading.Barrier(len(names), timeout=30)

    def once_all_have_come():
        together.wait()

    source.on_reads(once_all_have_come)
    assert repo.data() == dict.fromkeys(names, CANARY.encode())
    assert source.reads() == len(names)


def test_a_token_that_is_refused_is_one_error(repo, source):
    source.ask("db", "other")
    source.store("other")
    source.on_reads(lambda: json_reply(401, {"error": {"message": CANARY}}))
    assert " refused the " in the_error(repo)
    assert source.reads() == 2


def test_denied(repo, source):
    source.server.denied.add("db")
    assert '"db"' in (error := the_error(repo))
    assert " is denied" in error
    assert source.reads() == 1


def test_missing(repo, source):
    source.ask("db", "gone")
    assert '"gone"' in the_error(repo)


def test_throttled(repo, source):
    source.on_reads(lambda: json_reply(429, {"message": CANARY}))
    assert "the rate limit of " in the_error(repo)


def test_a_pause_beyond_the_time_limit_is_not_waited_for(repo, source):
    source.on_reads(lambda: (429, b"", {"Retry-After": "3600"}))
    assert "the rate limit of " in the_error(repo)
    assert source.reads() == 1


def hang_up():
    raise ConnectionError


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504, None])
def test_a_passing_error_is_retried(repo, source, status):
    turn = itertools.count()
    source.on_reads(lambda: None if next(turn) else (status, b"") if status else hang_up())
    assert repo.data() == {"db": CANARY.encode()}
    assert source.reads() == 2


@pytest.mark.parametrize("status", [200, 302, 400, 404, 409, 501])
def test_any_other_reply_is_neither_retried_nor_followed_nor_shown(repo, source, status):
    source.on_reads(lambda: (status, f"<p>{CANARY}</p>".encode(), {"Location": "/elsewhere"}))
    assert f"(HTTP status {status})" in the_error(repo)
    assert source.reads() == 1
    assert "/elsewhere" not in [seen.path for seen in source.server.api.seen]


def test_a_reply_that_trickles_in_ends_at_the_time_limit(repo, source, monkeypatch):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.5")
    source.server.api.trickle = 0.05
    assert "did not answer within 0.5 s" in the_error(repo)


def test_a_server_that_is_not_there(repo, source):
    (provider,) = (each for each in repo.providers if each["name"] == "source")
    kind, old, new = provider["type"], str(source.server.api.server_port), str(free_port())
    repo.provider("source", kind, **{k: v.replace(old, new) for k, v in provider[kind].items()})
    assert "cannot be reached (NewConnectionError)" in the_error(repo)


def test_no_thread_outlasts_the_run(repo, source):
    before = set(threading.enumerate())
    assert repo.data() == {"db": CANARY.encode()}

    def all_have_ended():
        gc.collect()
        return not any("(_serve)" in each.name for each in set(threading.enumerate()) - before)

    wait_until(all_have_ended)
