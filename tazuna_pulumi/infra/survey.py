"""Reads the live Secrets, and carries out what the rules decide about them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from ..core.desired import Object
from ..core.problems import ProblemError, error, quote
from ..kube.client import WORKERS, Forbidden, SecretsApi, by_namespace
from ..net.threads import parallel_map
from ..safety.compare import Declared, compare, live_keys, sight
from ..safety.facts import Live, Obstacle, Patch, Sighting
from ..safety.patches import claim, new_secret, shield


class Survey:
    """Of the Secrets that a component declares, and of `others`, which it may be about to drop."""

    def __init__(
        self, api: SecretsApi, declared: Sequence[Declared], others: Iterable[str]
    ) -> None:
        self._api = api
        self._declared = {each.target.id: each for each in declared}
        self._secrets = list(dict.fromkeys([*self._declared, *others]))
        self._found: dict[str, Object | None] = {}
        self._forbidden: dict[str, str] = {}

    def look(self, *, writing: bool, adopt: bool = False, moving: bool = False) -> Live:
        """Reads only metadata, except of the Secrets whose data a rule has to know."""

        def needs_data(secret: str, live: Object) -> bool:
            declared = self._declared.get(secret)
            if moving or declared is None or declared.changes_type:
                return True
            if declared.empty_keys and declared.changes() is not False:
                return True
            return adopt and not sight(live)["mark"]

        try:
            self._found, self._forbidden = {}, {}
            self._read_metadata()
            whole = {s for s, live in self._found.items() if live and needs_data(s, live)}
            self._read(list(whole), data=True)
            missing = self._try_writes(writing=writing)
        except ProblemError as raised:
            problem = raised.problems[0]
            return Live(obstacle=Obstacle(message=problem.message, hint=problem.hint))
        secrets = {
            secret: self._sighting(secret, live, in_full=secret in whole) if live else None
            for secret, live in self._found.items()
        }
        return Live(secrets=secrets, forbidden=self._forbidden, missingNamespaces=missing)

    def still_lacks(self, namespaces: Collection[str]) -> bool:
        with suppress(Forbidden, ProblemError):
            return not all(map(self._api.namespace_takes_secrets, namespaces))
        return False

    def apply(self, patches: Mapping[str, Patch], owner: str) -> None:
        """Each is refused if the Secret was written since `look`. Raises ProblemError."""
        # One after another: they are in dependsOn order, and of two stacks that race for the same
        # Secrets, one then stops at the first.
        for secret, patch in patches.items():
            declared, live = self._declared[secret], self._found[secret]
            if live is None:
                self._api.create(secret, new_secret(declared, owner))
            elif patch == "shield":
                # Whoever may not patch cannot rotate either, and loses nothing.
                with suppress(Forbidden):
                    self._api.patch(secret, shield(declared, live))
            else:
                try:
                    self._api.patch(secret, claim(declared, owner, live))
                except Forbidden:
                    message = f"this user is forbidden to patch the Secret {quote(secret)}"
                    raise error(declared.target.at, message) from None

    def _read_metadata(self) -> None:
        groups = by_namespace(self._secrets)
        several = [namespace for namespace, secrets in groups.items() if len(secrets) > 1]
        listed = parallel_map(self._api.list_metadata, several, WORKERS)
        for namespace, found in zip(several, listed, strict=True):
            if found is not None:
                self._found |= {secret: found.get(secret) for secret in groups.pop(namespace)}
        self._read([secret for secrets in groups.values() for secret in secrets], data=False)

    def _read(self, secrets: Sequence[str], *, data: bool) -> None:
        def read(secret: str) -> None:
            try:
                self._found[secret] = self._api.read(secret, data=data)
            except Forbidden:
                self._found.pop(secret, None)
                self._forbidden[secret] = "get"

        parallel_map(read, secrets, WORKERS)

    def _try_writes(self, *, writing: bool) -> list[str]:
        """Dry runs, at most two for a namespace. Gives the namespaces that are missing."""

        def is_missing(group: tuple[str, list[str]]) -> bool:
            namespace, secrets = group
            changed = [s for s in secrets if self._found[s] and self._declared[s].changes()]
            if writing and changed and not self._api.may_patch(changed[0]):
                self._forbidden[changed[0]] = "patch"
            absent = [secret for secret in secrets if self._found[secret] is None]
            try:
                return bool(absent) and not self._api.namespace_takes_secrets(namespace)
            except Forbidden:
                self._forbidden |= dict.fromkeys(absent if writing else (), "create")
                return False

        groups = by_namespace(secret for secret in self._declared if secret in self._found)
        missing = parallel_map(is_missing, list(groups.items()), WORKERS)
        return [namespace for namespace, lacks in zip(groups, missing, strict=True) if lacks]

    def _sighting(self, secret: str, live: Object, *, in_full: bool) -> Sighting:
        seen = sight(live)
        if in_full:
            seen["keys"] = live_keys(live)
        if declared := self._declared.get(secret):
            if shield(declared, live):
                seen["exposed"] = True
            if in_full:
                seen.update(compare(declared, live))
        return seen
