"""The onepassword provider, against the stand-in for `op`."""

import pytest

from devtools.standins.op import op_id
from tests.support import CANARY, decoded, items


def ask(repo, *keys, item="db", uri=None, name="app", **entry):
    named = {key: {"mapTo": f"k{number}"} for number, key in enumerate(keys)}
    entry = {"uri": uri or f"op://h/prod/{item}", "items": named, **entry}
    repo.manifest(name, provider="", secrets=[entry])


def field(label, value=None, section=None, **more):
    found = {"id": op_id(f"{label}{value}{section}"), "label": label, **more}
    return found | ({"value": value} if value else {}) | ({"section": section} if section else {})


def verbs(op):
    return [" ".join(arg for arg in call["args"] if arg[:2] != "--") for call in op.calls()]


@pytest.mark.parametrize(
    "uri", ["op://any.host/my vault/データ db", "op://h/my%20vault/%E3%83%87ータ%20db"]
)
def test_a_uri_is_percent_decoded_and_may_have_spaces(repo, op, uri):
    op.item("データ db", {"a": "1"}, vault="my vault")
    ask(repo, "a", uri=uri)
    assert repo.data() == {"k0": b"1"}


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("op://prod/db", "needs a host, a vault and an item"),
        ("op:///prod/db", "needs a host, a vault and an item"),
        ("op://h/prod/db/password", "has a part too many"),
        ("env://ignored", 'must start with "op://"'),
        ("op://h/prod/db#1", 'has "?" or "#"'),
        ("op://h/prod/100%", 'has a "%" that starts no escape'),
        ("op://h/prod/a%00", "has a control character"),
    ],
)
def test_check_refuses_a_bad_uri(repo, op, uri, message):
    ask(repo, "a", uri=uri)
    assert f"app.yaml:8:10: error: the 1Password uri {message}" in repo.errors()
    assert op.calls() == []


@pytest.mark.parametrize("title", ["--account=other", "-", "$(touch x); `id` 'q'"])
def test_a_title_stays_text(repo, op, title):
    op.item(title, {"a": "1"})
    ask(repo, "a", item=title)
    assert repo.data() == {"k0": b"1"}


def test_keys_are_ids_or_labels_and_the_hint_says_which(repo, op):
    op.item("db", fields=[{"id": "hostname", "label": "server", "value": "1"}, {"value": "x"}])
    ask(repo, "hostname")
    assert repo.data() == {"k0": b"1"}
    ask(repo, "server", preferLabel=True)
    assert repo.data() == {"k0": b"1"}
    ask(repo, "server")
    assert 'a field has that label: set "preferLabel: true"' in repo.errors("build")
    ask(repo, "hostname", preferLabel=True)
    assert 'a field has that id: remove "preferLabel: true"' in repo.errors("build")


def test_an_empty_field_is_in_doubt(repo, op):
    op.item("db", {"a": ""})
    ask(repo, "a")
    errors, data = repo.doubted()
    assert 'error: "a" is empty in the 1Password item "db"' in errors
    assert data == {"k0": b""}


def test_repeated_labels(repo, op):
    east, west = {"id": "e", "label": "East"}, {"id": "w"}
    fields = [field("same", "1"), field("same", "1", east), field("same")]
    fields += [field("key", f"{CANARY}e", east), field("key", f"{CANARY}w", west)]
    op.item("db", fields=fields, sections=[east, {"id": "w", "label": "West"}])

    ask(repo, "same", "East/key", "West/key", preferLabel=True)
    assert repo.data() == {"k0": b"1", "k1": f"{CANARY}e".encode(), "k2": f"{CANARY}w".encode()}
    ask(repo, "East/key", preferLabel=True, all=True)
    assert set(repo.data()) == {"k0", "key", "same"}

    ask(repo, "key", preferLabel=True)
    places = f'section "East", id "{fields[3]["id"]}"; section "West", id "{fields[4]["id"]}"'
    assert f"names several fields with different values: {places}" in repo.errors("build")


def test_all_asks_to_rename_a_label_that_is_no_secret_key(repo, op):
    op.item("db", fields=[field("api key", "1"), field("user", "2"), field("empty note")])
    ask(repo, preferLabel=True, all=True)
    errors = repo.errors("build")
    assert (
        '"api key" in the 1Password item "db" in the vault "prod" is not a valid Secret key'
        in errors
    )
    assert 'rename it under "items"' in errors
    ask(repo, "api key", preferLabel=True, all=True)
    assert repo.data() == {"k0": b"1", "user": b"2"}


