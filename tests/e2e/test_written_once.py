"""One GenesisSecret for several applications and environments, and a program without YAML."""

import tomllib

import bcrypt
import yaml

from tests.e2e.harness import Namespace
from tests.support import CANARY, ROOT, assert_no_warning, items, output


def test_two_applications_in_two_environments_and_a_rotation(example, cluster):
    project = example(ROOT / "examples" / "environments")
    passwords = set()
    for stack, host in ("production", "db.example.com"), ("staging", "db.staging.example.com"):
        assert_no_warning(project.init(stack).pulumi("up", "--yes", "--diff"))
        live = Namespace(cluster, f"apps-{stack}", create=False)
        assert set(live.all()) == {"shop", "mail"}
        for app in live.all():
            data = project.learn(live, app)
            assert set(data) == {"PASSWORD", "config.toml"}
            assert tomllib.loads(data["config.toml"]) == {
                "environment": stack,
                "sentry_dsn": f"https://made-up@sentry.example.com/{stack}",
                "database": {"url": f"postgres://{app}:{data['PASSWORD']}@{host}/{app}", "pool": 5},
            }
            assert live.get(app)["metadata"]["labels"] == {"app.kubernetes.io/name": app}
            passwords.add(data["PASSWORD"])
        assert project.outputs() == {"shop_password": live.data("shop")["PASSWORD"]}
    assert len(passwords) == 4

    mail, uid = live.get("mail"), live.uid("shop")
    text = (project.folder / "tazuna.yaml").read_text()
    project.write("tazuna.yaml", text.replace('rotation: "1"', 'rotation: "2"', 1))
    assert set(project.plan()[0]) == {"apps/random/shop", "apps/apps-staging/shop"}
    project.up()
    shop = project.learn(live, "shop")
    assert shop["PASSWORD"] not in passwords
    assert f":{shop['PASSWORD']}@" in shop["config.toml"]
    assert (live.get("mail"), live.uid("shop")) == (mail, uid)
    assert project.outputs() == {"shop_password": shop["PASSWORD"]}
    project.destroy()
    assert live.all() == {}


def test_the_example_without_yaml(example, cluster):
    project = example(ROOT / "examples" / "python").init()
    assert [path.name for path in project.folder.glob("*.yaml") if "Pulumi" not in path.name] == []
    assert_no_warning(project.up())
    data = project.learn(Namespace(cluster, "python-example", create=False), "basic-auth")
    user, hashed = data["auth"].strip().split(":")
    assert user == "admin"
    assert bcrypt.checkpw(data["password"].encode(), hashed.encode())
    assert project.outputs() == {"password": data["password"]}
    project.pulumi("up", "--yes", "--expect-no-changes")


def test_moving_from_files_to_one_file_to_python_changes_no_secret(project, live):
    genesis = {
        "provider": "env",
        "secrets": [{"items": items("TOKEN")}],
        "templates": {"auth": "{{ if .TOKEN }}{{ htpasswd .Vars.user .TOKEN }}{{ end }}"},
        "outputs": [output("{{ .Vars.name }}", live.name)],
    }
    project.write("secrets.env", f"TOKEN={CANARY}\n")
    project.spec["vars"] = {"user": "overridden", "name": "app"}
    project.manifest("app", **genesis)
    project.config("--path", "vars.user", "0123")
    project.up()
    assert live.data()["auth"].startswith("0123:$2a$10$")

    project.manifests["app"] |= {"path": None, "genesisSecret": {"spec": genesis}}
    project.save()
    (project.folder / "app.yaml").unlink()
    project.preview("--expect-no-changes")

    spec = yaml.safe_load((project.folder / "tazuna.yaml").read_text())["spec"]
    (project.folder / "tazuna.yaml").unlink()
    project.component(f'spec={spec!r}, vars={{"user": "0123"}}', name="tazuna")
    project.up("--expect-no-changes")
