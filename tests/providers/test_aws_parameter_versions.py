"""SSM parameters under the lock, and their expiry, against moto, a stand-in for AWS."""

import json
from collections import Counter

import pytest

from devtools.proxy import json_reply
from tests.providers.locks import assert_gone, expiries, listed, lock, rotate_and_roll_back, succeed
from tests.providers.test_aws import actions, refusal
from tests.support import items

DENIAL = refusal("AccessDeniedException")


@pytest.fixture
def ssm(aws, aws_proxy):
    return aws("ssm")


@pytest.fixture
def put(ssm):
    def put(text, *names, **more):
        for name in names:
            ssm.put_parameter(Name=name, Value=text, Type="SecureString", Overwrite=True, **more)

    return put


@pytest.fixture
def ask(repo):
    repo.provider("source", "aws")
    return lambda *entries: repo.manifest("app", provider="source", secrets=list(entries))


def optional(key):
    return {key: {"mapTo": "A", "optional": True}}


@pytest.mark.parametrize(
    "entry",
    [
        {"uri": "parameter:///shop/A", "items": items(value="A")},
        {"uri": "ssm://shop", "items": items("A", "B")},
        {"uri": "ssm://shop", "all": True},
    ],
)
def test_lock_and_rollback(repo, put, ask, entry):
    put("old", "/shop/A", "/shop/B")
    ask(entry)
    rotate_and_roll_back(repo, "shop/A", lambda: put("new", "/shop/A"))


def test_every_way_to_a_parameter_has_one_name(repo, ssm, put, ask):
    put("old", "/shop/db/password", "token")
    ssm.label_parameter_version(Name="/shop/db/password", ParameterVersion=1, Labels=["live"])
    arn = ssm.get_parameter(Name="/shop/db/password")["Parameter"]["ARN"]
    ask(
        {"uri": "ssm://shop", "items": items(**{"db/password": "A", "db/password:live": "B"})},
        {"uri": "ssm:///shop/db/", "items": items(password="C")},
        {"uri": "parameter://shop/db/password", "items": items(value="D")},
        {"uri": "ssm://shop/db/password", "whole": "E"},
        {"uri": "ssm://", "items": items(**{"token": "F", "/token": "G", "token:1": "H"})},
        {"uri": f"ssm://{arn}", "items": items(value="I")},
        {"uri": "ssm://", "all": True},
    )
    names = ["/shop/db/password", "/shop/db/password:live", "/token", arn]
    assert lock(repo) == {f"parameter://{name}": "1" for name in names}
    put("new", "/shop/db/password", "token")
    ssm.label_parameter_version(Name="/shop/db/password", ParameterVersion=2, Labels=["live"])
    assert repo.data() == dict.fromkeys([*"ABCDEFGHI", "token"], b"old")


def test_a_version_in_the_key_wins_over_the_lock(repo, put, ask):
    put("old", "/shop/A")
    put("new", "/shop/A")
    ask({"uri": "ssm://shop", "all": True, "items": items(**{"A:1": "B"})})
    assert lock(repo) == {"parameter:///shop/A": "2"}
    assert repo.data() == {"A": b"new", "B": b"old"}


@pytest.mark.parametrize(
    ("entry", "action"),
    [({"items": items("A", "B", "C")}, "GetParameters"), ({"all": True}, "GetParametersByPath")],
)
def test_only_what_is_behind_is_read_singly(repo, put, aws_proxy, ask, entry, action):
    put("old", "/shop/A", "/shop/B", "/shop/C")
    ask({"uri": "ssm://shop", **entry})
    lock(repo)
    for singles in ({}, {"GetParameter": 1}):
        aws_proxy.seen.clear()
        assert repo.data() == dict.fromkeys("ABC", b"old")
        assert actions(aws_proxy) == Counter({action: 1} | singles)
        put("new", "/shop/B")


@pytest.mark.parametrize("entry", [{"all": True}, {"whole": "item"}])
def test_a_parameter_that_has_left_a_path_is_gone_and_a_new_one_is_read(repo, ssm, put, ask, entry):
    put("old", "/shop/A", "/shop/B")
    ask({"uri": "ssm://shop", **entry})
    lock(repo)
    put("added", "/shop/C")
    assert b"added" in b"".join(repo.data().values())
    ssm.delete_parameter(Name="/shop/B")
    assert_gone(repo, "parameter:///shop/B")
    assert list(lock(repo)) == ["parameter:///shop/A", "parameter:///shop/C"]


def test_what_a_match_leaves_out_is_neither_listed_nor_missed(repo, ssm, put, ask):
    put("old", "/shop/A", "/shop/B")
    ask({"uri": "ssm://shop", "all": True})
    lock(repo)
    ask({"uri": "ssm://shop", "all": {"match": "A"}})
    ssm.delete_parameter(Name="/shop/B")
    assert repo.data() == {"A": b"old"}
    put("old", "/shop/C")
    assert list(lock(repo)) == ["parameter:///shop/A"]


@pytest.mark.parametrize("more", [{}, {"all": {"match": "B"}}])
def test_a_dotted_path_follows_the_lock_of_its_parameter(repo, ssm, put, ask, more):
    put('{"user": "old"}', "/shop/db", "/shop/B")
    keys = optional("db.user") | {"db.port": {"mapTo": "P", "optional": True}}
    ask({"uri": "ssm://shop", "items": keys, **more})
    assert "parameter:///shop/db" in lock(repo)
    before = repo.data()
    put('{"user": "new", "port": 1}', "/shop/db")
    assert repo.data() == before
    assert (before["A"], "P" in before) == (b"old", False)
    ssm.delete_parameter(Name="/shop/db")
    assert_gone(repo, "parameter:///shop/db")


