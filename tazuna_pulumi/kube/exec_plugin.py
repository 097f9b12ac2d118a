"""Gets credentials from the command that a kubeconfig names under `exec`."""

import base64
import json
import math
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import yaml

from ..core.problems import quote
from ..gocompat.go_yaml import first_document
from ..net.failure import Cause, Failure
from ..net.process import run_on_terminal
from .kubeconfig import file_or_data

_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_INFO_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


ExecCredential = tuple[str, bytes, float]
"""A token, a client certificate with its key in PEM, and when they expire. One may be empty."""


def run_plugin(
    settings: Mapping[str, Any], cluster: Mapping[str, Any], timeout: float
) -> ExecCredential:
    """Run the command, and retry once unless it is interactive. Raises Failure."""
    name, mode = quote(settings["command"]), settings.get("interactiveMode")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        message = f'{name} has "interactiveMode: Always", and stdin is not a terminal'
        hint = 'set "interactiveMode: IfAvailable", and sign in with kubectl beforehand'
        raise Failure(Cause.NOT_SIGNED_IN, message, hint)
    spec: dict[str, Any] = {"interactive": interactive}
    if settings.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": settings["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {each["name"]: each.get("value") or "" for each in settings.get("env") or ()}
    run = partial(
        run_on_terminal,
        [settings["command"], *(settings.get("args") or ())],
        install_hint=_CONTROL_CHARACTERS.sub("", settings.get("installHint") or "").strip(),
        share_stdin=interactive,
        variables={**variables, "KUBERNETES_EXEC_INFO": json.dumps(request)},
    )
    deadline = time.monotonic() + timeout
    done = run(timeout=timeout)
    left = math.floor(deadline - time.monotonic())
    if done.returncode > 0 and not interactive and left > 0:
        done = run(timeout=left)
    if done.returncode:
        raise Failure(Cause.NOT_SIGNED_IN, f"{name} ended with status {done.returncode}")
    if not (credential := _parse(done.stdout)):
        message = f"{name} did not print an ExecCredential with a token or a certificate"
        raise Failure(Cause.NOT_SIGNED_IN, message)
    return credential


def _cluster_info(cluster: Mapping[str, Any]) -> dict[str, Any]:
    extensions = {each["name"]: each["extension"] for each in cluster.get("extensions") or ()}
    authority = base64.b64encode(file_or_data(cluster, "certificate-authority")).decode()
    fields = {name: cluster[name] for name in _CLUSTER_INFO_FIELDS if name in cluster}
    return fields | {"certificate-authority-data": authority, "config": extensions.get(_EXTENSION)}


def _parse(output: bytes) -> ExecCredential | None:
    with suppress(yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError):
        status = first_document(output)["status"]
        token, end = status.get("token") or "", status.get("expirationTimestamp")
        identity = b""
        if certificate := status.get("clientCertificateData"):
            identity = f"{certificate}\n{status['clientKeyData']}".encode()
        expires = datetime.fromisoformat(end).timestamp() if end else math.inf
        if token or identity:
            return token, identity, expires
    return None
