"""From preview to destroy, and what a failure leaves behind."""

import pytest

from tests.e2e.harness import OWNER
from tests.support import CANARY, ROOT, decoded, items, output

VALUES = {
    "DATABASE_URL": f"postgres://app:{CANARY}$HOME#1@db/app",
    "multi_line": f"-----BEGIN KEY-----\n{CANARY}\n-----END KEY-----\n",
    "_non.ascii": "合言葉 é 🔑",
    "__empty": "",
}


@pytest.mark.parametrize("provider", ["envfile", "onepassword"])
def test_preview_up_reference_and_destroy(project, new_project, live, op, provider):
    project.write("secrets.env", "".join(f"{key}='{text}'\n" for key, text in VALUES.items()))
    op.item("app", VALUES)
    labels, annotations = {"team": "0123"}, {"example.com/note": "ノート"}
    project.manifest(
        "app-config",
        provider="env" if provider == "envfile" else "",
        secrets=[
            {
                "uri": "op://example.1password.com/prod/app",
                "items": items(*VALUES),
                "verbatim": provider == "onepassword",
            }
        ],
        outputs=[
            output("app", live.name, type="example.com/x", labels=labels, annotations=annotations)
        ],
    )
    project.manifest("no-data", static={})

    assert "to create" in project.preview()
    assert live.all() == {}

    project.pulumi("up", "--yes", "--diff", "--debug")
    secret = live.get()
    assert decoded(secret) == {key: text.encode() for key, text in VALUES.items()}
    assert secret["type"] == "example.com/x"
    assert secret["metadata"]["labels"] == labels
    assert len(secret["metadata"]["annotations"].pop(OWNER)) == 32
    assert secret["metadata"]["annotations"] == annotations

    before = live.all()
    project.pulumi("up", "--yes", "--expect-no-changes", "--json", "--refresh")
    assert live.all() == before

    outputs = project.outputs()
    assert outputs["values"] == {"app-config": VALUES, "no-data": {}}
    summary = outputs["secrets"][f"{live.name}/app"]
    assert summary == {
        "namespace": live.name,
        "name": "app",
        "type": "example.com/x",
        "keys": ["DATABASE_URL", "__empty", "_non.ascii", "multi_line"],
        "manifest": "app-config",
        "revision": summary["revision"],
    }

    consumer = new_project("consumer", ROOT / "examples" / "consumer").init()
    code = (
        (consumer.folder / "__main__.py")
        .read_text()
        .replace("default/app-config", f"{live.name}/app")
    )
    code += 'pulumi.export("plain", pulumi.StackReference(app._stack).get_output("secrets"))'
    code += '\npulumi.export("underscores", app.value("app-config", "__empty"))'
    consumer.write("__main__.py", code)
    consumer.config("secretsStack", "organization/tazuna-pulumi/test")
    consumer.up()
    assert consumer.outputs()["databaseUrl"] == VALUES["DATABASE_URL"]
    stored = consumer.resources()["pulumi:pulumi:Stack", "consumer-test"]["outputs"]
    assert "ciphertext" in stored.pop("databaseUrl")
    assert "ciphertext" in stored.pop("underscores")
    assert stored == {
        "secretName": "app",
        "revision": summary["revision"],
        "plain": outputs["secrets"],
    }

    project.destroy()
    assert live.all() == {}


def test_a_failed_update_leaves_the_cluster_and_the_outputs_alone(project, live, op):
    op.item("db", {"password": CANARY})
    project.values(TOKEN=CANARY)
    project.manifest(
        "db", provider="", secrets=[{"uri": "op://h/prod/db", "items": items("password")}]
    )
    project.up()
    before = live.all(), project.outputs()

    def fails_with(message):
        assert message in project.up(fails=True)
        assert (live.all(), project.outputs()) == before

    good = (project.folder / "app.yaml").read_text()
    project.write("app.yaml", f"spec:\n  static:\n    KEY: '{CANARY}\n")
    fails_with("app.yaml:3:10: error: invalid YAML")

    project.write("app.yaml", good.replace("TOKEN:", "TOKN:"))
    fails_with('app.yaml:9:7: error: "TOKN" is not in secrets.env (provider env)')

    project.write("app.yaml", good)
    op.fail("You are not currently signed in.")
    fails_with('db.yaml:8:10: error: "op" is not signed in to 1Password')

    project.program("""
        try:
            TazunaSecrets("tazuna")
        except Exception:
            pass
    """)
    fails_with("is not signed in")

    op.recover()
    project.config("kubernetes:deleteUnreachable", "perhaps")
    fails_with("deleteUnreachable")


def test_destroy_needs_neither_the_source_nor_the_files(project, live, op):
    op.item("db", {"password": CANARY})
    project.manifest(
        "db", provider="", secrets=[{"uri": "op://h/prod/db", "items": items("password")}]
    )
    project.values(TOKEN=CANARY)
    project.up()
    op.fail("You are not currently signed in.")
    for name in ("secrets.env", "tazuna.yaml"):
        (project.folder / name).unlink()
    project.destroy()
    assert live.all() == {}


def test_a_reference_names_what_exists(project, new_project):
    project.values(TOKEN=CANARY)
    project.manifest("private", static={"KEY": CANARY})
    project.config("--path", "exportValues[0]", "app")
    project.up()
    consumer = new_project("consumer", ROOT / "examples" / "consumer").init()
    reference = 'TazunaSecretsReference("organization/tazuna-pulumi/test")'

    consumer.program(f'{reference}\npulumi.export("x", {reference}.value("app", "TOKN"))')
    text = consumer.preview(fails=True)
    assert 'has no key "TOKN"' in text
    assert 'did you mean "TOKEN"?' in text

    consumer.program(f'pulumi.export("x", {reference}.value("private", "KEY"))')
    assert 'it has: "app"' in consumer.preview(fails=True)


def test_warnings_and_slow_fetches_show_in_a_preview(project, op):
    op.data["latency"] = 2.5
    op.item("db", {"password": CANARY})
    entry = {"uri": "op://h/prod/db", "items": items("password")}
    project.manifest("db", provider="", secrets=[entry], entry={"name": None})
    text = project.pulumi("preview")
    assert "warning: tazuna.yaml:8:5: this manifest has no name" in text
    assert 'fetching from "default-op"' in text
