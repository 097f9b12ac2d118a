"""How YAML is read: Go's field rules, scalars as text, and files as people save them."""

import codecs

import pytest

from tests.support import CANARY

OUTPUTS = "  outputs:\n    - kubernetesSecret: {namespace: default, name: app}\n"


def static(repo, lines):
    repo.manifest("app", f"spec:\n{OUTPUTS}  static:\n{lines}".encode())


@pytest.mark.parametrize(
    "typed", ["NO", "on", "0123", "1.10", "12:30", "2024-01-01", "true", "1e3", "0x1F", "1_000"]
)
def test_a_scalar_stays_the_text_that_was_typed(repo, typed):
    static(repo, f"    KEY: {typed}\n    {typed.replace(':', '')}: x\n")
    assert repo.data() == {"KEY": typed.encode(), typed.replace(":", ""): b"x"}


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("'null'", "null"),
        ("!!str null", "null"),
        ("!!binary aGk=", "hi"),
        ("""'a$b #c=d''e"f'""", "a$b #c=d'e\"f"),
        ("合言葉", "合言葉"),
        (
            '"-----BEGIN K-----\\nAA\\n-----END K-----\\n"',
            "-----BEGIN K-----\nAA\n-----END K-----\n",
        ),
        (
            "|\n      -----BEGIN K-----\n      -----END K-----",
            "-----BEGIN K-----\n-----END K-----\n",
        ),
        ("'{{ .Values.a }}'", "{{ .Values.a }}"),
    ],
)
def test_written_forms_of_a_value(repo, typed, value):
    static(repo, f"    KEY: {typed}\n")
    assert repo.data() == {"KEY": value.encode()}


@pytest.mark.parametrize("typed", ["", "null", "~", "#password", "&password"])
def test_a_null_static_value_is_an_error(repo, typed):
    static(repo, f"    KEY: {typed}\n")
    assert 'app.yaml:5:5: error: "KEY" is null' in repo.errors()


def test_field_names_match_in_any_letter_case_but_keys_keep_theirs(repo):
    repo.write("secrets.env", "Key=1\n")
    repo.manifest(
        "app",
        """
        SPEC:
          Provider: env
          secrets: [{PREFERLABEL: yes, Items: {Key: {mapto: MixedCase}}}]
          Outputs: [{kubernetessecret: {NameSpace: default, NAME: app}}]
        """,
    )
    repo.write(
        "tazuna.yaml",
        """
        Spec:
          PROVIDERS: [{Name: env, Type: envfile, EnvFile: {Path: secrets.env}}]
          Manifests: [{NAME: app, Type: genesissecret, PATH: app.yaml, DEPENDSON: []}]
        """,
    )
    assert repo.data() == {"MixedCase": b"1"}
    assert repo.warnings() == ""


def test_a_file_from_tazunas_generator_is_read_without_a_warning(repo, op):
    op.item("app", {"token": "1"})
    repo.manifest(
        "app",
        """
        spec:
          outputs:
          - kubernetesSecret:
              annotations: null
              context: ""
              labels: null
              name: app
              namespace: default
              type: ""
          provider: ""
          secrets:
          - items:
              token:
                mapTo: token
            preferLabel: true
            uri: op://example.1password.com/prod/app
        """,
    )
    assert repo.warnings("check", "--strict") == ""
    assert repo.secrets()["default/app"] == {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"namespace": "default", "name": "app"},
        "type": "Opaque",
        "data": {"token": "MQ=="},
    }


def test_an_unknown_field_is_an_error_with_the_nearest_name(repo):
    static(repo, "    A: b\n  secrts: []\n")
    assert (
        'app.yaml:6:3: error: unknown field "secrts"\n  did you mean "secrets"?\n' in repo.errors()
    )


def test_anchors_and_merges(repo):
    repo.manifest(
        "app",
        """
        metadata: {first: &first {A: "1", B: "1"}, second: &second {B: "2", C: "2", D: "2"}}
        spec:
          static: {<<: [*first, *second], C: &three "3", E: *three}
          outputs: [{kubernetesSecret: {namespace: default, name: app}}]
        """,
    )
    assert repo.data() == {"A": b"1", "B": b"1", "C": b"3", "D": b"2", "E": b"3"}


@pytest.mark.parametrize(
    ("static", "differs"),
    [
        ("{A: own, <<: {A: merged}}", True),
        ("{A: own, <<: [{B: b}, {A: merged}]}", True),
        ("{<<: {A: own}, <<: {A: second}}", True),
        ("{<<: {A: merged}, A: own}", False),
        ("{<<: [{A: own}, {A: second}]}", False),
        ("{A: own, <<: {A: own, B: b}}", False),
    ],
)
def test_a_merge_that_tazuna_reads_differently_is_an_error(repo, static, differs):
    repo.manifest("app", f"spec:\n{OUTPUTS}  static: {static}\n")
    if differs:
        assert 'error: "A" is set before this "<<" too' in repo.errors()
    else:
        assert repo.data()["A"] == b"own"


