"""`import secrets`, from a real API server to the real Vault, real sops and the stand-in op."""

import base64
import gzip
import json
import shutil

import pytest

from devtools.certificates import self_signed
from devtools.proxy import json_reply
from tazuna_pulumi.providers.vault.storing import Storage
from tests.e2e.harness import OWNER
from tests.onboarding.moving_in import (
    METADATA,
    age_recipient,
    create_odd_secrets,
    empty_destination,
)
from tests.support import CANARY, assert_no_canary, decoded

MOVED = ("-f", "moved/tazuna.yaml")


@pytest.fixture
def to(request, repo):
    return lambda kind: empty_destination(kind, request, repo)


@pytest.fixture
def move(repo, live, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))
    common = ("import", "secrets", "--namespace", live.name, "--out", "moved")
    return lambda uri, *flags: repo.run(*common, "--to", uri, *flags)


def forget_the_files(repo):
    """As after an import that was cut off before it wrote them."""
    shutil.rmtree(repo.folder / "moved" / "genesissecrets")
    (repo.folder / "moved" / "tazuna.yaml").unlink()


def names(repo):
    return sorted(secret.partition("/")[2] for secret in repo.secrets(*MOVED))


KINDS = pytest.mark.parametrize("kind", ["vault2", "vault1", "op", "sops"])


@KINDS
def test_every_byte_comes_back_and_no_file_has_a_value(repo, live, move, to, kind):
    secrets = create_odd_secrets(live)
    result = move(to(kind), "--keep-annotation=note", "--keep-annotation=null")
    assert result.code == 0
    assert result.err.startswith(f'notice: "notesPlain", "true" of "{live.name}/app" may be an')
    assert result.err.count("\n") == 1
    assert (repo.folder / f"moved/genesissecrets/{live.name}/app.yaml").read_text().count(
        "verbatim"
    ) == 2
    built = {name.partition("/")[2]: each for name, each in repo.secrets(*MOVED).items()}
    assert {name: decoded(each) for name, each in built.items()} == secrets
    assert built["app"]["metadata"] == {"namespace": live.name, "name": "app", **METADATA}
    assert built["app"]["type"] == "example.com/odd"
    assert repo.warnings("build", "--show-secrets", *MOVED) == ""
    assert repo.run("diff", *MOVED).code == 0
    files = "".join(path.read_text() for path in repo.folder.rglob("*") if path.is_file())
    assert_no_canary(files)
    assert "last-applied" not in files


@KINDS
def test_an_equal_item_is_reused_and_another_one_is_an_error(repo, live, move, to, kind):
    create_odd_secrets(live)
    uri = to(kind)
    assert move(uri).out.count("(new)") == 2
    assert f'writes the Secret "{live.name}/app" already' in move(uri).err
    forget_the_files(repo)
    assert move(uri).out.count("(reused)") == 2

    forget_the_files(repo)
    live.edit("app", password=f"{CANARY}2")
    refused = move(uri)
    assert refused.code == 1
    assert f'exists, and differs from the Secret "{live.name}/app" in "password"' in refused.err
    assert not (repo.folder / "moved" / "tazuna.yaml").exists()


@KINDS
def test_a_dry_run_stores_and_writes_nothing(repo, live, move, to, kind):
    live.create("app", {"A": CANARY})
    uri = to(kind)
    assert "would store 1 item and write 2 files" in move(uri, "--dry-run").out
    assert not (repo.folder / "moved").exists()
    assert "(new)" in move(uri).out


def test_one_item_that_differs_stops_all_of_them(live, move, to, vault):
    for name in "abc":
        live.create(name, {"A": CANARY})
    folder = (uri := to("vault2")).removeprefix("vault://secret/") + f"/{live.name}"
    vault.secrets.kv.v2.create_or_update_secret(f"{folder}/b", {"A": CANARY, "more": None})
    assert 'in "more"' in move(uri).err
    vault.secrets.kv.v2.delete_latest_version_of_secret(f"{folder}/b")
    assert "exists, as a deleted version" in move(uri).err
    assert vault.secrets.kv.v2.list_secrets(folder)["data"]["keys"] == ["b"]


def test_what_someone_stores_meanwhile_is_not_overwritten(repo, live, move, to, vault, monkeypatch):
    live.create("app", {"A": CANARY})
    path = (uri := to("vault2")).removeprefix("vault://secret/") + f"/{live.name}/app"
    vault.secrets.kv.v2.create_or_update_secret(path, {"A": "theirs"})
    monkeypatch.setattr(Storage, "examine", lambda *_: {})
    assert 'does not give back "A" exactly' in move(uri).err
    assert vault.read(f"secret/data/{path}")["data"]["data"] == {"A": "theirs"}
    assert not (repo.folder / "moved").exists()


def test_a_token_that_may_only_read(live, move, to, vault, monkeypatch):
    live.create("app", {"A": CANARY})
    vault.sys.create_or_update_policy("reader", 'path "secret/*" {capabilities = ["read"]}')
    token = vault.auth.token.create(policies=["reader"])["auth"]["client_token"]
    monkeypatch.setenv("VAULT_TOKEN", token)
    assert "needs a policy that creates it" in move(to("vault2")).err


