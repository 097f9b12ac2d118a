"""`.Environment` and `.Vars` in GenesisSecrets."""

import json

import pytest

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.infra.sdk import unknown
from tests.mocks import ready_made_program, refusal, run
from tests.support import CANARY, decoded, items, output

REGISTRY = {"server": "{{ .Vars.app }}.example.com", "usernameKey": "K", "passwordKey": "K"}


def own(**variables):
    return {"genesisSecret": {"vars": variables}}


def test_later_variables_win(repo):
    repo.spec["vars"] = dict.fromkeys("abcd", "spec")
    repo.spec["environments"] = {"prod": {"vars": dict.fromkeys("bcd", "prod")}, "dev": None}
    template = {"OUT": "{{ .Vars.a }} {{ .Vars.b }} {{ .Vars.c }} {{ .Vars.d }}"}
    repo.manifest("app", templates=template, entry=own(c="manifest", d="manifest"))
    assert repo.data("-e", "prod", "--var", "d=a=b") == {"OUT": b"spec prod manifest a=b"}
    assert repo.data("-e", "dev") == {"OUT": b"spec spec manifest manifest"}

    def program():
        return TazunaSecrets("app", environment="prod", vars={"d": "caller"}).values["app"]

    assert run(program)[0]["OUT"][0] == "spec prod manifest caller"
    config = {"project:environment": "dev", "project:vars": '{"a": 1.10, "d": true}'}
    secret = run(ready_made_program, config=config)[1][
        "kubernetes:core/v1:Secret", "tazuna/default/app"
    ]
    assert decoded({"data": secret["data"]["value"]}) == {"OUT": b"1.10 spec manifest true"}


def test_one_file_serves_two_manifests_in_every_field(repo, op):
    op.item("shop", {"shop-key": "1"}, vault="PROD")
    op.item("mail", {"mail-key": "2"}, vault="PROD")
    repo.spec |= {"environments": {"prod": {}}, "vars": {"source": "default-op"}}
    entry = {
        "uri": "op://h/{{ .Environment | upper }}/{{.Vars.app}}",
        "items": {"{{ .Vars.app }}-key": {"mapTo": "K"}},
    }
    repo.manifest(
        "shop",
        entry=own(app="shop"),
        provider="{{ .Vars.source }}",
        secrets=[entry, entry | {"provider": "{{ .Vars.source }}"}],
        dockerRegistry=REGISTRY,
        outputs=[
            output("{{ .Vars.app }}-db", "{{ .Environment }}", labels={"app": "{{ .Vars.app }}"}),
            output("pull", None, namespaces=["{{ .Vars.app }}"]),
        ],
    )
    repo.manifests["mail"] = repo.manifests["shop"] | {"name": "mail"} | own(app="mail")
    repo.save()
    assert repo.warnings("check", "--strict") == ""
    secrets = repo.secrets("-e", "prod")
    assert list(secrets) == ["prod/shop-db", "shop/pull", "prod/mail-db", "mail/pull"]
    assert secrets["prod/mail-db"]["metadata"]["labels"] == {"app": "mail"}
    data = decoded(secrets["mail/pull"])
    assert (data["K"], *json.loads(data[".dockerconfigjson"])["auths"]) == (
        b"2",
        "mail.example.com",
    )


@pytest.mark.parametrize(
    "text", ['a: [b, "c"] #d\n- e', "{{ .Vars.other }}", "{{ .K }}", "0123", ""]
)
def test_a_variable_is_text_and_neither_yaml_nor_a_template(repo, text):
    templates = {"OUT": "<{{ .Vars.app }}>"}
    repo.manifest("app", static={"K": "k"}, templates=templates, dockerRegistry=REGISTRY)
    data = repo.data("--var", f"app={text}")
    assert data["OUT"] == f"<{text}>".encode()
    assert list(json.loads(data[".dockerconfigjson"])["auths"]) == [f"{text}.example.com"]


@pytest.mark.parametrize("entry", [{"all": True}, {"items": items("Environment", "Vars")}])
def test_a_key_never_takes_the_place_of_a_variable(repo, entry):
    repo.write("secrets.env", "Environment=key\nVars=too\n")
    repo.spec |= {"environments": {"prod": {}}, "vars": {"a": "1"}}
    for template in "{{ .Environment }}", "{{ .Vars.a }}":
        repo.manifest("app", secrets=[entry], templates={"OUT": template})
        assert "may mean the variable, or the key of that name" in repo.errors(
            "build", "-e", "prod"
        )
    templates = {"OUT": '{{ index . "Environment" }} {{ index . "Vars" }}'}
    repo.manifest("app", secrets=[entry], templates=templates)
    assert repo.data("-e", "prod")["OUT"] == b"key too"


