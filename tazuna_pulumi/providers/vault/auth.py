"""The block `auth`: the ways to log in to Vault, and where each finds its credential."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from ...contract import Cause, Failure, Model, Run, Text, quote
from ...contract.config import EMPTY, Filled, VariableName
from ...contract.job_token import JobToken, TokenFile
from ...contract.problems import Report

if TYPE_CHECKING:
    from .settings import Settings

_POD_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"

Credential = dict[str, str]
"""The body of a login request."""


class Method(Model):
    """One of Vault's auth methods."""

    name: ClassVar[str]
    refused_hint: ClassVar[str]
    instead_of: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("path", "mountpath"), 'the method\'s path is called "mount"'),
        "secretid": "a file never holds a credential: remove it, and set VAULT_SECRET_ID",
        "jwt": 'a file never holds a credential: remove it, and set "tokenFile"',
    }
    mount: Text = Field(EMPTY, description="Its path below auth/, if that is not its name.")

    def check(self, report: Report) -> None:
        if self.mount and {"", ".", ".."} & set(self.mount.strip("/").split("/")):
            report.error(self.mount.at, '"mount" must be a path, such as github or ci/jwt')

    @property
    def login_path(self) -> str:
        mount = self.mount.reveal().strip("/").removeprefix("auth/")
        return f"auth/{mount or self.name}/login"

    def credential(self, settings: "Settings", run: Run) -> Credential | None:
        """Return None if this machine has none, as a laptop has no job's token."""
        raise NotImplementedError

    def absent_hint(self, settings: "Settings") -> str:
        """Say what would give this method a credential."""
        raise NotImplementedError


class JwtLogin(Method, JobToken):
    name = "jwt"
    refused_hint = (
        'check "role", and that its bound_audiences and bound_claims fit the job\'s token\n'
        "if this is another environment's role, select the job's own, as with -e"
    )
    role: Filled

    def credential(self, settings: "Settings", run: Run) -> Credential | None:
        token = self.job_token(run)
        return {"role": self.role.reveal(), "jwt": token} if token else None

    def absent_hint(self, settings: "Settings") -> str:
        return self.where_it_looked()


class KubernetesLogin(Method):
    name = "kubernetes"
    refused_hint = 'check "role", and that it is bound to this service account and its namespace'
    role: Filled
    token_file: TokenFile = Field(EMPTY, description="By default, the pod's own token.")

    @property
    def _file(self) -> Text:
        return self.token_file or Text.of(_POD_TOKEN, self.at)

    def credential(self, settings: "Settings", run: Run) -> Credential | None:
        token = JobToken.model_construct(token_file=self._file).named_token(run)
        return {"role": self.role.reveal(), "jwt": token} if token else None

    def absent_hint(self, settings: "Settings") -> str:
        return f'{quote(self._file)} does not exist: run in a pod, or set "tokenFile"'


class AppRoleLogin(Method):
    name = "approle"
    refused_hint = (
        "check that the secret id is set, is this role's, and has not expired or been used up;\n"
        "five refusals lock the role for 15 minutes"
    )
    role_id: Text = Field(EMPTY, description="In place of VAULT_ROLE_ID.")
    secret_id_variable: VariableName = Field(EMPTY, description="In place of VAULT_SECRET_ID.")

    def _variable(self, settings: "Settings") -> str:
        return self.secret_id_variable or settings.variable("SECRET_ID")

    def claim(self, address: str, run: Run) -> None:
        """Raise if another provider would send the same secret id with another role id."""
        from .settings import Settings

        role_id, variable = self.role_id.reveal(), self.secret_id_variable or "VAULT_SECRET_ID"
        # What is wrong with the settings is reported when the provider reads.
        with suppress(Failure):
            if not run.offline:
                settings = Settings(address)
                variable = self._variable(settings)
                _, token = settings.token_in_variable()
                credential = None if token else self.credential(settings, run)
                if credential and "secret_id" in credential:
                    role_id = credential["role_id"]
        if role_id:
            run.claim_secret(variable, role_id, "secretIdVariable")

    def credential(self, settings: "Settings", run: Run) -> Credential | None:
        from_variable = settings.text("ROLE_ID").strip()
        role_id = self.role_id.reveal() or from_variable
        variable = self._variable(settings)
        if secret_id := os.environ.get(variable, "").strip():
            if not role_id:
                message = f"{variable} is set, but there is no role id"
                hint = f'set "roleId", or {settings.variable("ROLE_ID")}'
                raise Failure(Cause.NOT_SIGNED_IN, message, hint)
            return {"role_id": role_id, "secret_id": secret_id}
        # A role that needs no secret id has its role id as the credential, which no file holds.
        # An empty secret id is what a CI job gets for a secret that it may not see.
        if from_variable and not self.secret_id_variable and variable not in os.environ:
            return {"role_id": role_id}
        return None

    def absent_hint(self, settings: "Settings") -> str:
        return f"{self._variable(settings)} is not set, or is empty"


class VaultAuth(Model):
    """How to log in where no token is set. It has exactly one method."""

    jwt: JwtLogin | None = None
    kubernetes: KubernetesLogin | None = None
    approle: AppRoleLogin | None = None

    def check(self, report: Report) -> None:
        if len(self.model_fields_set - {"at"}) != 1:
            message = '"auth" needs exactly one of "jwt", "kubernetes" and "approle"'
            report.error(self.at, message, 'a method without settings is written "approle: {}"')

    @property
    def method(self) -> Method | None:
        return self.jwt or self.kubernetes or self.approle
