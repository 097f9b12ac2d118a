"""What only the package has: other languages, its own inputs, and a move from the class."""

import json
import shutil
import subprocess
import sys

import pytest

from tazuna_pulumi import __version__
from tests.e2e.harness import OWNER, Namespace
from tests.support import CANARY, ROOT, assert_no_warning, items, output

pytestmark = [pytest.mark.matrix, pytest.mark.once("the programs use the package already")]

SECRET = "kubernetes:core/v1:Secret"
EXPORTING = """
    const { values, names, revisions, secrets } = new Secrets("app", %s);
    return { values, names, revisions, secrets };
"""


def test_deploy_rotate_and_be_refused(project, live):
    secret = f"{live.name}/app"
    project.values(TOKEN="first", __inner="x")
    project.node(EXPORTING % "{}")
    assert "+ kubernetes:core/v1:Secret: (create)" in project.in_node("preview")
    project.in_node("up")
    uid, before = live.uid(), project.outputs()
    summary = {"namespace": live.name, "name": "app", "type": "Opaque", "manifest": "app"}
    summary |= {"keys": ["TOKEN", "__inner"], "revision": before["revisions"][secret]}
    assert before["secrets"] == {secret: summary}
    assert (before["names"], before["values"]) == ({secret: "app"}, {"app": live.data()})
    shown = json.loads(project.pulumi("stack", "output", "--json"))
    assert [name for name, value in shown.items() if value == "[secret]"] == ["values"]

    project.values(TOKEN=CANARY)
    project.in_node("up")
    assert (live.data(), live.uid()) == ({"TOKEN": CANARY}, uid)
    assert (after := project.outputs())["revisions"] != before["revisions"]
    project.pulumi("refresh", "--yes", "--expect-no-changes")

    project.write("secrets.env", f"TOKN={CANARY}\n")
    project.manifest("other", static={"no good": "1"})
    said = project.in_node("up", fails=True)
    assert 'did you mean "TOKN"?' in said
    assert '"no good" is not a valid Secret key' in said
    assert "Traceback" not in said
    assert (live.data(), project.outputs()) == ({"TOKEN": CANARY}, after)


def test_a_program_that_catches_the_error_deletes_nothing(project, live):
    project.values(TOKEN=CANARY)
    project.node("""
        for (const event of ["unhandledRejection", "uncaughtException"]) {
            process.removeAllListeners(event).on(event, () => {});
        }
        new Secrets("app", { guardDeletes: false });
    """)
    project.in_node("up")
    (project.folder / "secrets.env").unlink()
    target = project.urn("Secret", f"app/{live.name}/app")
    for options in ({"continueOnError": True}, {"target": [target]}):
        assert "cannot read secrets.env" in project.in_node("up", fails=True, **options)
        assert live.data() == {"TOKEN": CANARY}


def test_two_components_at_once_in_a_plugin_that_has_loaded_nothing_yet(project, live):
    for name in "ab":
        project.manifest(name, static={"A": name}, entry={"tags": [name]})
    project.node('new Secrets("one", { tags: ["a"] }); new Secrets("two", { tags: ["b"] });')
    project.in_node("up")
    assert len({each["metadata"]["annotations"][OWNER] for each in live.all().values()}) == 2


def test_a_stack_moves_from_the_class_to_the_package(project, live):
    project.values(TOKEN=CANARY)
    project.provider("random", "generated", values={"db": {}})
    previous = {"db.previous": {"mapTo": "old", "optional": True}}
    project.manifest("db", provider="random", secrets=[{"items": items("db") | previous}])
    project.component()
    project.up()
    first, secrets, outputs = project.learn(live, "db"), live.all(), project.outputs()

    project.node(EXPORTING % "{}")
    project.in_node("up", expectNoChanges=True)
    assert live.all() == secrets
    assert {name: project.outputs()[name] for name in outputs} == outputs
    assert not [kind for kind, _ in project.resources() if "python" in kind]

    (project.folder / "secrets.env").unlink()
    project.provider("random", "generated", values={"db": {"rotation": "2"}})
    project.node(EXPORTING % '{ only: ["db"] }')
    project.in_node("up")
    assert project.learn(live, "db")["old"] == first["db"]
    assert project.outputs()["values"]["app"] == {"TOKEN": CANARY}
    project.destroy()
    assert live.all() == {}


