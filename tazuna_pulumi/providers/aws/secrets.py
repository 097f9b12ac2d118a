"""Secrets Manager: a secret is an item."""

import re
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple
from urllib.parse import unquote

from ...contract import Cause, Failure, quote
from .client import Denied, Service, chunks, from_code, read_all, region_of

_URI = re.compile(
    r"secretsmanager://([\w/+=.@:!-]+)(?:\?stage=([^&?#]+)|\?versionId=([\w-]{32,64}))?", re.ASCII
)


Content = str | bytes


class SecretId(NamedTuple):
    name: str
    """The secret's name or ARN."""
    stage: str = ""
    version: str = ""

    @property
    def origin(self) -> str:
        if which := self.stage or self.version:
            return f"the AWS secret {quote(self.name)} (version {quote(which)})"
        return f"the AWS secret {quote(self.name)}"


def parse_uri(uri: str) -> SecretId | None:
    found = _URI.fullmatch(uri)
    return found and SecretId(found[1], unquote(found[2] or ""), found[3] or "")


def read(service: Service, ids: Set[SecretId]) -> dict[SecretId, Content | Failure]:
    def batch(chunk: Sequence[SecretId]) -> dict[SecretId, Content | Failure]:
        names = [each.name for each in chunk]
        region = region_of(names[0])
        reply = service.call(
            "batch_get_secret_value", "the AWS secrets", region, SecretIdList=names
        )
        # What this leaves out, such as a partial ARN or a further page, is read singly.
        found: dict[SecretId, Content | Failure] = {
            each: _content(secret)
            for secret in reply.get("SecretValues", ())
            if (each := SecretId(secret["ARN" if region else "Name"])) in chunk
        }
        for failed in reply.get("Errors", ()):
            each = SecretId(failed["SecretId"])
            failure = from_code(failed["ErrorCode"], each.origin)
            if not isinstance(failure, Denied) and failure.cause is not Cause.RATE_LIMITED:
                found[each] = failure
        return found

    def single(each: SecretId) -> Content:
        wanted = {"SecretId": each.name, "VersionStage": each.stage, "VersionId": each.version}
        given = {name: text for name, text in wanted.items() if text}
        return _content(
            service.call("get_secret_value", each.origin, region_of(each.name), **given)
        )

    # A batch takes no versions. Names go apart from ARNs: another account's secret can have the
    # name of one of ours.
    by_region: dict[str, list[SecretId]] = {}
    for each in sorted(ids):
        if not (each.stage or each.version):
            by_region.setdefault(region_of(each.name), []).append(each)
    batches = [chunk for group in by_region.values() for chunk in chunks(group, 20)]
    return read_all(sorted(ids), batches, batch, single)


def _content(secret: Mapping[str, Any]) -> Content:
    content: Content = secret["SecretString" if "SecretString" in secret else "SecretBinary"]
    return content