def test_a_create_that_seems_to_fail_is_not_repeated(repo, live, move, to, op):
    for name in "ab":
        live.create(name, {"A": CANARY})
    uri = to("op")
    op.fail("(500) (Internal Server Error)", when="create", times=1, after=0)
    assert f'did not confirm the new item "{live.name}.a"' in move(uri).err
    assert move(uri).code == 0
    titles = [item["title"] for item in json.loads(op.path.read_text())["vaults"][0]["items"]]
    assert titles == ["unrelated", f"{live.name}.a", f"{live.name}.b"]
    assert_no_canary(json.dumps(op.calls()))


def test_sops_must_encrypt_every_value(repo, live, move, to):
    live.create("app", {"password": CANARY, "token": f"ENC[{CANARY}]"})
    uri, rule = to("sops"), {"age": age_recipient(), "encrypted_regex": "^password$"}
    repo.write(".sops.yaml", {"creation_rules": [rule]})
    assert f'sops leaves in clear: "{live.name}/app.token"' in move(uri).err
    repo.write(".sops.yaml", {"creation_rules": [rule | {"path_regex": "other"}]})
    assert "a rule for that file in a .sops.yaml" in move(uri).err
    assert not (repo.folder / "moved").exists()


@pytest.mark.parametrize("kind", ["vault2", "sops"])
def test_a_second_import_adds_to_the_project(repo, live, move, to, kind):
    live.create("a", {"A": CANARY})
    uri = to(kind)
    assert move(uri).code == 0
    before = (repo.folder / "moved/tazuna.yaml").read_text()
    live.create("b", {"B": CANARY})
    uri = uri.replace("values.enc", "{{ more }}.enc")
    assert "and add to moved/tazuna.yaml" in move(uri, "--dry-run").out
    assert (repo.folder / "moved/tazuna.yaml").read_text() == before
    result = move(uri)
    assert (result.code, "init" in result.out) == (0, False)
    assert f'skipped "{live.name}/a": the manifest "a" writes' in result.err
    built = [decoded(each) for each in repo.secrets(*MOVED).values()]
    assert built == [{"A": CANARY.encode()}, {"B": CANARY.encode()}]


def test_a_sops_file_is_never_changed(repo, live, move, to, sops):
    live.create("app", {"A": CANARY})
    uri, file = to("sops"), repo.write("moved/values.enc.yaml", "mine: a\n")
    assert '"moved/values.enc.yaml" is in the way' in move(uri).err
    sops(file)
    before = file.read_bytes()
    assert f'is in the way: it lacks "{live.name}/app"' in move(uri).err
    assert file.read_bytes() == before
    assert "one of the files that --out is to get" in move("sops://moved/tazuna.yaml").err
    assert move("sops://{{ odd }} name.json").code == 0
    assert repo.data(*MOVED) == {"A": CANARY.encode()}


def test_what_others_own_is_skipped_and_listed(repo, live, move, to):
    owner = {"apiVersion": "v1", "kind": "Secret", "name": "app"}
    owner["uid"] = live.create("app", {"A": "1"})["metadata"]["uid"]
    account = {"kubernetes.io/service-account.name": "a"}
    skipped = {
        "token": {"kind": "kubernetes.io/service-account-token", "annotations": account},
        "release": {"kind": "helm.sh/release.v1"},
        "owned": {"ownerReferences": [owner]},
        "issued": {"annotations": {"cert-manager.io/certificate-name": "a"}},
        "managed": {"annotations": {OWNER: "a"}},
        "frozen": {},
    }
    for name, more in skipped.items():
        live.create(name, {"A": CANARY}, **more)
    live.kubectl("patch", "secret", "frozen", "-p", '{"immutable": true}')
    result = move(to("vault2"))
    assert [name for name in skipped if f'skipped "{live.name}/{name}": ' not in result.err] == []
    assert (result.code, names(repo)) == (0, ["app"])


def test_selecting(repo, live, move, to):
    for name, team in (("db-1", "a"), ("db-2", "b"), ("mail", "a")):
        live.create(name, {"A": "1"}, labels={"team": team})
    uri = to("vault2")
    assert "refuses the label selector" in move(uri, "--selector", "a b c").err
    assert "not a supported regular expression" in move(uri, "--name-regex", "(").err
    assert "has no such Secret to import" in move(uri, "--name-regex", "^b").err
    result = move(
        uri, "-n", "absent", "--selector", "team in (a)", "--name-regex", "b-", "--context=a"
    )
    assert 'no Secret in the namespace "absent" is selected' in result.err
    assert "pulumi config set kubernetes:context a\n" in result.out
    assert names(repo) == ["db-1"]
    user = str(repo.write("user", live.user("get")))
    assert 'the verb "list"' in move(uri, "--kubeconfig", user).err


