"""`diff --expires-within`, against a real API server and a real Vault."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tazuna_pulumi.core.annotations import MERGED_PREFIX
from tests.bundles import ROOT, issue, pem
from tests.diffs import MARKED, as_json, diff, findings
from tests.support import CANARY, items, output

WITHIN = "--expires-within=60d"
MIDDLE = issue("middle", ROOT, days=(-1, 45), authority=True)
LEAF = issue("app.example", MIDDLE)
CHAIN = pem(LEAF, MIDDLE, ROOT).decode()
FRESH = ROOT.pem.decode()
END = MIDDLE.certificate.not_valid_after_utc
FACT = f"has a certificate, number 2, that expires on {END:%Y-%m-%d}"
ENDS = {
    "kind": "certificateEnds",
    "level": "expiry",
    "key": "chain",
    "position": 2,
    "endsAt": END.isoformat().replace("+00:00", "Z"),
}


@pytest.fixture(autouse=True)
def ambient(repo, live, monkeypatch):
    repo.namespace = live.name
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))


def deployed(repo, live, **data):
    repo.manifest("app", static=data, verbatim=True)
    live.create("app", data, **MARKED)


def expiries(repo):
    return [each for each in findings(repo, WITHIN)["app"] if each["level"] == "expiry"]


def test_an_issuer_that_ends_in_time_fails_an_equal_secret(repo, live):
    deployed(repo, live, chain=CHAIN.replace("\n", "\r\n"))
    assert diff(repo, "--strict")[0] == diff(repo, "--expires-within=44d")[0] == 0
    code, lines = diff(repo, WITHIN)
    assert (code, lines[:2]) == (3, ["app: equal", f'  expiry: the live "chain" {FACT}'])
    assert "1 equal, 0 different, 0 missing; 1 expiring by 20" in lines[2]
    document = as_json(repo, WITHIN)
    assert document["secrets"][0]["findings"] == [ENDS | {"inCluster": True, "inSource": True}]
    left = datetime.fromisoformat(document["expiryDeadline"]) - datetime.now(UTC)
    assert (round(left / timedelta(days=1)), document["totals"]["expiring"]) == (60, 1)
    assert "app.example" not in json.dumps(document)


@pytest.mark.parametrize(
    ("in_cluster", "in_source", "line"),
    [
        (CHAIN, FRESH, f'the live "chain" {FACT}; `up` would change that key'),
        (FRESH, CHAIN, f'the "chain" that `up` would deploy {FACT}'),
        (None, CHAIN, f'the "chain" that `up` would deploy {FACT}'),
    ],
    ids=["renewed in the source", "older in the source", "missing"],
)
def test_a_finding_says_which_side_has_the_certificate(repo, live, in_cluster, in_source, line):
    repo.manifest("app", static={"chain": in_source})
    if in_cluster:
        live.create("app", {"chain": in_cluster}, **MARKED)
    assert diff(repo, WITHIN)[1][-2] == f"  expiry: {line}"
    sides = {"inCluster": in_cluster == CHAIN, "inSource": in_source == CHAIN}
    assert expiries(repo) == [ENDS | sides]


def test_a_live_certificate_is_examined_where_only_pulumi_knows_the_source(repo, live):
    repo.provider("stack", "pulumi")
    repo.manifest("app", provider="stack", secrets=[{"items": items("chain")}])
    live.create("app", {"chain": CHAIN}, **MARKED)
    assert diff(repo, WITHIN)[0] == 3
    assert expiries(repo) == [ENDS | {"inCluster": True, "inSource": None}]


def test_the_keys_of_a_secrets_owner_are_not_examined_under_merge(repo, live):
    mark = {MERGED_PREFIX + "us": json.dumps({"keys": ["chain"]})}
    live.create("app", {"chain": CHAIN, "theirs": CHAIN}, annotations=mark)
    merged = [output("app", live.name, merge=True)]
    repo.manifest("app", static={"chain": CHAIN}, outputs=merged)
    assert [each["key"] for each in expiries(repo)] == ["chain"]
    repo.provider("stack", "pulumi")
    repo.manifest("app", provider="stack", secrets=[{"all": True}], outputs=merged)
    assert [each["key"] for each in expiries(repo)] == ["chain"]


def test_the_time_takes_the_place_of_the_notes_30_days(repo, live):
    middle = issue("middle", ROOT, days=(-1, 20), authority=True)
    deployed(repo, live, chain=pem(issue("app.example", middle), middle).decode())
    assert [(each["level"], each["position"]) for each in findings(repo)["app"]] == [("note", 2)]
    assert (diff(repo)[0], diff(repo, "--strict")[0]) == (0, 3)
    assert diff(repo, "--strict", "--expires-within=7d")[0] == 0
    assert diff(repo, "--strict", "--expires-within=0d")[0] == 0


def test_a_bundle_of_authorities_gives_few_lines_and_only_on_request(repo, live):
    expired = [issue(f"root {number}", days=(-999, -number)) for number in range(1, 100)]
    deployed(repo, live, bundle=pem(ROOT, *expired).decode())
    assert diff(repo, "--strict")[0] == 0
    code, lines = diff(repo, "--expires-within=0d")
    assert (code, len(lines)) == (3, 8)
    assert "number 100, that expired on" in lines[5]
    assert lines[6] == '  expiry: "bundle" has 94 more such certificates'
    more = {"kind": "moreCertificates", "level": "expiry", "key": "bundle", "count": 94}
    assert expiries(repo)[-1] == more


def test_a_certificate_that_cannot_be_read_does_not_pass_for_a_lasting_one(repo, live):
    deployed(repo, live, chain=FRESH + FRESH[:200])
    assert diff(repo, "--strict")[0] == 0
    code, lines = diff(repo, WITHIN)
    assert code == 3
    assert lines[1] == '  expiry: the live "chain" has a certificate, number 2, that cannot be read'
    unreadable = {"kind": "certificateUnreadable", "endsAt": None}
    assert expiries(repo) == [ENDS | unreadable | {"inCluster": True, "inSource": True}]


def test_the_end_that_vault_states_for_a_version(repo, live, vault, kv):
    mount, engine = kv(2), vault.secrets.kv.v2
    engine.update_metadata("db", delete_version_after="240h", mount_point=mount)
    written = engine.create_or_update_secret("db", {"A": CANARY, "B": "1"}, mount_point=mount)
    end = written["data"]["deletion_time"][:19] + "Z"
    repo.provider("vault", "vault")
    entries = [{"uri": f"vault://{mount}/db", "items": items(key)} for key in "AB"]
    repo.manifest("app", provider="vault", secrets=entries)
    item = f'the Vault secret "{mount}/db"'
    stated = {"kind": "itemEnds", "level": "expiry", "provider": "vault", "item": item}
    assert expiries(repo) == [stated | {"endsAt": end}]

    live.create("app", {"A": CANARY, "B": "1"}, **MARKED)
    assert diff(repo, "--strict")[0] == diff(repo, "--expires-within=9d")[0] == 0
    code, lines = diff(repo, "--expires-within=241h")
    assert (code, lines[1]) == (3, f"  expiry: {item} (provider vault) expires on {end[:10]}")


def test_an_end_that_the_source_will_not_tell_is_no_all_clear(repo, live, gcp):
    gcp.add("db", b"1")
    gcp.is_viewer = False
    repo.provider("source", "gcp", **gcp.settings)
    entry = {"uri": "gcp://db", "items": {"value": {"mapTo": "A"}}}
    repo.manifest("app", provider="source", secrets=[entry])
    live.create("app", {"A": "1"}, annotations={"tazuna-pulumi/owner": "a-stack"})
    assert repo.run("diff", "--strict").code == 0
    result = repo.run("diff", "--strict", "--expires-within=60d")
    assert result.code == 3
    assert "was not examined for an expiry date" in result.out
    assert "roles/secretmanager.viewer" in result.err
