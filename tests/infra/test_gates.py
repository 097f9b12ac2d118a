"""Gates, behind which the component's resources wait for its steps."""

import asyncio

import pulumi
import pytest

from tazuna_pulumi.infra.gates import Gates, constructor_returns, start
from tests.mocks import refusal, run


def test_the_steps_run_at_once_until_the_constructor_returns():
    def program():
        gate, done = Gates().new(), []

        async def steps():
            done.append("before")
            await constructor_returns()
            gate.open((*done, "after"))

        start(steps())
        done.append("returned")
        return {"order": gate.output(" ".join)}

    assert run(program)[0] == {"order": ("before returned after", "plain")}


def test_an_error_before_that_is_raised_by_the_constructor():
    async def steps():
        raise pulumi.RunError("early")

    with pytest.raises(pulumi.RunError, match="early"):
        start(steps())


def test_a_later_error_fails_the_program_and_nothing_behind_a_shut_gate_goes_on():
    passed, failed = [], []

    def program():
        gates = Gates()
        first, second = gates.new(), gates.new()
        first.output(passed.append)
        second.output(passed.append)

        gates.on_failure.append(lambda _: failed.extend([first.has_failed, second.has_failed]))

        async def steps():
            with gates:
                await constructor_returns()
                first.open("first")
                raise pulumi.RunError("refused")

        start(steps())

    assert refusal(program) == "refused"
    assert (passed, failed) == (["first"], [False, True])


def test_a_gate_fails_with_what_it_was_to_open_with():
    async def broken():
        await asyncio.sleep(0)
        raise pulumi.RunError("late")

    def program():
        gate = Gates().new()
        gate.open_with(broken())
        return {"it": gate.output(str)}

    assert refusal(program) == "late"
