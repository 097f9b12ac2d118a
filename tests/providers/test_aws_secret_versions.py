"""Secrets Manager under the lock, against moto, a stand-in for AWS."""

import json
from collections import Counter

import pytest

from devtools.proxy import json_reply
from tests.providers.locks import (
    assert_gone,
    listed,
    lock,
    replace_in_lock,
    rotate_and_roll_back,
    succeed,
)
from tests.providers.test_aws import actions, refusal
from tests.support import items


@pytest.fixture
def client(aws, aws_proxy):
    return aws("secretsmanager")


@pytest.fixture
def ask(repo):
    def ask(**uris):
        entries = [
            {"uri": f"secretsmanager://{uri}", "items": items(value=key)}
            for key, uri in uris.items()
        ]
        repo.manifest("app", provider="source", secrets=entries)

    repo.provider("source", "aws")
    return ask


def create(client, name, text="old"):
    return client.create_secret(Name=name, SecretString=text)["VersionId"]


def put(client, name, text, *stages):
    stages = list(stages or ["AWSCURRENT"])
    return client.put_secret_value(SecretId=name, SecretString=text, VersionStages=stages)[
        "VersionId"
    ]


def test_lock_and_rollback(repo, client, ask):
    create(client, "shop/db")
    create(client, "other")
    ask(A="shop/db", B="other")
    rotate_and_roll_back(repo, "shop/db", lambda: put(client, "shop/db", "new"))


def test_a_stage_is_an_item_of_its_own_and_a_version_id_is_not_locked(repo, client, ask):
    first, second = create(client, "db"), put(client, "db", "blue", "light blue")
    ask(A="db", B="db?stage=AWSCURRENT", C="db?stage=light%20blue", D=f"db?versionId={second}")
    assert lock(repo) == {
        "secretsmanager://db": first,
        "secretsmanager://db?stage=light blue": second,
    }
    client.update_secret_version_stage(
        SecretId="db", VersionStage="light blue", MoveToVersionId=first, RemoveFromVersionId=second
    )
    put(client, "db", "new")
    assert repo.data() == {"A": b"old", "B": b"old", "C": b"blue", "D": b"blue"}


def test_only_what_is_behind_is_read_singly(repo, client, aws_proxy, ask):
    for name in "abc":
        create(client, name)
    ask(A="a", B="b", C="c")
    lock(repo)
    for singles in ({}, {"GetSecretValue": 1}):
        aws_proxy.seen.clear()
        assert set(repo.data().values()) == {b"old"}
        assert actions(aws_proxy) == Counter({"BatchGetSecretValue": 1} | singles)
        put(client, "b", "new")


@pytest.mark.parametrize("whole_batch", [False, True])
def test_a_newest_version_that_cannot_be_decrypted_hides_no_locked_one(
    repo, client, aws_proxy, ask, whole_batch
):
    create(client, "a")
    create(client, "b")
    ask(A="a", B="b")
    lock(repo)
    errors = {"Errors": [{"SecretId": "a", "ErrorCode": "DecryptionFailure"}]}
    reply = refusal("DecryptionFailure") if whole_batch else json_reply(200, errors)
    aws_proxy.intercept = lambda seen: reply if seen.action == "BatchGetSecretValue" else None
    assert repo.data() == {"A": b"old", "B": b"old"}


def test_a_secret_marked_for_deletion_and_a_foreign_id_are_gone(repo, client, ask):
    version = create(client, "a")
    create(client, "b")
    ask(A="a", B="b")
    lock(repo)
    client.delete_secret(SecretId="a")
    assert_gone(repo, "secretsmanager://a")
    client.restore_secret(SecretId="a")
    replace_in_lock(repo, version, "3")
    assert_gone(repo, "secretsmanager://a")


def test_a_reply_without_a_date_serves_only_a_run_without_the_lock(repo, client, aws_proxy, ask):
    version = create(client, "a")
    ask(A="a")
    lock(repo)
    aws_proxy.intercept = lambda _: json_reply(200, {"SecretString": "x", "VersionId": version})
    for command in ("build", "lock"):
        assert 'which version of "secretsmanager://a" it serves' in repo.errors(command)
    (repo.folder / "tazuna.lock").unlink()
    assert repo.data() == {"A": b"x"}


def test_a_rollback_passes_over_versions_that_were_never_current(repo, client, aws_proxy, ask):
    # moto gives every listed version the present time, so the list is written here.
    labels = [[], ["AWSPENDING"], ["AWSPREVIOUS"], [], ["AWSCURRENT"], []]
    ids = [create(client, "db", "0"), *(put(client, "db", str(n)) for n in range(1, 5))]
    ids.append(put(client, "db", "5", "AWSPENDING"))
    versions = [
        {
            "VersionId": ids[n],
            "CreatedDate": n,
            **({"VersionStages": labels[n]} if labels[n] else {}),
        }
        for n in (3, 0, 5, 2, 4, 1)
    ]

    def in_two_pages(seen):
        if seen.action != "ListSecretVersionIds":
            return None
        query = json.loads(seen.body)
        assert query["IncludeDeprecated"]
        first = {"Versions": versions[:3], "NextToken": "more"}
        return json_reply(200, {"Versions": versions[3:]} if "NextToken" in query else first)

    aws_proxy.intercept = in_two_pages
    ask(A="db")
    for number in (2, 0):
        succeed(repo, "rollback", "--uses", "db")
        assert listed(repo) == {"secretsmanager://db": ids[number]}
    for number in (1, 3, 5):
        assert "has no version" in repo.errors("rollback", "--uses", "db", "--to", ids[number])


def test_a_denied_history_names_the_right(repo, client, aws_proxy, ask):
    create(client, "db")
    ask(A="db")
    denial = refusal("AccessDeniedException")
    aws_proxy.intercept = lambda seen: denial if seen.action == "ListSecretVersionIds" else None
    assert "secretsmanager:ListSecretVersionIds" in repo.errors("rollback", "--uses", "db")