def test_no_other_parameter_takes_the_place_of_a_locked_one(repo, ssm, put, ask):
    put("old", "/shop/db.user", "/shop")
    put('{"user": "other"}', "/shop/db")
    for entry, name in (
        ({"items": optional("db.user")}, "/shop/db.user"),
        ({"whole": "A"}, "/shop"),
    ):
        ask({"uri": "ssm://shop", **entry})
        assert list(lock(repo)) == [f"parameter://{name}"]
        ssm.delete_parameter(Name=name)
        assert_gone(repo, f"parameter://{name}")


def test_a_locked_parameter_that_is_denied_is_no_absent_key(repo, put, aws_proxy, ask):
    put('{"user": "old"}', "/shop/db")
    ask({"uri": "ssm://shop", "items": optional("db.user")})
    lock(repo)
    aws_proxy.intercept = lambda seen: DENIAL if b"/shop/db:1" in seen.body else None
    assert "a locked version needs ssm:GetParameter" in repo.one_error()


@pytest.mark.parametrize("code", ["AccessDeniedException", "InvalidKeyId"])
def test_a_newest_version_that_cannot_be_decrypted_hides_no_locked_one(
    repo, put, aws_proxy, ask, code
):
    def without_the_new_key(seen):
        query = json.loads(seen.body)
        is_old = query.get("Name", "").endswith(":1")
        return refusal(code) if query["WithDecryption"] and not is_old else None

    put("old", "/shop/A", "/shop/B")
    ask({"uri": "ssm://shop", "all": True})
    lock(repo)
    put("new", "/shop/A")
    aws_proxy.intercept = without_the_new_key
    assert repo.data() == {"A": b"old", "B": b"old"}


def test_a_rollback_passes_over_a_version_that_may_not_be_decrypted(repo, put, aws_proxy, ask):
    for text in "123":
        put(text, "/shop/A")
    ask({"uri": "ssm://shop", "items": items("A")})
    aws_proxy.intercept = lambda seen: DENIAL if b"/shop/A:2" in seen.body else None
    succeed(repo, "rollback", "--uses", "shop/A")
    assert listed(repo) == {"parameter:///shop/A": "1"}


def test_a_reply_without_a_date_serves_only_a_run_without_the_lock(repo, put, aws_proxy, ask):
    put("old", "/shop/A")
    ask({"uri": "ssm://shop", "items": items("A")})
    lock(repo)
    aws_proxy.intercept = lambda _: json_reply(200, {"Parameter": {"Value": "x", "Version": 1}})
    for command in ("build", "lock"):
        assert 'which version of "parameter:///shop/A" it serves' in repo.errors(command)
    (repo.folder / "tazuna.lock").unlink()
    assert repo.data() == {"A": b"x"}


def test_a_reference_to_secrets_manager_is_said_to_be_unlocked(repo, aws, put, ask):
    aws("secretsmanager").create_secret(Name="db", SecretString="old")
    put("old", "/B")
    ask({"uri": "ssm://", "items": items("B", **{"/aws/reference/secretsmanager/db": "A"})})
    assert 'write the uri "secretsmanager://db"' in repo.warnings("lock")
    assert list(listed(repo)) == ["parameter:///B"]
    assert repo.warnings("build", "--show-secrets") == ""


def test_an_expiration_policy_is_read_only_on_request(repo, put, aws_proxy, ask):
    policies = [
        {"Type": "ExpirationNotification", "Attributes": {"Before": "5", "Unit": "Days"}},
        {"Type": "Expiration", "Attributes": {"Timestamp": "2040-01-02T03:04:05.000Z"}},
    ]
    # moto gives each member of the list as the text of a policy.
    put("old", "/shop/A", "token", Policies=json.dumps(list(map(json.dumps, policies))))
    put("old", "/shop/B")
    ask(
        {"uri": "ssm://shop", "all": True}, {"uri": "parameter:///token:1", "items": items("value")}
    )
    repo.data()
    assert "DescribeParameters" not in actions(aws_proxy)
    ends = {f'the SSM parameter "{n}"': "2040-01-02T03:04:05+00:00" for n in ("/shop/A", "/token")}
    assert expiries(repo) == (ends, [])
    assert actions(aws_proxy)["DescribeParameters"] == 1

    for reply, words in (
        (DENIAL, "ssm:Describe"),
        (json_reply(200, {"Parameters": []}), "account"),
    ):
        aws_proxy.intercept = lambda seen, r=reply: r if "Describe" in seen.action else None
        dates, warnings = expiries(repo)
        assert dates == dict.fromkeys([*ends, 'the SSM parameter "/shop/B"'])
        assert len(warnings) == 2
        assert all("was not examined" in each and words in each for each in warnings)


def test_a_path_does_not_claim_what_only_another_manifest_reads(repo, put, ask):
    put("old", "/shop/A", "/shop/B")
    ask({"uri": "ssm://shop", "all": {"match": "A"}})
    repo.manifest("two", provider="source", secrets=[{"uri": "ssm://shop", "items": items("B")}])
    absent = {"uri": "ssm://shop", "items": optional("gone")}
    repo.manifest("three", provider="source", secrets=[absent], static={"S": "1"})
    found = json.loads(succeed(repo, "lock", "--format=json"))
    assert [each["secrets"] for each in found["items"]] == [["default/app"], ["default/two"]]
    assert found["unversioned"] == []
    succeed(repo, "lock", "--release", "--manifest=app")
    assert list(listed(repo)) == ["parameter:///shop/B"]
