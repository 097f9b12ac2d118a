"""What `import external-secrets` makes of a store's login, and of Infisical's stores."""

import json
import shutil

import pytest
import yaml

from devtools.standins.infisical import PROJECT_SLUG
from tests.onboarding.external_secrets import KEY, convert, datum, external_secret, extract, store
from tests.support import CANARY

ROLE = "arn:aws:iam::111122223333:role/secrets"
ACCOUNT = "reader@shop.iam.gserviceaccount.com"
IN_A_SECRET = {"name": "credential", "key": CANARY}


def vault(**auth):
    return {"vault": {"server": "https://vault.example", "path": "secret", "auth": auth}}


def block(repo):
    (provider,) = yaml.safe_load((repo.folder / "tazuna.yaml").read_text())["spec"]["providers"]
    return provider[provider["type"]]


@pytest.mark.parametrize(
    ("provider", "carried", "advice"),
    [
        (
            vault(kubernetes={"role": "eso", "mountPath": "kubernetes", "secretRef": IN_A_SECRET}),
            {"auth": {"kubernetes": {"role": "eso"}}},
            'run in a pod whose service account the role "eso" accepts',
        ),
        (
            vault(jwt={"role": "eso", "path": "k8s/jwt"}, namespace="parent"),
            {"auth": {"jwt": {"role": "eso", "mount": "k8s/jwt"}}},
            'logs in to the namespace "parent"',
        ),
        (
            vault(appRole={"path": "approle", "roleId": "an-id", "secretRef": IN_A_SECRET}),
            {"auth": {"approle": {"roleId": "an-id", "secretIdVariable": "VAULT_SECRET_ID_STORE"}}},
            "set VAULT_SECRET_ID_STORE",
        ),
        (
            vault(appRole={"roleRef": IN_A_SECRET, "secretRef": IN_A_SECRET}),
            {"auth": {"approle": {}}},
            "set VAULT_ROLE_ID and VAULT_SECRET_ID",
        ),
        (vault(kubernetes={"role": "${ROLE}"}), {"auth": None}, "run `vault login`"),
        (vault(tokenSecretRef=IN_A_SECRET), {"auth": None}, "set VAULT_TOKEN"),
        (
            {"aws": {"service": "ParameterStore", "region": "r", "role": ROLE, "externalID": "e1"}},
            {"role": ROLE, "externalId": "e1"},
            "let the trust policy of the role",
        ),
        (
            {"aws": {"service": "SecretsManager", "region": "r", "additionalRoles": [ROLE]}},
            {"role": None},
            f'the store first assumes "{ROLE}"',
        ),
        (
            {
                "gcpsm": {
                    "projectID": "shop",
                    "auth": {"workloadIdentityFederation": {"gcpServiceAccountEmail": ACCOUNT}},
                }
            },
            {"impersonate": ACCOUNT},
            "roles/iam.serviceAccountTokenCreator",
        ),
    ],
)
def test_a_login_is_carried_over_with_what_is_left_to_do(repo, provider, carried, advice):
    result = convert(repo, store(provider), external_secret(KEY))
    assert result.code == 0, result.err
    assert advice in result.out
    assert {name: block(repo).get(name) for name in carried} == carried
    assert CANARY not in (repo.folder / "tazuna.yaml").read_text()
    assert repo.warnings("check", "--strict") == ""


def test_overlays_add_to_a_login_unless_they_disagree(repo):
    base, one, other = (
        store(vault(**auth)) for auth in ({}, *({"jwt": {"role": r}} for r in "ab"))
    )
    assert convert(repo, base, one, external_secret(KEY)).code == 0
    assert block(repo)["auth"] == {"jwt": {"role": "a"}}
    shutil.rmtree(repo.folder / "genesissecrets")
    (repo.folder / "tazuna.yaml").unlink()
    assert convert(repo, base, one, other, external_secret(KEY)).code == 0
    assert "auth" not in block(repo)


