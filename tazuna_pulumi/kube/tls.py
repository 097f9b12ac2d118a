"""Makes the TLS context that a cluster or an oidc issuer in a kubeconfig asks for."""

import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..net.connections import tls_context, trust
from .kubeconfig import file_or_data


def tls_for(entry: Mapping[str, Any], *, prefix: str = "", identity: bytes = b"") -> ssl.SSLContext:
    """Trust the entry's CA or else the public ones. `identity` is a certificate and key in PEM."""
    verify = not entry.get("insecure-skip-tls-verify")
    tls = tls_context(verify=verify)
    if verify and (authority := file_or_data(entry, f"{prefix}certificate-authority")):
        tls.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
    elif verify:
        trust(tls)
    if identity:
        # `ssl` takes a key only from a file.
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "client.pem")).write_bytes(identity)
            tls.load_cert_chain(file, password="")
    return tls
