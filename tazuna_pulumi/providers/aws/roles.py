"""Assumes the provider's role: with the credentials that boto3 finds, or with the job's token."""

import re
from typing import Any

from pydantic import Field

from ...contract import Cause, Failure, Run, Text, quote
from ...contract.config import EMPTY
from ...contract.job_token import JobToken
from ...contract.problems import Report
from .client import Denied, Service

_ROLE = re.compile(r"arn:[\w-]+:iam::(?P<account>[0-9]{12}):role/(?:[!-~]*/)?(?P<name>[\w+=,.@-]+)")
_AUDIENCE = "sts.amazonaws.com"


class RoleSettings(JobToken):
    role: Text = Field(EMPTY, description="The ARN of a role to assume.")
    external_id: Text = Field(EMPTY, description="If the role's trust policy asks for one.")
    session_name: Text = Field(EMPTY, description="For CloudTrail; tazuna-pulumi by default.")

    def check(self, report: Report) -> None:
        if self.role and not _ROLE.fullmatch(self.role):
            hint = "write arn:aws:iam::<account's 12 digits>:role/<name>"
            report.error(self.role.at, '"role" must be the ARN of a role', hint)
        if self.session_name and not re.fullmatch(r"[\w+=,.@-]{2,64}", self.session_name, re.ASCII):
            message = '"sessionName" must have 2 to 64 letters, digits or signs of "_+=,.@-"'
            report.error(self.session_name.at, message)
        if self.external_id and not re.fullmatch(r"[\w+=,.@:/-]{2,1224}", self.external_id, re.A):
            message = '"externalId" must have 2 to 1,224 letters, digits or signs of "_+=,.@:/-"'
            report.error(self.external_id.at, message)
        # An empty role is none, so that a variable can leave it out in one environment.
        given = self.model_fields_set & RoleSettings.model_fields.keys() - {"at"}
        if given and "role" not in given:
            name = RoleSettings.model_fields[min(given)].alias
            report.error(self.at, f'"{name}" is for assuming a role, and there is no "role"')


def role_credentials(settings: RoleSettings, region: Text, profile: Text, run: Run) -> Any:
    """Return botocore's credentials for the role, or None if the caller has that role already."""
    from botocore.credentials import RefreshableCredentials

    sts = Service("sts", region, profile, EMPTY, run.timeout)

    def assume() -> dict[str, str]:
        found = _assume(sts, settings, run)["Credentials"]
        return {
            "access_key": found["AccessKeyId"],
            "secret_key": found["SecretAccessKey"],
            "token": found["SessionToken"],
            "expiry_time": found["Expiration"].isoformat(),
        }

    try:
        return RefreshableCredentials.create_from_metadata(assume(), assume, "assume-role")
    except _AlreadyAssumed:
        return None


class _AlreadyAssumed(Exception):
    """An earlier step of the job has assumed the role, which may not assume itself."""


def _assume(sts: Service, settings: RoleSettings, run: Run) -> Any:
    role = f"the role {quote(settings.role)}"
    session = {
        "RoleArn": settings.role.reveal(),
        "RoleSessionName": settings.session_name.reveal() or "tazuna-pulumi",
    }
    token = settings.named_token(run)
    if not token and sts.has_credentials():
        if settings.external_id:
            session["ExternalId"] = settings.external_id.reveal()
        try:
            return sts.call("assume_role", role, **session)
        except Denied:
            if _is_session_of(settings.role, sts.call("get_caller_identity", role)["Arn"]):
                raise _AlreadyAssumed from None
            hint = 'its trust policy must name your identity, and "externalId" must fit'
            raise Failure(Cause.NOT_SIGNED_IN, f"AWS refused to give {role}", hint) from None
    if not (token := token or settings.job_token(run, _AUDIENCE)):
        message = f"there are no AWS credentials and no job's token with which to assume {role}"
        hint = f"{settings.where_it_looked()}\non your own machine, sign in as the AWS CLI does"
        raise Failure(Cause.NOT_SIGNED_IN, message, hint)
    try:
        return sts.call("assume_role_with_web_identity", role, WebIdentityToken=token, **session)
    except Failure as failure:
        if failure.cause not in (Cause.DENIED, Cause.NOT_SIGNED_IN):
            raise
        hint = "its trust policy must name the job's issuer, audience and subject"
        raise Failure(
            Cause.NOT_SIGNED_IN, f"AWS refused the job's token for {role}", hint
        ) from None


def _is_session_of(role: str, caller: str) -> bool:
    found = _ROLE.fullmatch(role)
    return found is not None and f":sts::{found['account']}:assumed-role/{found['name']}/" in caller
