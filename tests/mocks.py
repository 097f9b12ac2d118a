"""Runs a Pulumi program under mocks, apart from every other one."""

import asyncio
import contextvars
import runpy

import pulumi
import pytest

from devtools.certificates import self_signed
from tests.support import ROOT, assert_no_canary

PAIR = self_signed()
OTHER_STACK = {
    "secrets": {"shop/database": {"name": "database", "revision": "r0"}},
    "values": {"app": {"DB_PASSWORD": "made-up"}},
    "x_secrets": {"default/app": {"name": "app", "revision": "r1"}},
    "x_values": {"app": {"A": "1"}},
    # What the engine gives for a secret that it cannot decrypt.
    "locked_values": {},
}


class Mocks(pulumi.runtime.Mocks):
    def __init__(self):
        self.inputs = {}

    def new_resource(self, args):
        self.inputs[args.typ, args.name] = args.inputs
        if args.typ == "pulumi:pulumi:StackReference":
            return args.name, {"outputs": OTHER_STACK}
        if args.typ.startswith("tls:"):
            return args.name, dict(zip(("certPem", "privateKeyPem"), PAIR, strict=True))
        return args.name, args.inputs

    def call(self, args):
        return {}


def run(program, *, preview=False, config=None):
    """Runs `program` on its own. Gives what its Outputs hold, and the resources' inputs."""
    mocks, found = Mocks(), {}

    @pulumi.runtime.test
    async def evaluate():
        for name, output in (program() or {}).items():
            value = await output.future() if await output.is_known() else "unknown"
            found[name] = (value, "secret" if await output.is_secret() else "plain")

    def isolated():
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        loop.set_exception_handler(lambda *_: None)  # A failure is raised once, not per Output.
        pulumi.runtime.set_mocks(mocks, preview=preview)
        pulumi.runtime.set_all_config(config or {})
        try:
            evaluate()
        finally:
            loop.run_until_complete(
                asyncio.gather(*asyncio.all_tasks(loop), return_exceptions=True)
            )
            loop.run_until_complete(loop.shutdown_default_executor())
            pulumi.runtime.settings.SETTINGS.outputs.clear()
            pulumi.runtime.settings.SETTINGS.rpc_manager.clear()

    contextvars.copy_context().run(isolated)
    return found, mocks.inputs


def refusal(program, **options):
    with pytest.raises(pulumi.RunError) as raised:
        run(program, **options)
    assert_no_canary(str(raised.value))
    return str(raised.value)


def ready_made_program():
    runpy.run_path(str(ROOT / "__main__.py"))
