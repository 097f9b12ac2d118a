"""Where an object names a Secret, and which keys it gets there."""

import pytest

from tazuna_pulumi.core.workloads import Use, read_workload, users_by_secret
from tests.workloads import env, env_from, pull, sub_path, volume, workload

A = frozenset("A")


def read(name, *uses, metadata=None, status=None, **spec):
    metadata = {"namespace": "ns", "uid": "1", **(metadata or {})}
    body = workload(name, *uses, metadata=metadata, **spec) | {"status": status or {}}
    return read_workload(name.partition("/")[0], body)


def mounted(source, **mount):
    mounts = [{"name": "v", "mountPath": "/s", **mount}]
    return {"volumes": [{"name": "v", **source}], "container": {"volumeMounts": mounts}}


def at_paths(**paths):
    listed = [{"key": key, "path": path} for key, path in paths.items()]
    return {"secret": {"secretName": "app", "items": listed}}


PROJECTED = {"projected": {"sources": [{"configMap": {"name": "c"}}, {"secret": {"name": "app"}}]}}
USES = {
    "a variable": (env("A"), [("env", A, False)]),
    "an optional variable": (env("A", optional=True), [("env", A, True)]),
    "all as variables": (env_from(), [("envFrom", None, False)]),
    "an init container": ({"initContainers": [env("A")["container"]]}, [("env", A, False)]),
    "a debugger": ({"ephemeralContainers": [env("A")["container"]]}, [("env", A, False)]),
    "a volume": (volume(optional=True), [("volume", None, True)]),
    "some keys in a volume": (volume("A"), [("volume", A, False)]),
    "a volume that is not mounted": ({"volumes": volume()["volumes"]}, [("volume", None, False)]),
    "a projected volume": (mounted(PROJECTED), [("volume", None, False)]),
    "one file": (sub_path("A"), [("subPath", A, False)]),
    "one file of a projection": (mounted(PROJECTED, subPath="A"), [("subPath", A, False)]),
    "an empty subPath": (sub_path(""), [("volume", None, False)]),
    "a computed subPath": (volume(mount={"subPathExpr": "$(X)"}), [("subPath", None, False)]),
    "a renamed file, beside one that no container sees": (
        mounted(at_paths(A="./etc/a", B="etcetera"), subPath="etc/"),
        [("subPath", A, False), ("volume", {"B"}, False)],
    ),
    "a CSI driver's": (
        mounted({"csi": {"driver": "d", "nodePublishSecretRef": {"name": "app"}}}),
        [("storage", None, False)],
    ),
    "an Azure share's": (mounted({"azureFile": {"secretName": "app"}}), [("storage", None, False)]),
    "Ceph's": (mounted({"rbd": {"secretRef": {"name": "app"}}}), [("storage", None, False)]),
    "a pull Secret": (pull(), [("pull", {".dockerconfigjson", ".dockercfg"}, False)]),
    "a ConfigMap of that name": (mounted({"configMap": {"name": "app"}}), []),
}


@pytest.mark.parametrize(
    "kind", ["deployment", "statefulset", "daemonset", "cronjob", "job", "pod"]
)
@pytest.mark.parametrize("case", USES)
def test_a_use_in_a_pod(case, kind):
    part, expected = USES[case]
    assert list(read(f"{kind}/web", part).uses) == [("app", *each) for each in expected]


def test_objects_without_pods():
    account = read("serviceaccount/a", pull("registry"), {"secrets": [{"name": "token"}]})
    assert [use[:2] for use in account.uses] == [("registry", "pull"), ("token", "secrets")]
    (use,) = read("ingress/shop", tls=[{"secretName": "cert"}]).uses
    assert use == Use("cert", "tls", {"tls.crt", "tls.key"})


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("pod/a", {"metadata": {"ownerReferences": [{"kind": "ReplicaSet"}]}}),
        ("job/a", {"metadata": {"ownerReferences": [{"kind": "CronJob"}]}}),
        ("pod/a", {"status": {"phase": "Succeeded"}}),
        ("job/a", {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}),
        ("deployment/a", {"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
    ],
)
def test_what_has_ended_or_is_run_by_another_is_left_out(name, more):
    assert read(name, env("A"), **more) is None


def test_an_operators_deployment_and_a_suspended_job_are_users():
    assert read("deployment/a", env("A"), metadata={"ownerReferences": [{"kind": "Grafana"}]})
    assert read("job/a", env("A"), status={"conditions": [{"type": "Suspended", "status": "True"}]})


@pytest.mark.parametrize(
    ("spec", "hold"),
    [
        ({"paused": True}, "paused"),
        ({"updateStrategy": {"type": "OnDelete"}}, "OnDelete"),
        ({"updateStrategy": {"rollingUpdate": {"partition": 2}}}, "partition"),
        ({"updateStrategy": {"rollingUpdate": {"partition": 0}}}, None),
    ],
)
def test_what_keeps_pods_from_being_replaced(spec, hold):
    assert read("statefulset/a", **spec).hold == hold


def test_the_helm_release():
    annotations = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "ns"}
    assert read("deployment/a", metadata={"annotations": annotations}).release == "ns/shop"


def test_users_are_those_of_the_secrets_namespace_and_those_that_it_lists():
    web, grafana = read("deployment/web", env("A")), read("deployment/grafana")
    elsewhere = [each._replace(namespace="other") for each in (web, grafana)]
    users = users_by_secret([web, grafana, *elsewhere], {"ns/app": ("deployment/grafana",)})
    assert [(each, use.how) for each, use in users["ns/app"]] == [(web, "env"), (grafana, "listed")]
