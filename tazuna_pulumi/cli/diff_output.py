"""The findings of `diff`, as lines for people and as JSON for programs."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, get_args

from ..core.problems import count, listing, quote, readable_json, unquoted
from ..core.workloads import User
from ..kube.kubeconfig import Connection
from ..resolve.certificate_ends import CertificateEnd, expires
from .diff_findings import Comparison, Finding, State

_Details = Mapping[str, Any]


class Outcome(NamedTuple):
    connection: Connection
    comparisons: Sequence[Comparison]
    users: Mapping[str, Sequence[User]]
    """The users of the Secrets whose keys differ."""
    all_users_known: bool
    deadline: datetime | None
    """The end of the time that --expires-within gives."""
    passed: bool

    def totals(self) -> dict[str, int]:
        states = Counter(each.state for each in self.comparisons)
        totals = {state: states[state] for state in get_args(State)}
        return totals | {"expiring": sum(each.has("expiry") for each in self.comparisons)}

    def users_by_key(self, comparison: Comparison) -> dict[str, dict[str, list[str]]]:
        """For each key that differs and is used, give its workloads and how each uses it."""
        found: dict[str, dict[str, list[str]]] = {}
        for key in comparison.differing_keys:
            for workload, use in self.users.get(comparison.desired.id, ()):
                if use.takes(key):
                    ways = found.setdefault(key, {}).setdefault(workload.id, [])
                    if use.how not in ways:
                        ways.append(use.how)
        return found


def as_json(outcome: Outcome) -> str:
    document = {
        "passed": outcome.passed,
        "context": outcome.connection.context or None,
        "expiryDeadline": outcome.deadline,
        "allUsersKnown": outcome.all_users_known,
        "totals": outcome.totals(),
        "secrets": [_secret_as_json(each, outcome) for each in outcome.comparisons],
    }
    return readable_json(document, indent=2, default=_timestamp)


def _secret_as_json(comparison: Comparison, outcome: Outcome) -> dict[str, object]:
    target = comparison.desired.target
    return {
        "namespace": str(target.namespace),
        "name": str(target.name),
        "manifest": str(comparison.manifest),
        "state": comparison.state,
        "findings": [
            {"kind": kind, "level": level, **details}
            for kind, level, details in comparison.findings
        ],
        "usedBy": [
            {"key": key, "workload": workload, "how": ways}
            for key, workloads in outcome.users_by_key(comparison).items()
            for workload, ways in workloads.items()
        ],
    }


def _timestamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def as_text(outcome: Outcome) -> str:
    lines = []
    for comparison in outcome.comparisons:
        if comparison.findings:
            state = comparison.state.replace("partlyCompared", "partly compared")
            lines.append(f"{comparison.desired.id}: {state}")
            lines += [f"  {line}" for line in _secret_lines(comparison, outcome)]
    return "\n".join([*lines, _summary(outcome)])


def _summary(outcome: Outcome) -> str:
    totals = outcome.totals()
    parts = [f"{totals[state]} {state}" for state in ("equal", "different", "missing")]
    if partly := totals["partlyCompared"]:
        parts.append(f"{partly} partly compared")
    secrets = count(len(outcome.comparisons), "Secret")
    summary = f"{secrets} in {outcome.connection.describe()}: {', '.join(parts)}"
    if outcome.deadline:
        summary += f"; {totals['expiring']} expiring by {outcome.deadline:%Y-%m-%d}"
    return summary


def _secret_lines(comparison: Comparison, outcome: Outcome) -> Iterator[str]:
    findings = [each for each in comparison.findings if each.kind != "missing"]
    yield from (_line(each) for each in findings if each.level == "difference")
    keys_by_users: dict[str, list[str]] = {}
    for key, workloads in outcome.users_by_key(comparison).items():
        named = ", ".join(f"{name} ({', '.join(ways)})" for name, ways in workloads.items())
        keys_by_users.setdefault(named, []).append(key)
    yield from (f"{listing(keys)}: used by {named}" for named, keys in keys_by_users.items())
    yield from (_line(each) for each in findings if each.level != "difference")


def _line(finding: Finding) -> str:
    sentence = _SENTENCES[finding.kind](finding.details)
    return f"{finding.level}: {sentence}" if finding.level in ("note", "expiry") else sentence


def _field_differs(details: _Details) -> str:
    there, here = quote(str(details["inCluster"])), quote(str(details["inFiles"]))
    return f"{details['field']}: {there} there, {here} in the files"


def _values_unknown(details: _Details) -> str:
    what = "its keys and values"
    if details["allKeysKnown"]:
        what = f"the values of {listing(details['keys'])}"
    return f"not compared, as only Pulumi knows them: {what}"


def _certificate(details: _Details) -> str:
    key = quote(details["key"])
    fact = CertificateEnd(details["position"], details["endsAt"]).describe()
    if not details["inCluster"]:
        return f"the {key} that `up` would deploy {fact}"
    if details["inSource"] is False:
        return f"the live {key} {fact}; `up` would change that key"
    return f"the live {key} {fact}"


_SENTENCES: Mapping[str, Callable[[_Details], str]] = {
    "valuesDiffer": lambda d: f"keys with another value: {listing(d['keys'])}",
    "keysOnlyInFiles": lambda d: f"keys only in the files: {listing(d['keys'])}",
    "keysOnlyInCluster": lambda d: f"keys only in the cluster: {listing(d['keys'])}",
    "fieldDiffers": _field_differs,
    "metadataDiffers": lambda d: (
        f"{d['field']} that are missing or have another value: {listing(d['names'])}"
    ),
    "beingDeleted": lambda _: "it is being deleted",
    "valuesUnknown": _values_unknown,
    "keysUnmarked": lambda d: f"no stack has marked {listing(d['keys'])} as merged by it",
    "ownerReferences": lambda d: (
        f"it is owned by {listing(d['owners'])}, and would be deleted with its owner"
    ),
    "noOwnerMark": lambda _: (
        "it has no owner mark, so no stack has adopted it, or it has lost the mark"
    ),
    "otherOwnerMark": lambda d: (
        f"its owner mark, {quote(d['mark'])}, is not that of the other Secrets"
    ),
    "certificateEnds": _certificate,
    "certificateUnreadable": _certificate,
    "moreCertificates": lambda d: (
        f"{quote(d['key'])} has {count(d['count'], 'more such certificate')}"
    ),
    "itemEndUnknown": lambda d: (
        f"{d['item']} (provider {unquoted(d['provider'])}) was not examined for an expiry date"
    ),
    "itemEnds": lambda d: (
        f"{d['item']} (provider {unquoted(d['provider'])}) {expires(d['endsAt'])}"
    ),
}
