"""What `infra/sdk.py` relies on. A failure here means that Pulumi's SDK has changed."""

import asyncio
import re
import subprocess
import sys

import pulumi
import pulumi_kubernetes as k8s
import pytest

from tazuna_pulumi.core.values import UNKNOWN
from tazuna_pulumi.infra import sdk
from tests.mocks import run
from tests.support import ROOT

INTERNALS = re.compile(
    r"get_monitor|get_root_resource|MockMonitor|pulumi\.runtime\.(settings|mocks|rpc|sync_await)"
    r"|pulumi\.(UNKNOWN|Output\()|\.(future|is_known|is_secret|resources)\("
)


def result_of(coroutine, **options):
    return run(lambda: {"it": pulumi.Output.from_input(coroutine())}, **options)[0]["it"][0]


def test_no_other_module_uses_the_sdks_internals():
    sources = (ROOT / "tazuna_pulumi").rglob("*.py")
    assert {path.name for path in sources if INTERNALS.search(path.read_text())} == {"sdk.py"}


def test_mocks_are_recognised():
    async def ask():
        return sdk.under_mocks()

    assert result_of(ask) is True


def test_under_mocks_there_is_no_state_to_read():
    async def read():
        return await sdk.state_reader()({"kubernetes:core/v1:Secret": ["metadata.uid"]})

    assert result_of(read) is None


def test_each_run_has_a_state_of_its_own():
    async def count():
        sdk.run_state().setdefault("seen", []).append(1)
        return len(sdk.run_state()["seen"])

    assert [result_of(count), result_of(count)] == [1, 1]


def test_stack_outputs_show_what_is_exported():
    async def export():
        pulumi.export("a-name", "a-value")
        return sdk.stack_outputs().pop("a-name")

    assert result_of(export) == "a-value"


def test_settling_gives_the_value_or_unknown():
    async def settle():
        inputs = ["a", None, {"k": pulumi.Output.secret(1)}, sdk.unknown(), [sdk.unknown()]]
        return [await sdk.settle(each) for each in inputs]

    assert result_of(settle, preview=True) == ["a", None, {"k": 1}, UNKNOWN, UNKNOWN]


def test_code_that_is_not_async_can_wait_for_a_resource():
    def program():
        urn = sdk.wait_for(sdk.settle(k8s.core.v1.ConfigMap("source").urn))
        return {"name": pulumi.Output.from_input(urn.rpartition("::")[2])}

    assert run(program)[0] == {"name": ("source", "plain")}


@pytest.mark.parametrize("preview", [False, True])
def test_a_providers_settings_can_be_read_back(preview):
    async def read():
        provider = k8s.Provider("p", context="prod", enable_secret_mutable=True)
        settings = await sdk.read_back(provider)
        return [settings.get(name) for name in ("context", "enableSecretMutable", "cluster")]

    assert result_of(read, preview=preview) == ["prod", "true", None]


def test_all_of_the_stack_config_can_be_listed():
    async def read():
        return sdk.stack_config()

    assert result_of(read, config={"a:b": "c"}) == {"a:b": "c"}


def test_an_output_can_take_dependencies_without_secrecy_or_unknowns():
    def program():
        resource = k8s.core.v1.ConfigMap("source")
        parts = [pulumi.Output.secret(resource.id), sdk.unknown()]
        output = sdk.depending_on(parts, asyncio.ensure_future(asyncio.sleep(0, "value")))

        async def depends():
            return await output.resources() == {resource}

        return {"output": output, "depends": pulumi.Output.from_input(depends())}

    found, _ = run(program, preview=True)
    assert found == {"output": ("value", "plain"), "depends": (True, "plain")}


def test_a_mapping_in_one_piece_keeps_its_keys_beside_an_unknown_value():
    def program():
        k8s.core.v1.Secret("s", data=sdk.in_one_piece({"known": "MQ==", "other": UNKNOWN}))

    data = run(program, preview=True)[1]["kubernetes:core/v1:Secret", "s"]["data"]["value"]
    assert (data["known"], set(data)) == ("MQ==", {"known", "other"})


def test_the_secret_class_is_the_packages_own_and_loads_without_the_rest():
    code = """
import sys
from tazuna_pulumi.infra import sdk
alone = sdk.secret_class()
assert "pulumi_kubernetes.core.v1._inputs" not in sys.modules
import pulumi_kubernetes
assert pulumi_kubernetes.core.v1.Secret is alone
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_resource_can_be_declared_without_a_call_stack():
    def program():
        requests, monitor = {}, pulumi.runtime.settings.get_monitor()
        send = monitor.RegisterResource
        monitor.RegisterResource = lambda each: send(requests.setdefault(each.name, each))
        with sdk.without_call_stacks():
            without = k8s.core.v1.ConfigMap("without")
        both = pulumi.Output.all(without.urn, k8s.core.v1.ConfigMap("with").urn)
        names = both.apply(lambda _: [n for n, each in requests.items() if each.stackTrace.frames])
        return {"names": names}

    assert {"with", "without"}.intersection(run(program)[0]["names"][0]) == {"with"}
    assert not hasattr(sys, "tracebacklimit")


def test_outputs_that_are_awaited_together_are_few_to_the_sdk_and_still_fail_the_program():
    tracked = []

    def program():
        before = len(pulumi.runtime.settings.SETTINGS.outputs)
        with sdk.awaited_together():
            for number in range(100):
                pulumi.Output.from_input(number).apply(lambda each: 1 / (each - 50))
        tracked.append(len(pulumi.runtime.settings.SETTINGS.outputs) - before)
        return {}

    with pytest.raises(ZeroDivisionError):
        run(program)
    assert tracked[0] < 10