@pytest.mark.parametrize(
    "spec",
    [
        lambda text: {"provider": text},
        lambda text: {"secrets": [{"uri": text, "all": True}]},
        lambda text: {"outputs": [output(text)]},
        lambda text: {"outputs": [output("a", text)]},
        lambda text: {"outputs": [output("a", None, namespaces=["a", text])]},
        lambda text: {"outputs": [output("a", labels={"a": text})]},
        lambda text: {"outputs": [output("a", type=text)]},
        lambda text: {"dockerRegistry": REGISTRY | {"server": text}},
        lambda text: {"templates": {"A": text}},
        lambda text: {"templates": {"A": text}, "secrets": [{"all": True}]},
        lambda text: {
            "templates": {"A": f"{{{{ if .B }}}}{{{{ .C }}}}{{{{ else }}}}{text}{{{{ end }}}}"},
            "secrets": [{"items": items("B")}],
        },
    ],
)
def test_an_undefined_variable_is_one_located_error_in_check(repo, spec):
    repo.spec["environments"] = {"dev": {"vars": {"vault": "env"}}, "prod": {"vars": {"valt": ""}}}
    repo.manifest("app", static={"K": "k"}, **spec("{{ .Vars.vault }}"))
    lines = (repo.folder / "app.yaml").read_text().split("\n")
    (line,) = (number for number, text in enumerate(lines, 1) if ".Vars" in text)
    errors = repo.errors()
    assert errors.startswith(f"app.yaml:{line}:")
    assert (
        'the variable "vault" is not set for the manifest "app" in the environment "prod"' in errors
    )
    assert 'did you mean "valt"?' in errors
    assert "failed: 1 error" in errors


def test_a_variable_may_be_absent_behind_a_condition_or_a_default(repo):
    repo.spec["environments"] = {"dev": {}, "prod": {"vars": {"host": "db", "a-b": "set"}}}
    text = '{{ if eq .Environment "prod" }}{{ .Vars.host }}{{ end }} '
    text += '{{ index .Vars "a-b" | default "-" }}'
    repo.write("secrets.env", "A=1\n")
    repo.manifest("app", secrets=[{"all": True}], templates={"OUT": text})
    assert repo.warnings() == ""
    assert [repo.data("-e", each)["OUT"] for each in ("dev", "prod")] == [b" -", b"db set"]


@pytest.mark.parametrize(
    "text",
    ["{{ .Environment }}", "x{{-  .Vars.a}}", "{{ .Vars.a | upper }}", '{{ index .Vars "a-b" }}'],
)
def test_our_variables_are_an_error_in_static_and_annotations(repo, text):
    repo.manifest("app", static={"a": text}, outputs=[output("app", annotations={"a": text})])
    assert repo.errors().count("holds a variable, which is not filled in") == 2


def test_other_tools_braces_stay_text_in_static_and_annotations(repo):
    forms = ".Labels.x", "$y", ".Environment.Name", ".Values.Vars.x", "$.Vars.x", '"{{"'
    texts = {f"k{number}": f"{{{{ {form} }}}}" for number, form in enumerate(forms)}
    repo.manifest("app", static=texts, outputs=[output("app", annotations=texts)])
    (secret,) = repo.secrets().values()
    assert secret["metadata"]["annotations"] == texts
    assert decoded(secret) == {key: text.encode() for key, text in texts.items()}
    assert repo.warnings() == ""


def test_elsewhere_braces_are_always_a_template(repo, op):
    op.item("{{ odd }}", {"A": "1"})
    repo.manifest("app", provider="", secrets=[{"uri": "op://h/prod/{{ odd }}", "all": True}])
    assert 'write {{ "{{" }} for literal braces' in repo.errors()
    escaped = {"uri": 'op://h/prod/{{ "{{" }} odd }}', "all": True}
    repo.manifest("app", provider="", secrets=[escaped])
    assert repo.data() == {"A": b"1"}
    repo.manifest("app", provider="", secrets=[{"uri": "op://h/{{ .Enviroment }}/a", "all": True}])
    assert '".Enviroment"\n  did you mean "Environment"?' in repo.errors()


def test_what_is_filled_in_is_checked(repo):
    repo.manifest("app", static={"A": "1"}, outputs=[output("{{ .Vars.a }}", "{{ .Environment }}")])
    errors = repo.errors("check", "--var", "a=A/b")
    assert '"A/b" is not a valid Secret name' in errors
    assert '"" is not a valid namespace' in errors


