"""What `diff` finds near its end: certificates, and the items whose source states an expiry."""

import base64
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from ..core.desired import DesiredSecret, Object
from ..core.values import UNKNOWN
from ..resolve.certificate_ends import (
    NOTICE,
    CertificateEnd,
    ends_in_chain,
    ends_in_value,
    most_urgent,
)
from ..resolve.resolved import ItemExpiry
from ..safety.compare import marked_keys
from .diff_findings import Finding, Level


class ExpiryCheck:
    """Finds all that ends within a time. Without one, it notes what a run would warn of."""

    def __init__(self, within: timedelta | None) -> None:
        self.requested = within is not None
        now = datetime.now(UTC).replace(microsecond=0)
        self.deadline = now + (NOTICE if within is None else within)
        self._level: Level = "expiry" if self.requested else "note"
        self._find_ends = ends_in_value if self.requested else ends_in_chain
        # One bundle of authorities may be in every namespace, and is read once.
        self._ends_by_value: dict[str, frozenset[CertificateEnd]] = {}

    def of_items(self, expiries: Iterable[ItemExpiry]) -> list[Finding]:
        if not self.requested:
            return []
        findings = []
        for end, provider, item in sorted(expiries, key=lambda each: each[1:]):
            details = {"provider": provider, "item": item}
            if end is None:
                findings.append(Finding("itemEndUnknown", "note", details))
            elif end <= self.deadline:
                findings.append(
                    Finding("itemEnds", "expiry", {**details, "endsAt": end.astimezone(UTC)})
                )
        return findings

    def of_certificates(self, desired: DesiredSecret, live: Object | None) -> Iterator[Finding]:
        """Examine the live values and the desired ones, so that each finding says what to mend."""
        live_data = _own_data(desired, live) if live else {}
        for key in sorted({*live_data, *desired.data}):
            in_cluster = self._ends(live_data.get(key, ""))
            wanted = desired.data.get(key, "" if desired.complete else UNKNOWN)
            in_source = frozenset() if wanted is UNKNOWN else self._ends(wanted)
            if not (ends := in_cluster | in_source):
                continue
            named = most_urgent(ends)
            for end in named:
                details = {
                    "key": key,
                    "position": end.position,
                    "endsAt": end.ends_at,
                    "inCluster": end in in_cluster,
                    "inSource": None if wanted is UNKNOWN else end in in_source,
                }
                kind = "certificateEnds" if end.ends_at else "certificateUnreadable"
                yield Finding(kind, self._level, details)
            if more := len(ends) - len(named):
                yield Finding("moreCertificates", self._level, {"key": key, "count": more})

    def _ends(self, encoded: str) -> frozenset[CertificateEnd]:
        if encoded not in self._ends_by_value:
            found = self._find_ends(base64.b64decode(encoded), self.deadline)
            self._ends_by_value[encoded] = frozenset(found)
        return self._ends_by_value[encoded]


def _own_data(desired: DesiredSecret, live: Object) -> dict[str, str]:
    data: dict[str, str] = live.get("data", {})
    if not desired.target.merge:
        return data
    # Where only Pulumi knows which keys are ours, any merged key may be.
    ours = set(desired.data) if desired.complete else {*desired.data, *marked_keys(live)}
    return {key: text for key, text in data.items() if key in ours}
