"""Kubernetes objects that name Secrets. Each function for a use gives a part of a pod's spec."""

from tazuna_pulumi.core.workloads import KINDS


def env(key, secret="app", **more):
    source = {"secretKeyRef": {"name": secret, "key": key, **more}}
    return {"container": {"env": [{"name": key, "valueFrom": source}]}}


def env_from(secret="app", **more):
    return {"container": {"envFrom": [{"secretRef": {"name": secret, **more}}]}}


def volume(*keys, secret="app", mount=None, **more):
    """A volume with these keys, or with all. `mount` has further fields of its mount."""
    listed = {"items": [{"key": key, "path": key} for key in keys]} if keys else {}
    return {
        "volumes": [{"name": secret, "secret": {"secretName": secret, **listed, **more}}],
        "container": {"volumeMounts": [{"name": secret, "mountPath": "/s", **(mount or {})}]},
    }


def sub_path(key, secret="app"):
    return volume(secret=secret, mount={"subPath": key})


def pull(secret="app"):
    return {"imagePullSecrets": [{"name": secret}]}


def workload(name, *uses, metadata=None, **spec):
    """The object for a name such as "deployment/web". Each use has a container of its own."""
    kind, name = name.split("/")
    containers, pod = [], {}
    for number, use in enumerate(uses or [{}]):
        containers.append({"name": f"c{number}", "image": "app", **use.get("container", {})})
        pod |= {field: [*pod.get(field, ()), *use[field]] for field in use if field != "container"}
    pod["containers"] = containers
    labels = {"app": name}
    once = {"template": {"spec": pod | {"restartPolicy": "Never"}}}
    specs = {
        "pod": pod | {"automountServiceAccountToken": False},
        "job": once,
        "cronjob": {"schedule": "@daily", "jobTemplate": {"spec": once}},
        "ingress": {"defaultBackend": {"service": {"name": name, "port": {"number": 80}}}},
    }
    usual = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    head = {
        "apiVersion": KINDS[kind].api_version,
        "kind": KINDS[kind].title,
        "metadata": {"name": name, **(metadata or {})},
    }
    if kind == "serviceaccount":
        return head | {field: each for use in uses for field, each in use.items()}
    return head | {"spec": specs.get(kind, usual) | spec}


def rows(printed):
    """The lines of a report, with single spaces between their columns."""
    return [" ".join(line.split()) for line in printed.splitlines()]