def infisical_store(address, **scope):
    scope = {"projectSlug": PROJECT_SLUG, "environmentSlug": "prod", **scope}
    auth = {"universalAuthCredentials": {"clientId": IN_A_SECRET, "clientSecret": IN_A_SECRET}}
    return store({"infisical": {"hostAPI": f"{address}/api", "secretsScope": scope, "auth": auth}})


def test_each_form_of_an_infisical_reference(repo, infisical):
    infisical.add("prod/app", {"A": "${prod.shared.C}", "JSON": '{"u": "v", "n": {"x": 1}}'})
    infisical.add("prod/app/inner", {"B": "b"})
    infisical.add("prod/shared", {"C": "c"})
    entries = [datum("a", "A", version="3"), datum("b", "inner/B"), datum("c", "/shared/C")]
    resource = external_secret(*entries, datum("p", "JSON", "u"), extract("JSON"))
    result = convert(repo, infisical_store(infisical.api.address, secretsPath="/app/"), resource)
    assert (result.code, result.err) == (0, "")
    assert "INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET" in result.out
    expected = {"a": b"c", "b": b"b", "c": b"c", "p": b"v", "u": b"v", "n": b'{"x": 1}'}
    assert repo.data() == expected


@pytest.mark.parametrize(
    ("scope", "find", "expected"),
    [
        (
            {},
            {"name": {"regexp": "^APP_"}},
            {"APP_A": b"${OTHER}", "APP_E": b"", "APP_I": b"first"},
        ),
        ({"recursive": True}, {"path": "/app"}, {"B": b"b", "C": b"c", "D": b"d"}),
        ({"recursive": True, "secretsPath": "/app"}, {}, {"B": b"b", "C": b"c"}),
    ],
)
def test_find_takes_infisicals_folders(repo, infisical, scope, find, expected):
    infisical.add("prod", {"APP_A": "${OTHER}", "APP_E": "", "OTHER": "o"})
    for folder, key in (("app", "B"), ("app/inner", "C"), ("apple", "D")):
        infisical.add(f"prod/{folder}", {key: key.lower()})
    for name in ("first", "second"):
        infisical.add(f"dev/{name}", {"APP_I": name})
        infisical.imports["prod"].append(f"dev/{name}")
    own = infisical_store(infisical.api.address, expandSecretReferences=False, **scope)
    assert convert(repo, own, external_secret({"find": find})).err == ""
    assert repo.data() == expected


def test_a_name_that_two_infisical_folders_have_is_in_doubt(repo, infisical):
    infisical.add("prod/a", {"K": "a"})
    infisical.add("prod/b", {"K": "b"})
    convert(
        repo, infisical_store(infisical.api.address, recursive=True), external_secret({"find": {}})
    )
    errors, data = repo.doubted("genesissecrets/shop/app")
    assert ("is in several of the folders" in errors, data) == (True, {"K": b"b"})


def test_extract_with_a_property_in_infisical(repo, infisical):
    infisical.add("prod", {"JSON": json.dumps({"text": '{"k": "v"}'})})
    entry = extract("JSON", property="text")
    convert(repo, infisical_store(infisical.api.address), external_secret(entry))
    assert repo.data() == {"k": b"v"}


@pytest.mark.parametrize(
    ("find", "reason"),
    [({"tags": {"a": "b"}}, '"tags" has no counterpart'), ({"path": "/app"}, "not among the fold")],
)
def test_a_find_without_a_counterpart_is_left_out(repo, find, reason):
    result = convert(repo, infisical_store("https://i.example"), external_secret({"find": find}))
    assert result.code == 1
    assert reason in result.err


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("https://app.infisical.com", None),
        ("http://infisical.tools.svc", "https://infisical.tools.svc"),
    ],
)
def test_infisicals_address(repo, given, written):
    result = convert(repo, infisical_store(given), external_secret(datum("a", "A")))
    assert block(repo).get("address") == written
    assert ("must be https and reachable" in result.out) == bool(written)