def test_attachments_are_exact_bytes_and_downloaded_once(repo, op):
    content = bytes(range(256)) + b"\r\n"
    op.item("db", files={"store.jks": content, "unused.txt": b"x"})
    ask(repo, "store.jks")
    ask(repo, "store.jks", name="again", preferLabel=True)
    assert [decoded(each) for each in repo.secrets().values()] == [{"k0": content}] * 2
    assert [verb.split()[0] for verb in verbs(op)] == ["item", "read"]


def test_a_truncated_attachment_is_refused(repo, op):
    op.item("db", files={"store.jks": CANARY.encode()})["files"][0]["size"] += 1
    op.save()
    ask(repo, "store.jks")
    assert "was not downloaded whole" in repo.errors("build")


def test_account_is_passed_and_equal_providers_share_their_reads(repo, op):
    op.item("db", {"a": "1"})
    repo.provider("same", "onepassword")
    repo.provider("work", "onepassword", account="work.1password.com")
    for provider in ("default-op", "same", "work"):
        ask(repo, "a", name=provider, uri=f"op://{provider}/prod/db", provider=provider)
    assert len(repo.secrets()) == 3
    accounts = sorted("--account=work.1password.com" in call["args"] for call in op.calls())
    assert accounts == [False, True]


@pytest.mark.parametrize(
    ("said", "message", "calls"),
    [
        ("You are not currently signed in.", "is not signed in to 1Password", 1),
        ("account is not signed in", "run `op signin`", 1),
        ("No accounts configured", "is not signed in", 1),
        ("session expired", "is not signed in", 1),
        ("authorization prompt dismissed", "approve the prompt", 1),
        ("authorization timeout", "approve the prompt", 1),
        (f"failed to DecodeSACredentials {CANARY}", "1Password refused the token", 1),
        ("(403) (Forbidden), You aren't authorized", "1Password refused the token", 1),
        ("(429) Too Many Requests: try in 59 minutes", "rate limit is reached", 1),
        ("Too many requests. Try again in  seconds", "rate limit is reached", 1),
        ("(500) (Internal Server Error)", "unavailable, also after retries", 3),
        ("multiple accounts found", 'set "account" on a onepassword provider', 1),
        ("found multiple accounts for filter x", "knows several 1Password accounts", 1),
        ("connecting to desktop app: read: connection reset", "start and unlock the app", 1),
        ("Connecting to desktop app: couldn't connect", "cannot connect to the 1Password desk", 1),
        ("dial tcp: lookup my.example: no such host", "server is not found", 1),
        ("read tcp: connection reset by peer", "connection to 1Password was reset", 3),
    ],
)
def test_a_general_failure_is_reported_once_and_ends_the_calls(repo, op, said, message, calls):
    for name in ("one", "two", "three"):
        ask(repo, "a", item=name, name=name)
    op.fail(said)
    errors = repo.errors("build")
    assert message in errors
    assert errors.count("error:") == 1
    assert len(op.calls()) == calls


@pytest.mark.parametrize(
    "said", ["(500) (Internal Server Error)", "TLS handshake timeout", "cannot read config at x"]
)
@pytest.mark.parametrize("code", [0, 1])
def test_a_passing_failure_is_retried_whatever_the_exit_code(repo, op, said, code):
    op.item("db", {"a": "1"})
    op.fail(said, times=2, exit=code)
    ask(repo, "a")
    assert repo.data() == {"k0": b"1"}


def test_an_unknown_failure_is_neither_retried_nor_quoted(repo, op):
    op.fail(CANARY)
    ask(repo, "a", item="my db")
    assert "run: op item get --vault=prod --format=json 'my db' >/dev/null" in repo.errors("build")
    assert len(op.calls()) == 1


def test_a_missing_op_says_how_to_install_it(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(repo.folder))
    ask(repo, "a")
    assert 'the command "op" is not on PATH (provider default-op)\n  install' in repo.errors(
        "build"
    )


def test_a_missing_vault_points_at_1passwords_own_uri_form(repo, op):
    op.item("db", {"password": "1"})
    ask(repo, "password", uri="op://prod/db/password")
    errors = repo.errors("build")
    assert 'there is no 1Password vault "db"' in errors
    assert "not 1Password's own op://<vault>/<item>/<field>" in errors


