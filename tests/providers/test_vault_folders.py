"""vault://<mount>/<folder>/*, on the real server."""

import json

import pytest

from tests.support import CANARY, decoded, items

TREE = {
    "third/stripe": {"key": CANARY, "limits": {"rate": 5}},
    "third/mail/eu": {"user": "u", "password": "p"},
    "third/mail": {"host": "h"},
    "thirdly": {"key": "beside the folder"},
}
FLAT = {"rename": [{"from": "/", "to": "_"}]}


@pytest.fixture
def ask(repo, vault, vault_proxy, kv):
    def ask(version=2, tree=TREE, folder="third/", **entry):
        mount = kv(version)
        engine = getattr(vault.secrets.kv, f"v{version}")
        for path, data in tree.items():
            engine.create_or_update_secret(path, data, mount_point=mount)
        repo.provider("source", "vault")
        entry = {"uri": f"vault://{mount}/{folder}*", **entry}
        repo.manifest("app", provider="source", secrets=[entry])
        return mount

    return ask


def reads(proxy):
    return sorted(seen.path.partition("/data/")[2] for seen in proxy.seen if "/data/" in seen.path)


@pytest.mark.parametrize("version", [1, 2])
def test_all_takes_every_secret_at_any_depth(repo, ask, version):
    ask(version, all=FLAT)
    assert repo.data() == {
        "stripe_key": CANARY.encode(),
        "stripe_limits": b'{"rate":5}',
        "mail_eu_user": b"u",
        "mail_eu_password": b"p",
        "mail_host": b"h",
    }


@pytest.mark.parametrize("version", [1, 2])
def test_the_top_of_a_mount_with_match_and_rename(repo, ask, version):
    rename = [{"from": "^(?:.*/)?([^/]+)/key$", "to": "$1"}]
    ask(version, folder="", all={"match": "/key$", "rename": rename})
    assert repo.data() == {"stripe": CANARY.encode(), "thirdly": b"beside the folder"}


def test_named_keys_read_only_their_secrets(repo, ask, vault_proxy):
    ask(items=items(**{"stripe/key": "a", "stripe/limits.rate": "b"}))
    assert repo.data() == {"a": CANARY.encode(), "b": b"5"}
    assert reads(vault_proxy) == ["third/stripe"]


def test_a_secret_that_is_also_named_is_read_once(repo, ask, vault_proxy):
    mount = ask(whole="all.json")
    repo.manifest(
        "b", provider="source", secrets=[{"uri": f"vault://{mount}/third/mail", "all": True}]
    )
    assert len(secrets := repo.secrets()) == 2
    assert reads(vault_proxy) == ["third/mail", "third/mail/eu", "third/stripe"]
    below = {path.removeprefix("third/"): TREE[path] for path in TREE if "/" in path}
    assert json.loads(decoded(secrets["default/app"])["all.json"]) == below


def test_a_slash_is_no_part_of_a_key_in_a_secret(repo, ask):
    ask(all=True)
    errors = repo.errors("build")
    assert '"stripe/key"' in errors
    assert "all.sanitize" in errors


def test_a_match_that_leaves_out_the_path(repo, ask):
    ask(all={"match": "^key$"})
    assert "a name there is <path>/<field>" in repo.errors("build")


def test_a_missing_key(repo, ask):
    ask(items=items(**{"stripe/kye": "a", "key": "b"}))
    errors = repo.errors("build")
    assert 'did you mean "stripe/key"?' in errors
    assert "as in db/password" in errors


def test_a_deleted_secret_is_passed_over_until_none_is_left(repo, ask, vault):
    mount = ask(folder="third/", tree={"third/a": {"k": "1"}, "third/b": {"k": "2"}}, all=FLAT)
    vault.delete(f"{mount}/data/third/a")
    assert repo.data() == {"b_k": b"2"}
    vault.delete(f"{mount}/data/third/b")
    assert "does not exist, or has no secret" in repo.errors("build")


def test_a_missing_folder_is_an_error_even_for_optional_keys(repo, ask):
    ask(folder="fourth/", items={"a/b": {"mapTo": "k", "optional": True}})
    assert "does not exist, or has no secret" in repo.errors("build")


@pytest.mark.parametrize("denied", ["metadata/third/mail/", "data/third/mail/eu"])
def test_a_part_that_is_denied_is_never_left_out(repo, ask, vault, monkeypatch, denied):
    mount = ask(all=FLAT)
    policy = f'path "{mount}/*" {{ capabilities = ["read", "list"] }}\n'
    vault.sys.create_or_update_policy(
        mount, policy + f'path "{mount}/{denied}" {{ capabilities = ["deny"] }}'
    )
    token = vault.auth.token.create(policies=[mount])["auth"]["client_token"]
    monkeypatch.setenv("VAULT_TOKEN", token)
    errors = repo.errors("build")
    assert f'"{mount}/{denied.partition("/")[2]}" is denied' in errors
    assert ("a policy that lists it" in errors) == denied.endswith("/")


def test_two_fields_with_one_key(repo, ask):
    ask(tree={"third/a": {"b/c": "1"}, "third/a/b": {"c": "2"}}, all=FLAT)
    assert '"a/b/c" in the Vault folder' in repo.errors("build")


def test_names_stay_text_and_an_escaped_star_is_a_name(repo, ask, vault):
    mount = ask(tree={}, all={"sanitize": True})
    vault.write_data(f"{mount}/data/third/a%20%3Fb%23%2541/%2A", data={"data": {"k": "1"}})
    assert list(repo.data().values()) == [b"1"]
    entry = {"uri": f"vault://{mount}/third/a %3Fb%23%2541/%2A", "all": True}
    repo.manifest("app", provider="source", secrets=[entry])
    assert repo.data() == {"k": b"1"}


@pytest.mark.parametrize(
    ("keys", "limit"), [(["deeper/"], "32 levels"), (list(map(str, range(10_001))), "10,000")]
)
def test_a_folder_past_the_limits_is_refused_before_any_read(repo, ask, vault_proxy, keys, limit):
    ask(all=FLAT)
    listing = 200, json.dumps({"data": {"keys": keys}}).encode()
    vault_proxy.intercept = lambda seen: listing if "list=true" in seen.path else None
    assert f"more than the limit of {limit}" in repo.errors("build")
    assert reads(vault_proxy) == []


def test_a_folder_has_no_version(repo):
    repo.provider("source", "vault")
    repo.manifest("app", provider="source", secrets=[{"uri": "vault://a/*?version=1", "all": True}])
    assert "a Vault folder has no versions" in repo.errors()
