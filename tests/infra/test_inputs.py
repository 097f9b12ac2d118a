"""The provider of type pulumi, whose values arrive late."""

import asyncio
import re

import pulumi
import pytest

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.infra.sdk import unknown
from tests.mocks import ready_made_program, refusal, run
from tests.support import CANARY, items


@pytest.fixture
def with_inputs(repo):
    repo.provider("db", "pulumi")
    for key in ("host", "password"):
        repo.manifest(key, provider="db", secrets=[{"items": items(key)}])
    return repo


def both(inputs):
    def program():
        app = TazunaSecrets("app", inputs=inputs())
        return {key: app.values[key][key] for key in ("host", "password")}

    return program


def test_an_unknown_input_leaves_only_its_own_secret_unknown(with_inputs):
    program = both(lambda: {"db": {"host": pulumi.Output.from_input("h"), "password": unknown()}})
    assert run(program, preview=True)[0] == {
        "host": ("h", "secret"),
        "password": ("unknown", "secret"),
    }


@pytest.mark.parametrize(
    "inputs",
    [
        lambda: {"db": {"host": 5432.0, "password": {"a": [True, pulumi.Output.secret("é")]}}},
        lambda: {"db": pulumi.Output.secret({"host": 5432, "password": '{"a":[true,"é"]}'})},
        lambda: pulumi.Output.secret({"db": {"host": b"5432", "password": {"a": (True, "é")}}}),
    ],
)
def test_inputs_may_be_outputs_at_any_level_and_of_any_json_type(with_inputs, inputs):
    found, _ = run(both(inputs))
    assert found == {"host": ("5432", "secret"), "password": ('{"a":[true,"é"]}', "secret")}


@pytest.mark.parametrize(
    ("password", "message"),
    [
        (
            lambda: {"pasword": unknown()},
            '"password" is not in inputs["db"] (provider db)\n  did you',
        ),
        (lambda: {"password": pulumi.Output.secret(None)}, '"password" is not in inputs["db"]'),
        (lambda: {"password": pulumi.Output.secret(CANARY * 60_000)}, "limit of 1 MiB"),
        (lambda: {"password": 1e20}, "has no exact form as text"),
    ],
)
def test_inputs_are_checked(with_inputs, password, message):
    assert message in refusal(both(lambda: {"db": {"host": "h", **password()}}))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (lambda: pulumi.Output.from_input(None), 'inputs["db"] is not set'),
        (lambda: {"db": pulumi.Output.from_input(None)}, 'inputs["db"] is not set'),
        (lambda: pulumi.Output.secret(CANARY), '"inputs" must be a mapping'),
        (lambda: {"db": pulumi.Output.secret([CANARY])}, 'inputs["db"] must be a mapping'),
    ],
)
def test_an_output_that_holds_no_mapping_gets_a_located_message(with_inputs, inputs, message):
    assert re.search(rf"\.yaml:\d+:\d+: error: {re.escape(message)}", refusal(both(inputs)))


async def after_a_while(value):
    await asyncio.sleep(0.05)
    return value


def test_two_wrong_inputs_are_reported_together(with_inputs):
    def inputs():
        slow = pulumi.Output.from_input(after_a_while(1e20))
        return {"db": {"host": pulumi.Output.from_input(None), "password": slow}}

    message = refusal(both(inputs))
    assert message.startswith("2 problems")
    assert '"host" is not in inputs["db"]' in message
    assert '"password" in inputs["db"] has no exact form as text' in message


def test_an_input_that_never_arrives_does_not_hold_up_the_error_of_another(
    with_inputs, monkeypatch
):
    monkeypatch.setattr("tazuna_pulumi.infra.manifest._PATIENCE_SECONDS", 0.01)

    def program():
        stuck = asyncio.Future()
        app = TazunaSecrets("app", inputs={"db": {"host": after_a_while(None), "password": stuck}})
        # It arrives only after the error, as one does that depends on the failing Secret.
        failing = asyncio.ensure_future(app.values["host"]["host"].future())
        failing.add_done_callback(lambda _: stuck.set_result("late"))

    assert '"host" is not in inputs["db"]' in refusal(program)


def test_one_coroutine_can_feed_several_manifests(with_inputs):
    found, _ = run(both(lambda: after_a_while({"db": {"host": "h", "password": "p"}})))
    assert found == {"host": ("h", "secret"), "password": ("p", "secret")}


def test_the_repositorys_program_takes_its_arguments_from_stack_config(with_inputs):
    with_inputs.manifests["host"]["tags"] = ["core"]
    with_inputs.save()
    config = {"project:tags": '["core"]', "project:inputs": '{"db": {"host": 1.10}}'}
    _, inputs = run(ready_made_program, config=config)
    secrets = {name: each for (kind, name), each in inputs.items() if kind.endswith(":Secret")}
    assert list(secrets) == ["tazuna/default/host"]
    assert secrets["tazuna/default/host"]["data"]["value"] == {"host": "MS4xMA=="}
    config["project:inputs"] = CANARY
    assert '"inputs" must be an object' in refusal(ready_made_program, config=config)
