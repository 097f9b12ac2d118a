"""Examines a deployed Secret once more, just before the Kubernetes plugin is to write it.

The first check can be long ago by then, and did not know the values that come late.
"""

import asyncio
from collections.abc import Mapping

import pulumi

from ..kube.client import WORKERS, SecretsApi
from ..resolve.resolved import Resolved
from ..safety.compare import Declared
from ..safety.facts import Decision, Live, Remembered
from ..safety.rules import decide
from .diagnostics import as_run_error
from .inspection import Findings, describe
from .survey import Survey


class LastLook:
    """Takes the findings and the decision of the first check."""

    def __init__(self, api: SecretsApi, findings: Findings, decision: Decision) -> None:
        self._api = api
        self._findings = findings
        self._patches: Mapping[str, str] = decision.patches
        remembered = findings.remembered
        records = remembered.get("records") or ()
        self._records = {r["secret"]: r for r in records if r["owner"] == remembered.get("owner")}
        self._preview = findings.wanted["action"] == "preview"
        self._slots = asyncio.Semaphore(WORKERS)

    def applies_to(self, secret: str) -> bool:
        """Whether it is deployed and was seen, and has not just been adopted or moved."""
        return (
            secret in self._records
            and secret in self._findings.live.get("secrets", {})
            and self._patches.get(secret) not in ("create", "claim")
        )

    def is_needed(self, declared: Declared) -> bool:
        secret = declared.target.id
        if self._preview:
            return (
                bool(declared.empty_keys) and not self._findings.wanted["secrets"][secret]["known"]
            )
        return declared.known and (secret in self._patches or bool(declared.changes()))

    async def take(self, declared: Declared, result: Resolved, owner: str) -> None:
        """Judge the Secret, and create it again or shield others' fields. Raises RunError."""
        secret, (remembered, wanted, first, *_) = declared.target.id, self._findings
        # What concerns the run as a whole has been decided.
        alone = remembered | Remembered(
            records=[self._records[secret]], server=wanted["server"], stored=[], generated=[]
        )
        wanted = wanted | {"secrets": {secret: describe(declared, result)}, "generated": {}}
        skipped = Live(unchecked=first["unchecked"]) if "unchecked" in first else Live()
        survey = Survey(self._api, [declared], ())
        async with self._slots:
            live = await asyncio.to_thread(survey.look, writing=False, adopt=wanted["adopt"])
            decision = decide(alone, wanted, live | skipped)
            if decision.refusals:
                raise pulumi.RunError("\n".join(decision.refusals))
            if decision.patches and not self._preview:
                with as_run_error():
                    await asyncio.to_thread(survey.apply, decision.patches, owner)