def test_metadata_that_holds_a_value_stays_out_of_the_files(repo, live, move, to):
    annotations = {"copy": f"x {CANARY}", "kapp.k14s.io/original": "{}", "user": "admin"}
    annotations["odd"] = "\x85"
    live.create("app", {"A": f"{CANARY}\n", "user": "admin"}, annotations=annotations)
    result = move(to("vault2"), *(f"--keep-annotation={name}" for name in annotations))
    assert 'out of the files: "copy", "kapp.k14s.io/original", "odd"' in result.err
    (secret,) = repo.secrets(*MOVED).values()
    assert secret["metadata"]["annotations"] == {"user": "admin"}


@pytest.mark.parametrize("uri", ["aws://a", "op://vault", "op://h/v/i", "vault://", "sops://a.env"])
def test_a_wrong_destination(move, uri):
    result = move(uri)
    assert result.code == 1
    assert result.err.startswith("error: --to ")


def test_a_passing_error_is_retried_and_progress_shows(live, move, to, vault_proxy, monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.onboarding.reporting.QUIET_SECONDS", 0)
    live.create("app", {"A": CANARY})
    failures = [json_reply(503, {})]
    vault_proxy.intercept = lambda seen: failures.pop() if seen.body and failures else None
    assert "stored item 1 of 1" in move(to("vault2")).err
    assert failures == []


def test_only_annotations_that_are_known_to_be_harmless_are_copied(repo, live, move, to):
    packed = base64.b64encode(gzip.compress(CANARY.encode())).decode()
    harmless = {"helm.sh/resource-policy": "keep", "reloader.stakater.com/match": "true"}
    others = {
        "example.com/older-value": f"{CANARY}-before",
        "openshift.io/token-secret.value": f"{CANARY}-token",
        "qbec.io/last-applied": packed,
    }
    claims = {
        "argocd.argoproj.io/tracking-id": "shop:/Secret:shop/app",
        "operator.1password.io/item-path": "vaults/a/items/b",
        "replicator.v1.mittwald.de/replicate-from": "other/app",
    }
    labels = {"team": "shop", "kapp.k14s.io/app": "1"}
    live.create("app", {"A": "1"}, annotations=harmless | others | claims, labels=labels)
    said = move(to("vault2")).err
    assert f"stay out of the files: {json.dumps(list(others))[1:-1]}" in said
    tools = "Argo CD and 1Password's operator and kubernetes-replicator"
    assert f"let {tools} write or prune it: {json.dumps(list(claims))[1:-1]}" in said
    assert 'let kapp write or prune it: "kapp.k14s.io/app"' in said
    (secret,) = repo.secrets(*MOVED).values()
    assert (secret["metadata"]["annotations"], secret["metadata"]["labels"]) == (
        harmless,
        {"team": "shop"},
    )


def test_a_tls_secret_in_doubt_is_imported_verbatim(repo, live, move, to):
    data = {"tls.crt": self_signed()[0], "tls.key": self_signed()[1]}
    live.create("app", data, kind="kubernetes.io/tls")
    assert move(to("vault2")).code == 0
    assert repo.data(*MOVED) == {key: text.encode() for key, text in data.items()}


@pytest.mark.parametrize("place", ["config", "metadata/{}/second"])
def test_nothing_is_stored_where_vault_would_let_it_expire(repo, live, move, vault, kv, place):
    mount = kv(2)
    vault.write_data(f"{mount}/{place.format(live.name)}", data={"delete_version_after": "720h"})
    for name in ("first", "second"):
        live.create(name, {"A": CANARY})
    result = move(f"vault://{mount}")
    assert result.code == 1
    assert 'has "delete_version_after", so the values would expire' in result.err
    assert vault.read(f"{mount}/data/{live.name}/first") is None


def test_a_token_that_may_not_ask_stops_at_the_first_that_expires(
    repo, live, move, vault, kv, monkeypatch
):
    mount = kv(2)
    vault.write_data(f"{mount}/config", data={"delete_version_after": "720h"})
    policy = {"path": {f"{mount}/data/*": {"capabilities": ["read", "create"]}}}
    vault.sys.create_or_update_acl_policy(mount, json.dumps(policy))
    monkeypatch.setenv(
        "VAULT_TOKEN", vault.auth.token.create(policies=[mount])["auth"]["client_token"]
    )
    for name in ("first", "second"):
        live.create(name, {"A": CANARY})
    for _ in range(2):
        assert 'will expire, because of "delete_version_after"' in move(f"vault://{mount}").err
    assert vault.read(f"{mount}/data/{live.name}/second") is None
    assert not (repo.folder / "moved").exists()


def test_a_binary_value_that_vault_cannot_hold_is_refused_first(repo, live, move, vault, kv):
    mount = kv(2)
    for name, size in {"fits": 768 * 1024, "large": 768 * 1024 + 1}.items():
        live.create(name, {"A": "\0" + "a" * (size - 1)})
    assert "is binary and larger than 768 KiB" in move(f"vault://{mount}").err
    assert vault.read(f"{mount}/data/{live.name}/fits") is None
    assert move(f"vault://{mount}", "--name-regex=fits").code == 0