def test_broken_files_cost_no_request(repo, op):
    ask(repo, "a")
    repo.manifest("broken", "spec: [")
    assert "broken.yaml" in repo.errors("build")
    assert op.calls() == []


@pytest.fixture
def many(repo, op):
    """Twelve items in two vaults. Gives a check that all of them arrive."""
    for number in range(12):
        vault = f"v{number % 2}"
        op.item(f"i{number}", {"a": str(number)}, vault=vault)
        ask(repo, "a", name=f"s{number}", uri=f"op://h/{vault}/i{number}")
    expected = [{"k0": str(number).encode()} for number in range(12)]
    return lambda: [decoded(each) for each in repo.secrets().values()] == expected


def test_many_items_cost_one_list_a_vault_and_one_request_each(op, many):
    op.data["latency"] = 0.05
    op.save()
    assert many()
    assert sorted(verbs(op)) == ["item get -"] * 4 + ["item list"] * 2
    assert op.requests() == 18
    first, *later = op.calls()
    assert all(call["start"] >= first["end"] for call in later)


def test_a_failed_batch_falls_back_for_just_the_missing_items(op, many):
    op.fail("(500) (Internal Server Error)", when="json -", after=2)
    assert many()
    assert sum(verb.startswith("item get i") for verb in verbs(op)) == 4


def test_a_cli_that_cannot_list_gets_items_singly_four_at_a_time(op, many):
    op.data["latency"] = 0.1
    op.fail('"op item list" doesn\'t work with Connect', when="list")
    assert many()
    calls = op.calls()
    assert max(sum(o["start"] <= c["start"] < o["end"] for o in calls) for c in calls) <= 4


def test_connect_is_never_asked_to_list(op, many, monkeypatch):
    monkeypatch.setenv("OP_CONNECT_HOST", "http://127.0.0.1:1")
    monkeypatch.setenv("OP_CONNECT_TOKEN", "made-up")
    assert many()
    assert "item list" not in verbs(op)


@pytest.mark.parametrize(("count", "most"), [(1, 3), (2, 6)])
def test_few_items_cost_no_more_than_single_gets(repo, op, count, most):
    for number in range(count):
        op.item(f"i{number}", {"a": "1"})
        ask(repo, "a", name=f"s{number}", item=f"i{number}")
    assert len(repo.secrets()) == count
    assert op.requests() <= most


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ("PLAIN", b"plain"),
        (op_id("prod/plain"), b"plain"),
        (op_id("prod/archived"), b"archived"),
        ("archived", 'there is no item "archived" in the 1Password vault "prod"'),
        ("missing", 'there is no item "missing"'),
        ("twin", f"put its id in the uri: {op_id('prod/twin')}, {op_id('prod/Twin')}"),
        ("a" * 26, "there is no item"),
    ],
)
@pytest.mark.parametrize("batched", [False, True])
def test_batches_give_the_results_and_errors_of_single_gets(repo, op, item, expected, batched):
    for title in ("plain", "other", "twin", "Twin", "a" * 26):
        op.item(title, {"a": title})
    op.item("archived", {"a": "archived"}, state="ARCHIVED")
    entries = [
        {"uri": f"op://h/prod/{name}", "items": items("a"), "verbatim": True}
        for name in ("other", item)
    ]
    repo.manifest("app", provider="", secrets=entries if batched else entries[1:])
    if isinstance(expected, bytes):
        assert repo.data() == {"a": expected}
    else:
        assert expected in repo.errors("build")


def test_an_ssh_key_comes_in_openssh_form_only_when_asked(repo, op):
    forms = {"openssh": {"value": "openssh\n"}}
    key = {"id": "private_key", "label": "private key", "value": "pkcs8\n", "ssh_formats": forms}
    op.item("db", {"note": "n"}, fields=[key])
    ask(repo, all=True)
    assert repo.data() == {"note": b"n", "private_key": b"pkcs8\n"}
    ask(repo, "private_key?ssh-format=openssh")
    assert repo.data() == {"k0": b"openssh\n"}
    ask(repo, "private key?ssh-format=openssh", "private key", preferLabel=True)
    assert repo.data() == {"k0": b"openssh\n", "k1": b"pkcs8\n"}
    ask(repo, "private key?ssh-format=openssh")
    assert 'set "preferLabel: true"' in repo.errors("build")
    ask(repo, "note?ssh-format=openssh")
    assert '"note?ssh-format=openssh" is not in' in repo.errors("build")


