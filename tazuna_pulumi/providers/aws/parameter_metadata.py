"""Reports the versions and the expiry dates of the SSM parameters that an answer rests on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeAlias

from ...contract import Cause, Caution, Failure, Version, quote
from ...contract.json_values import parse_json
from ..versions import MAX_PAGES, Locking, Metadata, expiry_not_examined, parse_time
from .client import Denied, ItemFailure, Service, region_of
from .parameter_names import REFERENCES, item_name, origin_of, respelled, without_selector
from .parameter_store import Found, Parameter

Expiry: TypeAlias = datetime | Caution | None

_NAMES_IN_A_FILTER = 50
_DENIED = expiry_not_examined("access is denied", "allow the role ssm:DescribeParameters")
_UNDESCRIBED = expiry_not_examined("AWS does not describe its policies to this account")


def metadata_of(
    read: Mapping[str, Found], locking: Locking, expiries: Mapping[str, Expiry]
) -> Metadata:
    """Describe what was read, by whole names. Raises the Failure of a locked parameter."""
    versions: dict[str, Version] = {}
    ends: dict[str, datetime | None] = {}
    warnings = []
    for name, found in read.items():
        if isinstance(found, Failure) and item_name(name) in locking.locked:
            raise found
        if not isinstance(found, Parameter):
            continue
        versions |= locking.reported(item_name(name), found.version)
        if isinstance(expiry := expiries.get(without_selector(name)), Caution):
            warnings.append(expiry)
            ends[origin_of(without_selector(name))] = None
        elif expiry:
            ends[origin_of(without_selector(name))] = expiry
        if locking.wants_versions and name.startswith(REFERENCES):
            uri = f"secretsmanager://{name.removeprefix(REFERENCES)}"
            message = "reads a reference to Secrets Manager, which cannot be locked"
            warnings.append(Caution(message, f"write the uri {quote(uri)}", advisory=True))
    return Metadata(versions, ends, list(dict.fromkeys(warnings)))


def read_expiries(service: Service, names: Iterable[str]) -> dict[str, Expiry]:
    """Read the expiration policies, by the parameters' whole names without a selector."""
    by_region: dict[str, list[str]] = {}
    for name in sorted(set(map(without_selector, names))):
        # AWS's own parameters have no policies.
        if not _plain_name(name).startswith("/aws/"):
            by_region.setdefault(region_of(name), []).append(name)
    expiries: dict[str, Expiry] = {}
    # A top-level name takes two places in a filter.
    size = _NAMES_IN_A_FILTER // 2
    for region, group in by_region.items():
        for start in range(0, len(group), size):
            expiries |= _expiries(service, region, group[start : start + size])
    return expiries


def _expiries(service: Service, region: str, names: Sequence[str]) -> dict[str, Expiry]:
    try:
        described = {
            # Another account's parameter can have the name of one of ours.
            each.get("ARN") if region else _plain_name(each["Name"]): _expiry(each)
            for each in _describe(service, region, map(_plain_name, names))
        }
    except Denied:
        return dict.fromkeys(names, _DENIED)
    except ItemFailure as failure:
        return dict.fromkeys(names, expiry_not_examined(failure.message))
    return {n: described.get(n if region else _plain_name(n), _UNDESCRIBED) for n in names}


def _describe(service: Service, region: str, names: Iterable[str]) -> Iterator[Mapping[str, Any]]:
    spellings = sorted({each for name in names for each in (name, respelled(name)) if each})
    query = {
        "ParameterFilters": [{"Key": "Name", "Option": "Equals", "Values": spellings}],
        "MaxResults": _NAMES_IN_A_FILTER,
    }
    for _ in range(MAX_PAGES):
        page = service.call("describe_parameters", "the SSM parameters' policies", region, **query)
        yield from page["Parameters"]
        if not page.get("NextToken"):
            return
        query["NextToken"] = page["NextToken"]
    raise ItemFailure(Cause.UNAVAILABLE, f"AWS's list has more than {MAX_PAGES:,} pages")


def _plain_name(name: str) -> str:
    """Return the name that an ARN holds, or the name itself, with a leading slash."""
    if region_of(name):
        return name.partition(":parameter")[2]
    return f"/{name.removeprefix('/')}"


def _expiry(described: Mapping[str, Any]) -> Expiry:
    for each in described.get("Policies", ()):
        policy = parse_json(each.get("PolicyText", ""))
        if isinstance(policy, dict) and policy.get("Type") == "Expiration":
            stated = parse_time(policy.get("Attributes", {}).get("Timestamp"))
            return stated or expiry_not_examined("its policy has no time that can be read")
    return None
