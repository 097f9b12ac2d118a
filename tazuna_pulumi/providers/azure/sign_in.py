"""Gets a token for a Key Vault: by Azure's own variables, by Pulumi's ARM_ ones, or by default."""

import logging
import math
import os
import re
from functools import partial
from typing import Any, NamedTuple

from azure import identity
from azure.core.exceptions import AzureError
from azure.core.pipeline.transport import RequestsTransport

from ...contract import Cause, Failure, Run, Text
from ...contract.http import requests_session
from ...contract.job_token import JobToken

SIGN_IN_HINT = "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
_AUDIENCE = "api://AzureADTokenExchange"
_AZURE_CREDENTIAL_VARIABLES = (
    "AZURE_CLIENT_SECRET",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "AZURE_FEDERATED_TOKEN_FILE",
)
# A challenge names its authority too, but a credential must not go wherever a server says.
_SOVEREIGN_AUTHORITIES = {
    "vault.azure.cn": identity.AzureAuthorityHosts.AZURE_CHINA,
    "vault.usgovcloudapi.net": identity.AzureAuthorityHosts.AZURE_GOVERNMENT,
}

# Without a handler, Python prints their warnings, which quote what servers and tools said.
for _library in ("azure", "msal"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Challenge(NamedTuple):
    """What a vault tells a caller who has no token."""

    resource: str
    """The host that a token is good for: one for all vaults of a cloud."""
    tenant: str | None


def token_for(challenge: Challenge, run: Run) -> str:
    """Sign in. Raises Failure, without the library's text."""
    options: dict[str, Any] = {"transport": RequestsTransport(session=requests_session())}
    if not os.environ.get("AZURE_AUTHORITY_HOST"):
        options["authority"] = _SOVEREIGN_AUTHORITIES.get(challenge.resource.lower())
    scope, hint = f"https://{challenge.resource}/.default", SIGN_IN_HINT
    try:
        if credential := _credential_from_arm_variables(run, options):
            hint = "check the ARM_ variables, and that their identity is of the vault's tenant"
            with credential:
                return str(credential.get_token(scope).token)
        # The library would take a tenant's domain and its id for two tenants.
        if challenge.tenant and "." in os.environ.get("AZURE_TENANT_ID", ""):
            options["additionally_allowed_tenants"] = [challenge.tenant]
        seconds = math.ceil(run.timeout)
        with identity.DefaultAzureCredential(process_timeout=seconds, **options) as default:
            return default.get_token(scope, tenant_id=challenge.tenant).token
    except AzureError as failure:
        if code := re.search(r"AADSTS\d+", str(failure)):
            message = f"Microsoft Entra ID refused the credentials ({code[0]})"
        elif too_large := re.search(r"reply is larger than the limit of \d+ MiB", str(failure)):
            message = f"the sign-in's {too_large[0]}"
        else:
            message = "there are no Azure credentials that give a token for the vault's tenant"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint) from None
    except (OSError, TypeError, ValueError) as failure:
        message = f"a setting for Azure's sign-in is not valid ({type(failure).__name__})"
        hint = "check the AZURE_ and ARM_ variables, and the files that they name"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint) from None


def _arm(name: str) -> str:
    return os.environ.get(f"ARM_{name}", "").strip()


def _is_on(name: str) -> bool:
    return _arm(name).lower() in ("1", "true")


def _credential_from_arm_variables(run: Run, options: dict[str, Any]) -> Any:
    """Choose as Pulumi's Azure providers do. Returns None if their variables name no credential."""
    if any(map(os.environ.get, _AZURE_CREDENTIAL_VARIABLES)):
        return None
    if path := _arm("CLIENT_CERTIFICATE_PATH"):
        password = os.environ.get("ARM_CLIENT_CERTIFICATE_PASSWORD") or None
        return identity.CertificateCredential(*_application(), path, password=password, **options)
    if secret := _arm("CLIENT_SECRET"):
        return identity.ClientSecretCredential(*_application(), secret, **options)
    if _is_on("USE_OIDC"):
        tenant, client = _application()
        assertion = partial(str, _job_token(run))
        return identity.ClientAssertionCredential(tenant, client, assertion, **options)
    if _is_on("USE_MSI"):
        client_id = _arm("CLIENT_ID") or None
        return identity.ManagedIdentityCredential(client_id=client_id, **options)
    return None


def _application() -> tuple[str, str]:
    """Return the ids of the tenant and the client."""
    tenant, client = (_arm(n) or os.environ.get(f"AZURE_{n}") for n in ("TENANT_ID", "CLIENT_ID"))
    if not (tenant and client):
        message = "the ARM_ variables name a credential, but not whose it is"
        raise Failure(Cause.NOT_SIGNED_IN, message, "set ARM_TENANT_ID and ARM_CLIENT_ID")
    return tenant, client


def _job_token(run: Run) -> str:
    file = _arm("OIDC_TOKEN_FILE_PATH")
    source = JobToken.model_construct(
        audience=Text.of(_arm("OIDC_AUDIENCE")),
        token_variable=Text.of("ARM_OIDC_TOKEN"),
        token_file=Text.of(file and os.path.abspath(file)),
    )
    if not (token := source.job_token(run, _AUDIENCE)):
        message = "ARM_USE_OIDC is set, but there is no job's token for Azure"
        raise Failure(Cause.NOT_SIGNED_IN, message, source.where_it_looked())
    return token
