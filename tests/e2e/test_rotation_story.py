"""A reviewed rotation and its rollback, on the real Vault server, engine and API server."""

import os
import subprocess
import sys

from tests.e2e.harness import Namespace
from tests.support import CANARY, assert_no_canary, items, output
from tests.workloads import env, workload

GOOD, BAD = f"{CANARY}-good", f"{CANARY}-bad"


def test_staging_rotates_and_rolls_back_while_production_never_moves(project, live, vault, kv):
    def command(*arguments, code=0):
        done = subprocess.run(
            [sys.executable, "-m", "tazuna_pulumi", *arguments],
            cwd=project.folder,
            env=os.environ | project.env,
            capture_output=True,
            text=True,
            check=False,
        )
        assert_no_canary(done.stdout + done.stderr)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def store(password):
        vault.write_data(f"{mount}/data/shop/database", data={"data": {"password": password}})

    mount = kv(2)
    places = {"staging": live, "production": Namespace(live.cluster, f"{live.name}-production")}
    staging, production = places.values()
    project.spec["environments"] = {
        name: {"vars": {"namespace": place.name}} for name, place in places.items()
    }
    project.provider("vault", "vault")
    project.manifest(
        "app",
        provider="vault",
        secrets=[{"uri": f"vault://{mount}/shop/database", "items": items(password="PASSWORD")}],
        outputs=[output("app", "{{ .Vars.namespace }}")],
    )
    store(GOOD)

    command("lock")
    for name, place in places.items():
        project.init(name)
        project.config("environment", name)
        project.config("restart", "true")
        project.up()
        place.add(workload("deployment/web", env("PASSWORD")))
        assert place.data() == {"PASSWORD": GOOD}
    untouched, uid = production.get(), staging.uid()

    store(BAD)
    assert "at the versions of this lock" in project.up("--stack=staging", "--expect-no-changes")
    assert (staging.data(), staging.restarts()) == ({"PASSWORD": GOOD}, {})
    command("diff", "-e", "staging")
    command("lock", "--check", code=3)

    assert f'Secrets: "{staging.name}/app"' in command("lock", "-e", "staging")
    command("diff", "-e", "staging", code=3)
    project.up("--stack=staging")
    assert (staging.data(), staging.restarts()) == ({"PASSWORD": BAD}, {"deployment/web": 1})
    project.up("--stack=production", "--expect-no-changes")

    told = command("rollback", "--uses", "shop/database", "-e", "staging")
    assert f'{staging.name}/app: will change "PASSWORD"' in told
    assert "`pulumi up --stack staging`" in told
    assert staging.data() == {"PASSWORD": BAD}
    _, _, diagnostics = project.up("--stack=staging").partition("Diagnostics:")
    assert diagnostics.count("a rollback holds") == 1
    assert (staging.data(), staging.restarts()) == ({"PASSWORD": GOOD}, {"deployment/web": 2})
    assert staging.uid() == uid

    assert "a rollback holds" not in project.up("--stack=production", "--expect-no-changes")
    assert (production.get(), production.restarts()) == (untouched, {})
    assert_no_canary((project.folder / "tazuna.lock").read_text())

    vault.write_data(f"{mount}/destroy/shop/database", data={"versions": [1]})
    assert "can no longer be read" in project.up("--stack=production", fails=True)
    assert production.get() == untouched