CLEAN = f"---\nspec:\n{OUTPUTS}  static:\n    KEY: |-\n      一行目\n      two\n"


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.rstrip().encode(),
        f"{CLEAN}---\n# nothing\n".encode(),
    ],
    ids=["bom", "crlf", "powershell", "utf-16-be", "no final newline", "empty second document"],
)
def test_an_ordinary_file_reads_like_a_clean_one(repo, saved):
    repo.manifest("app", saved)
    assert repo.data() == {"KEY": "一行目\ntwo".encode()}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("    A: 1\n    A: 2\n", 'app.yaml:6:5: error: duplicate key "A"'),
        ("    A: 1\n  STATIC: {}\n", '6:3: error: "static" is set twice, in different letter case'),
        (f"    A: 1\n---\nspec: {CANARY}\n", "app.yaml:7:1: error: a second YAML document"),
        (f"\tA: {CANARY}\n", "app.yaml:5:1: error: this line is indented with a tab"),
        (f"    A: *{CANARY}\n", 'app.yaml:5:8: error: "*" starts a YAML alias'),
        (f"    A: !{CANARY}\n", 'app.yaml:5:8: error: "!" starts a YAML tag'),
        (f"    A: @{CANARY}\n", "app.yaml:5:8: error: invalid YAML"),
        (f"    A: {CANARY}: x\n", "app.yaml:5:26: error: invalid YAML"),
        (f"    A: [{CANARY}]\n", 'app.yaml:5:8: error: "A" must be text'),
        (f"    A: {{{CANARY}}}\n", 'app.yaml:5:8: error: "A" must be text'),
        (f"    A: {CANARY}\x07\n", "app.yaml:5:1: error: this line has a control character"),
        ("    <<: text\n", '5:9: error: "<<" takes a mapping'),
        (
            f"    A: -----BEGIN KEY-----\n{CANARY}\n-----END KEY-----\n",
            "app.yaml:6:1: error: an unquoted PEM block",
        ),
        (
            f"    A: '-----BEGIN KEY-----\n      {CANARY}\n      -----END KEY-----'\n",
            "app.yaml:5:8: error: YAML joins the lines of this PEM block",
        ),
    ],
)
def test_a_doubtful_file_gets_its_cause_and_line_but_is_not_quoted(repo, lines, message):
    static(repo, lines)
    assert message in repo.errors()


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("shift_jis", "app.yaml:7: error: this line is not valid UTF-8"),
        ("utf-32", "app.yaml:1: error: this line has NUL bytes"),
    ],
)
def test_another_encoding_is_named(repo, encoding, message):
    repo.manifest("app", CLEAN.encode(encoding))
    assert message in repo.errors()


def test_the_size_limit(repo):
    repo.manifest("app", CLEAN.encode().ljust(16 * 1024 * 1024, b"#"))
    assert repo.warnings() == ""
    repo.manifest("app", CLEAN.encode().ljust(16 * 1024 * 1024 + 1, b"#"))
    assert "app.yaml: error: the file is larger than the limit of 16 MiB" in repo.errors()


def test_the_node_limit(repo):
    repo.manifest("app", f"{CLEAN}metadata: [{'1,' * 7_000_000}]".encode())
    assert "limit of 1,000,000" in repo.errors()


def test_the_nesting_limit(repo):
    def nest(depth, inner=""):
        return "[" * depth + inner + "]" * depth

    repo.manifest("app", f"{CLEAN}metadata: {nest(63)}".encode())
    assert repo.warnings() == ""
    for deep in (nest(64), nest(100_000), f"[&a {nest(40)}, {nest(40, '*a')}]"):
        repo.manifest("app", f"{CLEAN}metadata: {deep}".encode())
        assert "nested deeper than the limit of 64 levels" in repo.errors()


def test_the_alias_limit(repo):
    levels = "".join(f"  - &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    repo.manifest("app", f"{CLEAN}metadata:\n  - &a0 x\n{levels}".encode())
    assert "aliases expand to more than the limit of 16 MiB" in repo.errors()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```yaml\nspec: {}\n```\n", "app.yaml:1:1: error: this line is a Markdown code fence"),
        ("kind:\xa0x\nspec: {}\n", "app.yaml:1:6: error: this is a no-break or full-width space"),
        ("spec:\n  a: b\n\u3000c\n", "app.yaml:3:1: error: this is a no-break or full-width space"),
    ],
)
def test_leftovers_of_copying_are_named(repo, text, message):
    repo.manifest("app", text.encode())
    assert message in repo.errors()
