"""Calls AWS through boto3, singly or in batches, and turns its errors into failures."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

from ...contract import Cause, Failure, Text, Version
from ...contract.tools import CircuitBreaker, import_sdk, parallel_map, read_each, within

K = TypeVar("K")
T = TypeVar("T")

WORKERS = 4
# Adaptive retries slow down to the quota, which the account's other programs share.
_RETRY_DEFAULTS = (("mode", "retry_mode", "adaptive"), ("total_max_attempts", "max_attempts", 6))
_SIGN_IN_HINT = (
    "sign in as the AWS CLI does: AWS_PROFILE, `aws login`, `aws sso login`, keys or a role"
)
_NOT_FOUND = re.compile("ResourceNotFoundException|Parameter.*NotFound|NoSuchKey|NoSuchBucket")


class ItemFailure(Failure):
    """Concerns only what one call asked for. Any other failure ends the calls to the service."""


class Denied(ItemFailure):
    """The credentials are good, but may not use this action."""


class InWrongState(ItemFailure):
    """The item cannot be read in its present state, such as being marked for deletion."""


def region_of(name: str) -> str:
    """Return the region of an ARN, or "" for any other name."""
    found = re.match(r"arn:[\w-]+:[\w-]+:([a-z0-9-]+):", name)
    return found[1] if found else ""


class Service:
    """One of AWS's services, in any region. Constructing it loads nothing."""

    def __init__(
        self,
        name: str,
        region: Text,
        profile: Text,
        endpoint: Text,
        timeout: float,
        credentials: Callable[[], Any] = lambda: None,
        **options: Any,
    ) -> None:
        """`credentials` gives botocore's, or None for those that it finds by itself."""
        self._name = name
        self._credentials = credentials
        # boto3 does not read this variable, which the AWS CLI puts first.
        self._region = region.reveal() or os.environ.get("AWS_REGION", "")
        self._profile = profile
        self._endpoint = endpoint
        self._timeout = timeout
        self._options = options
        self._lock = threading.Lock()
        self._clients: dict[str, Any] = {}
        self._found_credentials = False
        self._breaker = CircuitBreaker(ignore=ItemFailure)

    def call(self, action: str, what: str, region: str = "", /, **parameters: Any) -> Any:
        """Return the reply, within one time limit for all attempts. Raises Failure about `what`."""
        with self._breaker, as_failures(what, self._name):
            method = getattr(self._client(region or self._region), action)
            return within(self._timeout, "AWS", partial(method, **parameters))

    def has_credentials(self) -> bool:
        """Tell whether boto3 finds any. Raises Failure for a profile that does not work."""
        with as_failures("the credentials"):
            self._client(self._region)
            return self._found_credentials

    def _client(self, region: str) -> Any:
        boto3 = import_sdk("boto3", "aws")

        def sign_in() -> Any:
            with self._lock:
                if region not in self._clients:
                    self._clients[region] = self._connect(boto3, region)
                return self._clients[region]

        # Signing in can run the profile's credential_process, which may never end.
        return self._clients.get(region) or within(self._timeout, "AWS's sign-in", sign_in)

    def _connect(self, boto3: Any, region: str) -> Any:
        from .transport import limit_replies, must_avoid_proxy

        core = import_sdk("botocore.session", "aws").Session(profile=self._profile.reveal() or None)
        profile = core.get_scoped_config()
        if credentials := self._credentials():
            chain = import_sdk("botocore.credentials", "aws").CredentialResolver
            given = SimpleNamespace(METHOD=credentials.method, load=lambda: credentials)
            core.register_component("credential_provider", chain([given]))
        # What a Config holds wins over the user's own settings, so it holds only the others.
        retries = {
            option: default
            for option, setting, default in _RETRY_DEFAULTS
            if not (os.environ.get(f"AWS_{setting.upper()}") or setting in profile)
        }
        config = partial(
            import_sdk("botocore.config", "aws").Config,
            connect_timeout=min(self._timeout, 10),
            read_timeout=self._timeout,
            retries=retries,
            **self._options,
        )
        try:
            session = boto3.Session(botocore_session=core, region_name=region or None)
            address = self._endpoint.reveal() or None
            connect = partial(session.client, self._name, endpoint_url=address)
            client = connect(config=config())
            if must_avoid_proxy(client):
                client = connect(config=config(proxies={}))
        except ValueError as failure:
            raise _invalid_setting(failure) from None
        limit_replies(client)
        self._found_credentials = core.get_credentials() is not None
        return client


