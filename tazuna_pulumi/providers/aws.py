"""The `aws` provider: Secrets Manager and SSM Parameter Store."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from ..contract.answers import Answer, Cause, Failure, Field, Fields, Request, encoded
from ..contract.json_values import json_value, parse_json
from ..contract.provider import Provider
from ..contract.threads import parallel_map
from ..model import Entry
from ..problems import Report, quote
from ..text.models import HttpAddress, Model
from ..text.tree import EMPTY, Text
from ..values import Value
from .aws_client import Denied, as_failures, from_code, make_client

T = TypeVar("T")

_WORKERS = 4
_SECRET_URI = re.compile(r"secretsmanager://([\w/+=.@:!-]+)", re.ASCII)
_PARAMETER = r"[\w.-]+(?:/[\w.-]+)*"
_PATH_URI = re.compile(rf"ssm:///?({_PARAMETER})/?", re.ASCII)


class AwsConfig(Model):
    region: Text = EMPTY
    profile: Text = EMPTY
    endpoint: HttpAddress = EMPTY


class Aws(Provider[AwsConfig]):
    Config = AwsConfig

    def check_entry(self, entry: Entry, report: Report) -> None:
        if _PATH_URI.fullmatch(entry.uri):
            for key in entry.items:
                if not re.fullmatch(_PARAMETER, key, re.ASCII):
                    hint = "a key is the name below the uri's path, without a leading slash"
                    report.error(key.at, f"{quote(key)} is not an SSM parameter name", hint)
        elif not _SECRET_URI.fullmatch(entry.uri):
            hint = "write secretsmanager://<name or ARN> or ssm://<path>"
            report.error(entry.uri_at, "this is not an AWS uri", hint)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        secrets = {r: found[1] for r in requests if (found := _SECRET_URI.fullmatch(r.uri))}
        paths = {r: f"/{found[1]}" for r in requests if (found := _PATH_URI.fullmatch(r.uri))}
        answers: dict[Request, Answer] = {}
        if secrets:
            found_secrets = _read_secrets(self._client("secretsmanager"), set(secrets.values()))
            answers |= {request: found_secrets[name] for request, name in secrets.items()}
        if paths:
            answers |= _Parameters(self._client("ssm")).answer(paths)
        return answers

    def _client(self, service: str) -> Any:
        config = self.config
        return make_client(
            service,
            region=config.region,
            profile=config.profile,
            endpoint=config.endpoint,
            timeout=self.run.timeout,
        )


def _read_all(
    names: set[str],
    size: int,
    batch: Callable[[list[str]], Mapping[str, T | Failure]],
    single: Callable[[str], T],
) -> dict[str, T | Failure]:
    """Read in batches, then singly whatever is left: batch actions need their own permission."""
    found: dict[str, T | Failure] = {}
    ordered = sorted(names)
    chunks = [ordered[start : start + size] for start in range(0, len(ordered), size)]

    def read_batch(chunk: list[str]) -> None:
        with suppress(Denied):
            found.update(batch(chunk))

    def read_single(name: str) -> None:
        try:
            found[name] = single(name)
        except Failure as failure:
            found[name] = failure

    if len(names) > 1:
        parallel_map(read_batch, chunks, _WORKERS)
    parallel_map(read_single, [name for name in ordered if name not in found], _WORKERS)
    return found


def _read_secrets(client: Any, ids: set[str]) -> dict[str, Fields | Failure]:
    def origin(secret_id: str) -> str:
        return f"the AWS secret {quote(secret_id)}"

    def fields(secret_id: str, secret: Mapping[str, Any]) -> Fields:
        if "SecretString" not in secret:
            return Fields(origin(secret_id), {"value": Value(secret["SecretBinary"])})
        document = parse_json(secret["SecretString"])
        if isinstance(document, dict):
            return Fields(origin(secret_id), {k: json_value(v) for k, v in document.items()})
        return Fields(origin(secret_id), {"value": encoded(secret["SecretString"])})

    def batch(chunk: list[str]) -> dict[str, Fields | Failure]:
        with as_failures("the AWS secrets"):
            reply = client.batch_get_secret_value(SecretIdList=chunk)
        # What this leaves out, such as a partial ARN or a further page, is read singly.
        found: dict[str, Fields | Failure] = {
            name: fields(name, secret)
            for secret in reply.get("SecretValues", ())
            for name in (secret["Name"], secret["ARN"])
            if name in chunk
        }
        for failed in reply.get("Errors", ()):
            failure = from_code(failed["ErrorCode"], origin(failed["SecretId"]))
            if not isinstance(failure, Denied):
                found[failed["SecretId"]] = failure
        return found

    def single(secret_id: str) -> Fields:
        with as_failures(origin(secret_id)):
            return fields(secret_id, client.get_secret_value(SecretId=secret_id))

    return _read_all(ids, 20, batch, single)


class _Parameters:
    """An SSM path is an item, and the names below it are its keys."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def answer(self, paths: Mapping[Request, str]) -> dict[Request, Answer]:
        whole = sorted({path for request, path in paths.items() if request.all})
        answers = dict(zip(whole, parallel_map(self._whole, whole, _WORKERS), strict=True))
        keys: dict[str, set[str]] = {}
        for request, path in paths.items():
            if path not in answers:
                keys.setdefault(path, set()).update(request.keys)
        names = {f"{path}/{key}" for path in keys for key in keys[path]}
        found = _read_all(names, 10, self._batch, self._single)
        for path in keys:
            answers[path] = self._named(path, {key: found[f"{path}/{key}"] for key in keys[path]})
        return {request: answers[path] for request, path in paths.items()}

    def _batch(self, names: list[str]) -> dict[str, Field | None]:
        with as_failures("the SSM parameters"):
            reply = self._client.get_parameters(Names=names, WithDecryption=True)
        absent = dict.fromkeys(reply.get("InvalidParameters", ()))
        return absent | {each["Name"]: encoded(each["Value"]) for each in reply["Parameters"]}

    def _single(self, name: str) -> Field | None:
        try:
            with as_failures(f"the SSM parameter {quote(name)}"):
                reply = self._client.get_parameter(Name=name, WithDecryption=True)
        except Failure as failure:
            if failure.cause is Cause.NOT_FOUND:
                return None
            raise
        return encoded(reply["Parameter"]["Value"])

    def _below(self, path: str, *, decrypt: bool) -> Iterator[tuple[str, str]]:
        pages = self._client.get_paginator("get_parameters_by_path")
        with as_failures(f"the SSM path {quote(path)}"):
            for page in pages.paginate(Path=path, Recursive=True, WithDecryption=decrypt):
                for each in page["Parameters"]:
                    yield each["Name"].removeprefix(f"{path}/"), each["Value"]

    def _whole(self, path: str) -> Answer:
        try:
            values = {key: encoded(text) for key, text in self._below(path, decrypt=True)}
        except Failure as failure:
            return failure
        return Fields(f"the SSM path {quote(path)}", values) if values else _empty(path)

    def _named(self, path: str, found: Mapping[str, Field | None]) -> Answer:
        if failure := next((f for f in found.values() if isinstance(f, Failure)), None):
            return failure
        values = {key: value for key, value in found.items() if value is not None}
        if len(values) < len(found):
            # Only a listing tells a wrong path from an absent key, and knows the nearest names.
            with suppress(Denied):
                unread = Failure(Cause.UNAVAILABLE, "appeared during the run", "run again")
                values = {key: unread for key, _ in self._below(path, decrypt=False)} | values
                if not values:
                    return _empty(path)
        return Fields(f"the SSM path {quote(path)}", values)


def _empty(path: str) -> Failure:
    hint = "the uri names the folder, and the keys of items name the parameters in it"
    return Failure(Cause.NOT_FOUND, f"there is no SSM parameter below {quote(path)}", hint)
