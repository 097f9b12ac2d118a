"""Live Secrets that are hard to import, and a place of each kind to import them to."""

import base64
import json
import os
import re
import uuid
from pathlib import Path

from tests.support import CANARY

ODD = {
    "password": CANARY.encode(),
    "empty": b"",
    "binary.p12": bytes(range(256)),
    "nul": b"a\0b",
    "lines": " é\ufffd\u2028\r\n\tend \n".encode(),
    ".hidden": b"0123",
    "-flag": b"null",
    "a.b": b'{"c": 1.50}',
    "a.b.c": b"{{ .Environment }}",
    "true": b"ENC[AES256_GCM,data:x]",
    "notesPlain": b"op://a/b/c",
    "x_unencrypted": CANARY.encode() + b"!",
    "1e3": b"<<",
}
METADATA = {
    "labels": {"app.kubernetes.io/name": "shop", "on": "1e3", "empty": ""},
    "annotations": {"note": "two\n lines: {{ x }} #\u2028", "null": "~"},
}


def create_odd_secrets(live):
    """By kubectl, so that each has its values in the last-applied annotation too."""
    secrets = {"app": ODD, "app.a": {"b": b"other"}, "hollow": {}}
    for name, data in secrets.items():
        body = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, **METADATA},
            "type": "example.com/odd",
            "data": {key: base64.b64encode(value).decode() for key, value in data.items()},
        }
        live.kubectl("apply", "-f", "-", stdin=json.dumps(body))
    return secrets


def empty_destination(kind, request, repo):
    """Its uri. `kind` is vault1, vault2, op or sops."""
    if kind == "op":
        request.getfixturevalue("op").item("unrelated", {"a": "1"}, vault="My Vault")
        return "op://example.1password.com/My Vault"
    if kind == "sops":
        request.getfixturevalue("sops")
        repo.write(".sops.yaml", {"creation_rules": [{"age": age_recipient()}]})
        return "sops://moved/values.enc.yaml"
    vault = request.getfixturevalue("vault")
    if kind == "vault2":
        return f"vault://secret/{uuid.uuid4().hex}"
    vault.sys.enable_secrets_engine("kv", path=(mount := uuid.uuid4().hex))
    return f"vault://{mount}"


def age_recipient():
    return re.search(r"age1\w+", Path(os.environ["SOPS_AGE_KEY_FILE"]).read_text())[0]