def _invalid_setting(failure: Exception) -> Failure:
    message = f"a setting for AWS is not valid ({type(failure).__name__})"
    hint = "check the region, the endpoint, AWS_MAX_ATTEMPTS, AWS_RETRY_MODE and the profile"
    return Failure(Cause.UNAVAILABLE, message, hint)


@contextmanager
def as_failures(what: str, service: str = "") -> Iterator[None]:
    """Turn boto3's errors about `what` into failures. Only their codes are shown."""
    errors = import_sdk("botocore.exceptions", "aws")
    try:
        yield
    except errors.ClientError as failure:
        raise from_code(failure.response.get("Error", {}).get("Code", ""), what) from None
    except errors.NoRegionError:
        hint = 'set "region" in tazuna.yaml, or AWS_REGION'
        raise Failure(Cause.UNAVAILABLE, "no AWS region is set", hint) from None
    except errors.MissingDependencyException:
        message = "this AWS profile needs the package awscrt, as one from `aws login` does"
        raise Failure(Cause.NOT_SIGNED_IN, message, 'run: pip install "boto3[crt]"') from None
    except errors.BotoCoreError as failure:
        name = type(failure).__name__
        if re.search("Credential|Token|SSO|Profile|Login", name):
            message = f"there are no usable AWS credentials ({name})"
            raise Failure(Cause.NOT_SIGNED_IN, message, _SIGN_IN_HINT) from None
        if name.startswith(("Invalid", "ConfigParse")):
            raise _invalid_setting(failure) from None
        hint = "check the network, the region and the endpoint"
        if service == "sts":
            hint = f"{what} is assumed at STS: check the network, and any AWS_ENDPOINT_URL_STS"
        raise Failure(Cause.UNAVAILABLE, f"AWS cannot be reached ({name})", hint) from None


def from_code(code: str, what: str) -> Failure:
    if _NOT_FOUND.fullmatch(code):
        hint = "check its name, the region and the account"
        return ItemFailure(Cause.NOT_FOUND, f"{what} does not exist", hint)
    if code.startswith("AccessDenied"):
        hint = "allow the role to read it, and to decrypt with its KMS key"
        return Denied(Cause.DENIED, f"access to {what} is denied", hint)
    if re.search("Token|IDPRejected|Signature|UnrecognizedClient|InvalidAccessKey", code):
        return Failure(Cause.NOT_SIGNED_IN, f"AWS refused the credentials ({code})", _SIGN_IN_HINT)
    if re.search("Throttl|TooManyRequests|SlowDown", code):
        hint = "run again later, or allow more tries with AWS_MAX_ATTEMPTS"
        return Failure(Cause.RATE_LIMITED, f"AWS's rate limit is reached ({code})", hint)
    message = f"AWS cannot give {what} ({code or 'no error code'})"
    if code == "InvalidRequestException":
        hint = "if it is marked for deletion, `aws secretsmanager restore-secret` brings it back"
        return InWrongState(Cause.UNAVAILABLE, message, hint)
    return ItemFailure(Cause.UNAVAILABLE, message)


def chunks(names: Sequence[K], size: int) -> list[Sequence[K]]:
    """Split the names into batches."""
    if len(names) == 1:
        # A batch of one would save nothing, and needs a permission of its own.
        return []
    return [names[start : start + size] for start in range(0, len(names), size)]


def read_all(
    names: Iterable[K],
    batches: Sequence[Sequence[K]],
    batch: Callable[[Sequence[K]], Mapping[K, T | Failure]],
    single: Callable[[K], T],
    locked: Mapping[K, Version],
) -> dict[K, T | Failure]:
    """Read the batches where the role may, then singly each name that they leave out.

    A batch serves the newest versions, so it counts for a locked name only if that is the one.
    """
    found: dict[K, T | Failure] = {}

    def read_batch(chunk: Sequence[K]) -> None:
        try:
            served = batch(chunk)
        except ItemFailure as failure:
            if isinstance(failure, Denied) or any(name in locked for name in chunk):
                return
            raise
        for name, each in served.items():
            if name not in locked or getattr(each, "version", None) == locked[name]:
                found[name] = each

    parallel_map(read_batch, batches, WORKERS)
    return found | read_each(single, (name for name in names if name not in found), workers=WORKERS)
