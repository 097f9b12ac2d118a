"""Reads the live Secrets, and describes them to the rules."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..core.desired import DesiredSecret, Object, is_merge
from ..core.problems import ProblemError
from ..kube.client import WORKERS, Forbidden, SecretsApi, by_namespace
from ..net.threads import parallel_map
from ..safety.compare import (
    compare,
    compare_merged,
    describe_live,
    live_keys,
    owner_mark,
    will_be_written,
)
from ..safety.facts import Desired, Live, LiveSecret, Obstacle
from ..safety.patches import keep_foreign_fields


class Observer:
    """Observes the desired Secrets, and the deployed ones, which the run may be about to drop."""

    def __init__(
        self, api: SecretsApi, desired: Sequence[DesiredSecret], deployed: Mapping[str, Object]
    ) -> None:
        self.api = api
        self.desired = {secret.id: secret for secret in desired}
        self.deployed = deployed
        """By Secret, the body that the Kubernetes plugin was last given."""
        self.found: dict[str, Object | None] = {}
        """By Secret, what `observe` last read, or None if it did not exist."""
        self._forbidden: dict[str, str] = {}

    def observe(self, run: Desired, *, try_writes: bool = False) -> Live:
        """Read the Secrets' metadata, and the data only of those whose data a rule has to know.

        With `try_writes`, also find out which of the writes this user may not make.
        """

        def needs_data(secret: str, live: Object) -> bool:
            desired, deployed = self.desired.get(secret), self.deployed.get(secret)
            if desired is None:
                return not is_merge(deployed or {})
            if run["moving"] or desired.target.merge:
                return True
            if deployed is not None and deployed.get("type") != desired.target.type:
                return True
            if desired.empty_keys and self._will_be_written(secret) is not False:
                return True
            return run["adopt"] and not owner_mark(live)

        try:
            wanted = {**self.desired, **self.deployed}
            found = self.api.read_many(wanted, data=False, list_above=1)
            whole = {s for s, live in found.items() if live and needs_data(s, live)}
            self.found = {secret: live for secret, live in found.items() if secret not in whole}
            self.found |= self.api.read_many(whole, data=True)
            self._forbidden = {secret: "get" for secret in wanted if secret not in self.found}
            missing = self._dry_run(try_writes)
        except ProblemError as raised:
            problem = raised.problems[0]
            return Live(obstacle=Obstacle(message=problem.message, hint=problem.hint))
        secrets = {
            secret: self._describe(secret, live, in_full=secret in whole) if live else None
            for secret, live in self.found.items()
        }
        observed = Live(secrets=secrets, forbidden=self._forbidden, missingNamespaces=missing)
        merges = (s for s, each in self.desired.items() if each.target.merge and s in self.found)
        if absent := [secret for secret in merges if not _is_there(self.found[secret])]:
            observed["missingSecrets"] = absent
        return observed

    def still_lacks(self, live: Live) -> bool:
        """Tell whether any of the missing namespaces, or Secrets to merge into, is missing yet."""
        namespaces = map(self.api.namespace_takes_secrets, live.get("missingNamespaces", ()))
        secrets = (self.api.read(each, data=False) for each in live.get("missingSecrets", ()))
        with suppress(Forbidden, ProblemError):
            return not (all(namespaces) and all(map(_is_there, secrets)))
        return False

    def _will_be_written(self, secret: str) -> bool | None:
        return will_be_written(self.desired[secret], self.deployed.get(secret))

    def _dry_run(self, try_writes: bool) -> list[str]:
        """Make at most two dry runs for each namespace, and return the missing namespaces."""

        def is_missing(group: tuple[str, list[str]]) -> bool:
            namespace, secrets = group
            merges = {secret for secret in secrets if self.desired[secret].target.merge}
            changed = [
                secret
                for secret in secrets
                if self.found[secret]
                and (
                    self._will_be_written(secret)
                    or (secret in merges and secret not in self.deployed)
                )
            ]
            if try_writes and changed and not self.api.may_patch(changed[0]):
                self._forbidden[changed[0]] = "patch"
            absent = [s for s in secrets if self.found[s] is None and s not in merges]
            try:
                return bool(absent) and not self.api.namespace_takes_secrets(namespace)
            except Forbidden:
                self._forbidden |= dict.fromkeys(absent if try_writes else (), "create")
                return False

        groups = by_namespace(secret for secret in self.desired if secret in self.found)
        missing = parallel_map(is_missing, list(groups.items()), WORKERS)
        return [namespace for namespace, lacks in zip(groups, missing, strict=True) if lacks]

    def _describe(self, secret: str, live: Object, *, in_full: bool) -> LiveSecret:
        described = describe_live(live)
        if in_full:
            described["keys"] = live_keys(live)
        desired = self.desired.get(secret)
        if desired and desired.target.merge:
            described.update(compare_merged(desired, self.deployed.get(secret), live))
        elif desired:
            if keep_foreign_fields(desired, self.deployed.get(secret), live):
                described["foreignFieldsAtRisk"] = True
            if in_full:
                described.update(compare(desired, live))
        return described


def _is_there(live: Object | None) -> bool:
    return live is not None and "deletionTimestamp" not in live["metadata"]
