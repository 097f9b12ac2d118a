"""Secrets Manager: a secret is an item."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple
from urllib.parse import unquote

from ...contract import Cause, Failure, Version, quote
from ..versions import MAX_PAGES, Locking, parse_version, required, too_many_versions
from .client import Denied, InWrongState, Service, chunks, from_code, read_all, region_of

SCHEME = "secretsmanager://"
_URI = re.compile(
    rf"{SCHEME}([\w/+=.@:!-]+)(?:\?stage=([^&?#]+)|\?versionId=([\w-]{{32,64}}))?", re.ASCII
)
_VERSION_ID = ".{32,64}"
_CURRENT, _PREVIOUS, _PENDING = "AWSCURRENT", "AWSPREVIOUS", "AWSPENDING"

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

    @property
    def item(self) -> str:
        """Its name in the lock, or "" if the version is fixed."""
        stage = "" if self.stage in ("", _CURRENT) else f"?stage={self.stage}"
        return "" if self.version else SCHEME + self.name + stage


class Secret(NamedTuple):
    content: Content
    version: Version | None

    def __repr__(self) -> str:
        return f"Secret({self.version!r})"


def parse_uri(uri: str) -> SecretId | None:
    found = _URI.fullmatch(uri)
    return found and SecretId(found[1], unquote(found[2] or ""), found[3] or "")


def read(
    service: Service, ids: Set[SecretId], locking: Locking
) -> dict[SecretId, Secret | Failure]:
    def batch(chunk: Sequence[SecretId]) -> dict[SecretId, Secret | Failure]:
        names = [each.name for each in chunk]
        region = region_of(names[0])
        reply = service.call(
            "batch_get_secret_value", "the AWS secrets", region, SecretIdList=names
        )
        # What this leaves out, such as a partial ARN or a further page, is read singly.
        found: dict[SecretId, Secret | Failure] = {
            each: _secret(secret)
            for secret in reply.get("SecretValues", ())
            if (each := SecretId(secret["ARN" if region else "Name"])) in chunk
        }
        for failed in reply.get("Errors", ()):
            each = SecretId(failed["SecretId"])
            failure = from_code(failed["ErrorCode"], each.origin)
            if not isinstance(failure, Denied) and failure.cause is not Cause.RATE_LIMITED:
                found[each] = failure
        return found

    def single(each: SecretId) -> Secret:
        if not (version := locking.locked_id(each.item, _VERSION_ID)):
            return _get(service, each)
        try:
            return _get(service, SecretId(each.name, version=version))
        except Failure as failure:
            if failure.cause is Cause.NOT_FOUND or isinstance(failure, InWrongState):
                raise locking.gone(each.item) from None
            raise

    locked = {each: locking.locked[each.item] for each in ids if each.item in locking.locked}
    # A batch takes no versions. Names go apart from ARNs: another account's secret can have the
    # name of one of ours.
    by_region: dict[str, list[SecretId]] = {}
    for each in sorted(ids):
        # AWS documents a batch's date as the secret's, so a new line of the lock does not take it.
        is_for_the_lock = locking.wants_versions and each not in locked
        if not (each.stage or each.version or is_for_the_lock):
            by_region.setdefault(region_of(each.name), []).append(each)
    batches = [chunk for group in by_region.values() for chunk in chunks(group, 20)]
    return read_all(sorted(ids), batches, batch, single, locked)


def history(service: Service, item: str) -> Iterator[Version]:
    """Yield the versions that may be deployed. Each is read, so that its date is a deploy's."""
    name, _, stage = item.removeprefix(SCHEME).partition("?stage=")
    listed = list(_listed(service, name, item))
    # Of two with the same date, the current one counts as the newer, and then the previous one.
    listed.sort(key=lambda v: (v["CreatedDate"], _has(v, _CURRENT), _has(v, _PREVIOUS)))
    served = (n for n, v in enumerate(listed) if _has(v, _CURRENT) or _has(v, _PREVIOUS))
    oldest_served = next(served, len(listed))
    for position, each in reversed(list(enumerate(listed))):
        if not _has(each, _CURRENT):
            # A rotation that was given up leaves a version without a label, which never worked.
            was_passed_over = not stage and position > oldest_served and not _has(each, _PREVIOUS)
            if was_passed_over or (_has(each, _PENDING) and not _has(each, _PREVIOUS)):
                continue
        try:
            yield required(_get(service, SecretId(name, version=each["VersionId"])).version, item)
        except Failure as failure:
            if failure.cause is not Cause.NOT_FOUND:
                raise


def _listed(service: Service, name: str, item: str) -> Iterator[Mapping[str, Any]]:
    query = {"SecretId": name, "IncludeDeprecated": True, "MaxResults": 100}
    what = f"the versions of {SecretId(name).origin}"
    for _ in range(MAX_PAGES):
        try:
            page = service.call("list_secret_version_ids", what, region_of(name), **query)
        except Denied as denial:
            hint = "allow the role secretsmanager:ListSecretVersionIds"
            raise Denied(denial.cause, denial.message, hint) from None
        except Failure as failure:
            if failure.cause is Cause.NOT_FOUND:
                return
            raise
        yield from page.get("Versions", ())
        if not page.get("NextToken"):
            return
        query["NextToken"] = page["NextToken"]
    raise too_many_versions(item)


def _has(version: Mapping[str, Any], stage: str) -> bool:
    return stage in version.get("VersionStages", ())


def _get(service: Service, each: SecretId) -> Secret:
    wanted = {"SecretId": each.name, "VersionStage": each.stage, "VersionId": each.version}
    given = {name: text for name, text in wanted.items() if text}
    return _secret(service.call("get_secret_value", each.origin, region_of(each.name), **given))


def _secret(reply: Mapping[str, Any]) -> Secret:
    content = reply["SecretString" if "SecretString" in reply else "SecretBinary"]
    return Secret(content, parse_version(reply.get("VersionId"), reply.get("CreatedDate")))