def test_a_spec_late_inputs_options_adoption_and_a_move(project, live, elsewhere):
    live.create("app", {"late": CANARY, "port": "5432", "db": "made-by-hand"})
    uid = live.uid()
    entries = [{"provider": "stack", "all": True}, {"provider": "random", "items": items("db")}]
    genesis = {"secrets": entries, "outputs": [output("{{ .Vars.name }}", live.name)]}
    spec = {
        "providers": [
            {"name": "stack", "type": "pulumi"},
            {
                "name": "random",
                "type": "generated",
                "generated": {"values": {"db": {"length": 20}}},
            },
        ],
        "manifests": [{"name": "app", "type": "genesissecret", "genesisSecret": {"spec": genesis}}],
    }
    project.values("source", TOKEN=CANARY)
    project.kubeconfig(live.cluster.config(), elsewhere.cluster.config(), current="a")
    program = f"""
        const source = new Secrets("source");
        const inputs = {{ stack: {{ late: source.values.source.TOKEN, port: 5432 }} }};
        const options = {{ retainOnDelete: true, customTimeouts: {{ create: "7m" }} }};
        const common = {{ spec: {json.dumps(spec)}, vars: {{ name: "app" }}, inputs }};
        new Secrets("app", {{ ...common, %s }}, options);
    """
    project.node(program % "adopt: true")
    project.in_node("preview")
    project.in_node("up")
    assert (live.uid(), live.data()["db"]) == (uid, "made-by-hand")
    ours = project.resources()[SECRET, f"app/{live.name}/app"]
    assert (ours["retainOnDelete"], ours["customTimeouts"]) == (True, {"create": 420})
    assert project.urn(":Secrets", "source") in ours["dependencies"]

    project.node(program % 'context: pulumi.output("b")')
    assert "switch the context back" in project.in_node("up", fails=True)
    text = json.dumps(elsewhere.cluster.config())
    project.node(program % f"kubeconfig: {text}, moveToCluster: {elsewhere.cluster.server!r}")
    project.canaries.add(elsewhere.cluster.config()["users"][0]["user"]["token"])
    project.in_node("up")
    assert elsewhere.data() == live.data()


def test_wrong_inputs(project, live):
    project.values(TOKEN=CANARY)
    for inputs, message in {
        '{ tag: ["a"] }': 'did you mean "tags"?',
        '{ tags: pulumi.secret(["a"]), adopt: "yes" }': '"tags" must be a list of names',
        "{ vars: { version: 1.0 } }": "write it as text",
    }.items():
        project.node(EXPORTING % inputs)
        assert message in project.in_node("preview", fails=True)
    project.node(EXPORTING % "{}")
    project.config("retainOnDelete", "true")
    assert "which this program would ignore" in project.in_node("up", fails=True)
    assert live.all() == {}


def test_the_schema_gives_a_python_sdk_that_deploys(project, live):
    plugin = shutil.which("pulumi-resource-tazuna")
    project.pulumi("package", "gen-sdk", plugin, "--language=python", "--out=sdk")
    metadata = f"Name: pulumi_tazuna\nVersion: {__version__}\n"
    project.write("sdk/python/pulumi_tazuna.dist-info/METADATA", metadata)
    project.values(TOKEN=CANARY)
    project.program("""
        import sys
        sys.path.append("sdk/python")
        import pulumi_tazuna

        mine = k8s.Provider("mine", context="a")
        app = pulumi_tazuna.Secrets("app", opts=ResourceOptions(providers=[mine]))
        pulumi.export("keys", app.secrets.apply(lambda all: [each.keys for each in all.values()]))
        pulumi.export("values", app.values)
    """)
    project.pulumi("up", "--yes")
    assert project.outputs() == {"keys": [["TOKEN"]], "values": {"app": live.data()}}
    own = project.resources()["pulumi:providers:kubernetes", "app"]
    assert project.urn("providers:kubernetes", "mine") in own["dependencies"]


@pytest.mark.skipif(not shutil.which("pulumi-language-yaml"), reason="this CLI cannot run YAML")
def test_the_yaml_example(project, cluster):
    shutil.copytree(ROOT / "examples" / "quickstart", project.folder.parent / "quickstart")
    text = (ROOT / "examples" / "yaml" / "Pulumi.yaml").read_text()
    # The plugin on PATH, in place of one that has to be installed.
    project.write("Pulumi.yaml", text.replace("packages:\n  tazuna: ../../plugin\n", ""))
    assert_no_warning(project.init("yaml").up())
    default = Namespace(cluster, "default", create=False)
    assert project.outputs()["values"] == {"app-config": default.data("app-config")}
    project.destroy()


def test_the_plugin_says_what_it_is():
    done = subprocess.run(
        [sys.executable, ROOT / "plugin"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "This is a plugin" in done.stderr
