"""What a component reads from the stack's state, as tables and without an engine."""

import json

import pytest

from tazuna_pulumi.core.annotations import OWNER_ANNOTATION
from tazuna_pulumi.infra.names import Names
from tazuna_pulumi.infra.state import StoredValue, read_history
from tests.support import CANARY, assert_no_canary

HERE, THERE = "https://a.example", "https://b.example"
STACK = "urn:pulumi:test::project::"
COMPONENT = f"{STACK}tazuna:index:Secrets"
DYNAMIC, SERVED = "pulumi-python:dynamic/tazuna:", "tazuna:index:"
SECRET = "kubernetes:core/v1:Secret"
BODY = {"metadata": {}, "type": "Opaque", "data": {"K": CANARY}}


def anchor(name="app", owner="us", cluster=HERE, module=DYNAMIC):
    return {
        f"{COMPONENT}${module}Anchor::{name}": {"owner": owner, "cluster": cluster, "key": CANARY}
    }


def guard(uids, name="app", module=DYNAMIC):
    return {f"{COMPONENT}${module}DeleteGuard::{name}": {"uids": uids and json.dumps(uids)}}


def value(name):
    return {
        f"{COMPONENT}${DYNAMIC}GeneratedValue::{name}": {"madeFor": "1", "kept": {"value": "v"}}
    }


def secret(component="app", mark="us", body=BODY):
    """The Secret "ns/db" of a component, or a hand-written one if that is None."""
    urn = f"{COMPONENT}${SECRET}::{component}/ns/db" if component else f"{STACK}{SECRET}::db"
    outputs = {"metadata.namespace": "ns", "metadata.name": "db", "metadata.uid": "1"}
    return {urn: outputs | {f"metadata.annotations.{OWNER_ANNOTATION}": mark, "__inputs": body}}


def provider(urn, identifier):
    settings = dict.fromkeys(("context", "cluster")) | {"kubeconfig": CANARY}
    return {urn: settings | {"clusterIdentifier": identifier}}


def history(stored, *former_names):
    return read_history(stored, f"{COMPONENT}::app", Names("app", former_names), HERE)


# The state, the component's former names, and the Secret's owner and cluster, and whether it may
# be this component's.
WHOSE = {
    "ours": (anchor() | secret(), (), "us", HERE, True),
    "ours through the package": (anchor(module=SERVED) | secret(), (), "us", HERE, True),
    "ours in a cluster that we leave": (anchor(cluster=THERE) | secret(), (), "us", THERE, True),
    "ours with a stranger's mark": (anchor() | secret(mark="them"), (), "us", HERE, True),
    "ours under an alias": (anchor("old") | secret("old"), ("old",), "us", HERE, True),
    "a rename that failed halfway": (anchor() | secret("old"), ("old",), "us", HERE, True),
    "the same once the alias is gone": (anchor() | secret("old"), (), "", HERE, False),
    "another component's": (anchor() | anchor("x", "them") | secret("x"), (), "them", HERE, False),
    "perhaps under an alias that we cannot see": (anchor("x") | secret("x"), (), "us", HERE, True),
    "not so in another cluster": (anchor("x", "us", THERE) | secret("x"), (), "us", THERE, False),
    "a hand-written one": (anchor() | secret(None), (), "", "", False),
}


@pytest.mark.parametrize("case", WHOSE)
def test_whose_a_secret_is(case):
    stored, former_names, owner, cluster, deployed = WHOSE[case]
    found = history(stored, *former_names)
    (read,) = found.remembered["storedSecrets"]
    assert (read["secret"], read["owner"], read["cluster"]) == ("ns/db", owner, cluster)
    assert found.deployed == ({"ns/db": BODY} if deployed else {})
    assert read["urn"] in stored


@pytest.mark.parametrize(
    ("stored", "own_uid"),
    [
        (secret(), "1"),
        (secret(mark=None), ""),
        (secret(mark="them"), ""),
        (secret(mark=None) | guard({"ns/db": "0"}), "0"),
        (secret(mark=None) | guard({"ns/db": "0"}, module=SERVED), "0"),
        (secret(mark=None) | guard(None), ""),
    ],
)
def test_a_uid_counts_as_ours_only_by_our_mark_or_the_guard(stored, own_uid):
    (read,) = history(anchor() | stored).remembered["storedSecrets"]
    assert (read["uid"], read["ownUid"]) == ("1", own_uid)


@pytest.mark.parametrize(("body", "keys", "kind"), [(BODY, ["K"], "Opaque"), (None, [], "")])
def test_only_the_names_of_keys_are_remembered(body, keys, kind):
    found = history(anchor() | secret(body=body))
    (read,) = found.remembered["storedSecrets"]
    assert (read["keys"], read["type"]) == (keys, kind)
    assert_no_canary(f"{found} {found.remembered}")


@pytest.mark.parametrize(
    ("stored", "former_names", "names", "may_inherit"),
    [
        ({}, (), None, False),
        (anchor(), (), [], False),
        (anchor() | value("app/random/db"), (), ["random/db"], False),
        (anchor("old") | value("old/random/db"), ("old",), ["random/db"], False),
        (anchor("old") | value("old/random/db"), (), None, True),
        (anchor() | value("app/x/random/db"), (), [], False),
    ],
)
def test_which_generated_values_are_ours(stored, former_names, names, may_inherit):
    found = history(stored, *former_names)
    assert found.remembered.get("storedValues") == names
    assert found.generated == dict.fromkeys(names or (), StoredValue("1", {"value": "v"}))
    assert found.may_inherit_values is may_inherit


def test_the_packages_anchor_is_found_under_a_former_name():
    remembered = history(anchor("old", module=SERVED), "old").remembered
    assert (remembered["owner"], remembered["acceptedCluster"]) == ("us", HERE)


def test_the_components_kubernetes_provider_is_told_from_the_callers():
    ours = provider(f"{COMPONENT}$pulumi:providers:kubernetes::app", "ours")
    callers = provider(f"{STACK}pulumi:providers:kubernetes::app", "theirs")
    assert history(callers).own_provider is None
    found = history(callers | ours)
    assert found.own_provider.identifier == "ours"
    assert list(found.providers) == [*callers, *ours]
    assert_no_canary(str(found.providers))


def test_the_stacks_workloads_are_known_by_their_uid_or_their_helm_release():
    chart = "kubernetes:helm.sh/v4:Chart$kubernetes:apps/v1:Deployment"
    release = {"status.namespace": "ns", "status.name": "shop"}
    stored = {
        f"{STACK}{chart}::web": {"metadata.uid": "7"},
        f"{STACK}kubernetes:core/v1:ServiceAccount::web": {"metadata.uid": "8"},
        f"{STACK}kubernetes:helm.sh/v3:Release::shop": release,
    }
    assert history(anchor() | secret() | stored).workloads == {"7", "8", "ns/shop"}