def test_a_url_comes_by_its_label_only_when_asked(repo, op):
    urls = [{"href": "unlabelled"}, {"label": "website", "href": "second"}]
    urls += [{"label": "website", "href": "first", "primary": True}]
    urls += [{"label": label, "href": "url"} for label in ("admin", "server", "twice")]
    urls += [{"label": "twice", "href": CANARY}]
    op.item("db", fields=[{"id": "hostname", "label": "server", "value": "field"}], urls=urls)
    ask(repo, all=True)
    assert repo.data() == {"hostname": b"field"}
    ask(repo, "website", "admin")
    assert repo.data() == {"k0": b"first", "k1": b"url"}
    ask(repo, "website", "server", preferLabel=True)
    assert repo.data() == {"k0": b"first", "k1": b"field"}
    ask(repo, "server", "twice")
    errors = repo.errors("build")
    assert 'set "preferLabel: true"' in errors
    assert "is the label of several URLs" in errors


def test_an_archived_item_is_in_doubt(repo, op):
    item = op.item("db", {"a": "1"}, state="ARCHIVED")["id"]
    ask(repo, "a", item=item)
    errors, data = repo.doubted()
    assert f'error: the 1Password item "{item}" in the vault "prod" is archived' in errors
    assert data == {"k0": b"1"}


@pytest.mark.parametrize("keys", [(), ("flat", "whole")])
def test_a_pem_that_lost_its_line_breaks_is_in_doubt(repo, op, keys):
    pem = f"-----BEGIN PRIVATE KEY-----\n{CANARY}\n-----END PRIVATE KEY-----"
    op.item("db", {"flat": pem.replace("\n", " "), "whole": pem})
    ask(repo, *keys, all=not keys)
    errors, data = repo.doubted()
    assert list(data.values()) == [pem.replace("\n", " ").encode(), pem.encode()]
    assert "holds a PEM block that has lost its line breaks" in errors
    assert "whole" not in errors


@pytest.fixture
def accounts(op):
    """Each has the item prod/db, with its own name as the value."""

    def add(*addresses):
        for number, address in enumerate(addresses):
            op.data["vaults"] = []
            op.item("db", {"a": f"account {number}"})
            account = {"url": address, "user_uuid": f"USER{number}", "vaults": op.data["vaults"]}
            op.data.setdefault("accounts", []).append(account)
        op.save()

    return add


def test_the_host_of_a_uri_chooses_among_the_accounts(repo, op, accounts):
    accounts("my.1password.com", "work.1password.com")
    hosts = {"work": "Work.1password.com", "own": "my.1password.com", "other": "example.com"}
    entries = [
        {"uri": f"op://{host}/prod/db", "items": items(a=key)} for key, host in hosts.items()
    ]
    repo.manifest("app", provider="", secrets=entries)
    assert repo.data() == {"work": b"account 1", "own": b"account 0", "other": b"account 0"}
    assert verbs(op).count("account list") == 1

    repo.provider("mine", "onepassword", account="USER0")
    repo.manifest("app", provider="mine", secrets=entries[:1])
    assert repo.data() == {"work": b"account 0"}


def test_two_accounts_at_one_host_need_a_choice(repo, accounts, monkeypatch):
    accounts("work.1password.com", "my.1password.com", "my.1password.com")
    ask(repo, "a", uri="op://my.1password.com/prod/db")
    assert 'several accounts at "my.1password.com"' in repo.errors("build")
    monkeypatch.setenv("OP_ACCOUNT", "USER2")
    assert repo.data() == {"k0": b"account 2"}


def test_accounts_that_cannot_be_listed_are_not_guessed(repo, op, accounts, monkeypatch):
    accounts("my.1password.com", "work.1password.com")
    op.fail("something new", when="account list")
    ask(repo, "a", uri="op://work.1password.com/prod/db")
    assert '"op" did not list its accounts' in repo.errors("build")
    monkeypatch.setenv("OP_SERVICE_ACCOUNT_TOKEN", "made-up")
    assert repo.data() == {"k0": b"account 0"}