def test_mistakes_in_setting_variables(repo, capsys):
    repo.spec["vars"] = {"vault": "a"}
    repo.manifest("app", static={"A": "1"})
    assert 'did you mean "vault"?' in repo.errors("check", "--var", "valt=b")
    assert "vars.a: error: this must be plain text, not Output" in refusal(
        lambda: TazunaSecrets("app", vars={"a": unknown()})
    )
    assert '"vars" must be a plain mapping' in refusal(lambda: TazunaSecrets("a", vars=unknown()))
    with pytest.raises(SystemExit, match="2"):
        repo.run("check", "--var", CANARY)
    assert CANARY not in capsys.readouterr().err

    repo.manifests["again"] = repo.manifests["app"] | {"name": "again"}
    repo.manifests["group"] = {"type": "parallel", "parallel": {"children": []}} | own(a="b")
    repo.save()
    errors = repo.errors()
    assert "manifests that share a file need a variable" in errors
    assert 'this "genesisSecret" has no effect here' in errors


@pytest.fixture
def from_state(repo):
    """Declares a manifest whose variable `app` comes from Terraform state."""
    state = {"version": 4, "outputs": {"a": {"value": CANARY}}, "resources": []}
    repo.write("state.json", json.dumps(state))
    backend = {"type": "local", "local": {"path": "state.json"}}
    repo.spec["tfstates"] = [{"name": "infra", "backend": backend}]
    repo.spec["vars"] = {"app": "{{ tfstate `infra` `output.a` }}"}
    return repo


def test_text_from_terraform_state_can_go_into_values(from_state):
    spec = {"static": {"K": "k"}, "templates": {"A": "{{ .Vars.app }}"}, "dockerRegistry": REGISTRY}
    from_state.manifest("app", **spec)
    assert "error" not in from_state.warnings()

    def program():
        return TazunaSecrets("app", fetch_in_preview=False).values["app"]

    assert set(run(program, preview=True)[0]) == {"K", "A", ".dockerconfigjson"}
    data = from_state.data()
    assert data["A"] == CANARY.encode()
    assert list(json.loads(data[".dockerconfigjson"])["auths"]) == [f"{CANARY}.example.com"]


@pytest.mark.parametrize("command", ["check", "build"])
@pytest.mark.parametrize("text", ["{{ .Vars.app }}", "{{ tfstate `infra` `output.a` }}"])
def test_but_nowhere_that_is_shown_in_clear(from_state, command, text):
    spec = {
        "secrets": [{"uri": f"op://h/{text}/item", "all": True}],
        "outputs": [output("app", labels={"a": text})],
    }
    from_state.manifests["app"] = {"name": "app", "type": "genesissecret"}
    from_state.manifests["app"]["genesisSecret"] = {"spec": spec}
    from_state.save()
    assert from_state.errors(command).count("text from Terraform state may be secret") == 2


def test_a_callers_variable_must_be_declared_or_used_by_some_file(repo):
    repo.spec["environments"] = {"dev": {}, "prod": {"vars": {"declared": "1"}}}
    repo.write("conf.tmpl", "{{ if false }}{{ .Vars.in_file }}{{ end }}")
    template = {"A": '{{ index .Vars "tier" | default "dev" }}'}
    repo.manifest("app", templates=template, entry={"tags": ["app"]})
    repo.manifest("other", templateFiles={"a": "conf.tmpl"}, outputs=[output("{{ .Vars.name }}")])
    repo.write("late.yaml", {"spec": {"templates": {"A": "{{ .Vars.only_prod }}"}, "outputs": []}})
    late = (
        '{{ if eq .Environment "prod" }}\n  - {type: genesissecret, path: late.yaml}\n{{ end }}\n'
    )
    text = (repo.folder / "tazuna.yaml").read_text()
    repo.write("tazuna.yaml", text.replace("  environments:", f"{late}  environments:"))

    known = [f"--var={name}=x" for name in ("tier", "declared", "in_file", "name", "only_prod")]
    assert repo.data("-e", "dev", "-t", "app", *known) == {"A": b"x"}
    errors = repo.errors("build", "-e", "dev", "-t", "app", "--var=teir=prod")
    assert 'no file declares or uses the variable "teir"\n  did you mean "tier"?' in errors


def test_a_template_that_takes_all_variables_uses_any(repo):
    repo.manifest("app", templates={"A": "{{ toJson .Vars }}"})
    assert repo.data("--var=any=1") == {"A": b'{"any":"1"}'}
