"""boto3 clients with time limits, and their errors as failures."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..contract.answers import Cause, Failure
from ..contract.provider import import_sdk
from ..text.tree import Text

_CREDENTIALS = "sign in as the AWS CLI does: AWS_PROFILE, `aws sso login`, keys or a role"
_NOT_FOUND = {"ResourceNotFoundException", "ParameterNotFound", "NoSuchKey", "NoSuchBucket"}


class Denied(Failure):
    """The credentials are good, but may not use this action."""


def make_client(
    service: str, *, region: Text, profile: Text, endpoint: Text, timeout: float, **options: Any
) -> Any:
    boto3 = import_sdk("boto3", "aws")
    config = import_sdk("botocore.config", "aws").Config(
        connect_timeout=min(timeout, 10),
        read_timeout=timeout,
        retries={"mode": "standard", "total_max_attempts": 3},
        **options,
    )
    with as_failures("AWS"):
        session = boto3.Session(
            profile_name=profile.reveal() or None, region_name=region.reveal() or None
        )
        return session.client(service, endpoint_url=endpoint.reveal() or None, config=config)


@contextmanager
def as_failures(what: str) -> Iterator[None]:
    """Turn boto3's errors about `what` into failures. Only their codes are shown."""
    errors = import_sdk("botocore.exceptions", "aws")
    try:
        yield
    except errors.ClientError as failure:
        raise from_code(failure.response.get("Error", {}).get("Code", ""), what) from None
    except errors.NoRegionError:
        hint = 'set "region" in tazuna.yaml, or AWS_DEFAULT_REGION'
        raise Failure(Cause.UNAVAILABLE, "no AWS region is set", hint) from None
    except errors.BotoCoreError as failure:
        name = type(failure).__name__
        if re.search("Credential|Token|SSO|Profile", name):
            message = f"there are no usable AWS credentials ({name})"
            raise Failure(Cause.NOT_SIGNED_IN, message, _CREDENTIALS) from None
        hint = "check the network, the region and the endpoint"
        raise Failure(Cause.UNAVAILABLE, f"AWS cannot be reached ({name})", hint) from None


def from_code(code: str, what: str) -> Failure:
    if code in _NOT_FOUND:
        hint = "check its name, the region and the account"
        return Failure(Cause.NOT_FOUND, f"{what} does not exist", hint)
    if code.startswith("AccessDenied"):
        hint = "allow the role to read it, and to decrypt with its KMS key"
        return Denied(Cause.NOT_SIGNED_IN, f"access to {what} is denied", hint)
    if re.search("Token|Signature|UnrecognizedClient|InvalidAccessKey", code):
        return Failure(Cause.NOT_SIGNED_IN, f"AWS refused the credentials ({code})", _CREDENTIALS)
    if re.search("Throttl|TooManyRequests|SlowDown", code):
        return Failure(
            Cause.RATE_LIMITED, f"AWS's rate limit is reached ({code})", "run again later"
        )
    return Failure(Cause.UNAVAILABLE, f"AWS cannot give {what} ({code or 'no error code'})")
