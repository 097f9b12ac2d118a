"""Gets the token that a Key Vault asks for."""

import logging
import math
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from azure.core.exceptions import AzureError
from azure.core.pipeline.transport import RequestsTransport
from azure.identity import DefaultAzureCredential

from ...contract import Cause, Failure
from ...contract.http import requests_session

SIGN_IN_HINT = "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
_PUBLIC_CLOUD = "vault.azure.net"

# Without a handler, Python prints their warnings, which quote what servers and tools said.
for _library in ("azure", "msal"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Challenge(NamedTuple):
    """What a vault tells a caller who has no token."""

    resource: str
    """The host that a token is good for: one for all vaults of a cloud."""
    tenant: str | None


def parse_challenge(header: str, vault_url: str) -> Challenge:
    """Read WWW-Authenticate. Raises Failure for another domain, so a wrong host gets no token."""
    parts = dict(re.findall(r'(\w+)="([^"]*)"', header))
    resource = re.match(r"https://([\w.-]+)", parts.get("scope") or parts.get("resource", ""))
    authority = parts.get("authorization") or parts.get("authorization_uri", "")
    named = re.match(r"https://[^/]+/([\w.-]+)", authority)
    # AD FS, as on Azure Stack, has no tenants.
    tenant = named[1] if named and not named[1].lower().endswith("adfs") else None
    host = urlsplit(vault_url).hostname or ""
    if resource and host.endswith(f".{resource[1].lower()}"):
        return Challenge(resource[1], tenant)
    # An emulator has no name in any cloud.
    if host in ("localhost", "127.0.0.1", "::1"):
        return Challenge(_PUBLIC_CLOUD, tenant)
    message = 'the server at "vaultUrl" is not in the domain whose token it asks for'
    raise Failure(Cause.INVALID, message, f"write the vault's own https://<name>.{_PUBLIC_CLOUD}")


def token_for(challenge: Challenge, timeout: float) -> str:
    """Sign in with the default credentials. Raises Failure, without the library's text."""
    transport = RequestsTransport(session=requests_session())
    try:
        with DefaultAzureCredential(
            process_timeout=math.ceil(timeout), transport=transport
        ) as credential:
            scope = f"https://{challenge.resource}/.default"
            return credential.get_token(scope, tenant_id=challenge.tenant).token
    except AzureError as failure:
        if code := re.search(r"AADSTS\d+", str(failure)):
            message = f"Microsoft Entra ID refused the credentials ({code[0]})"
        elif too_large := re.search(r"reply is larger than the limit of \d+ MiB", str(failure)):
            message = f"the sign-in's {too_large[0]}"
        else:
            message = "there are no Azure credentials that give a token for the vault's tenant"
        raise Failure(Cause.NOT_SIGNED_IN, message, SIGN_IN_HINT) from None
    except (OSError, ValueError) as failure:
        message = f"a setting for Azure's sign-in is not valid ({type(failure).__name__})"
        hint = "check the AZURE_ variables, and the files that they name"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint) from None
