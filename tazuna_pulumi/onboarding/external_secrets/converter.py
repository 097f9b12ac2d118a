"""Converts the ExternalSecrets that give valid files, each by itself and all together."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from ...contract import Run
from ...core.plan import Plan
from ...core.problems import Problem, ProblemError, Report, error, quote
from ...files.tazuna.plan import read_plan
from ...resolve.cluster_sources import own_outputs
from ...resolve.resolution import Resolution
from ..drafts import Draft, YamlMapping, as_spec
from .catalogue import Catalogue
from .conversion import Conversion, convert, left_out
from .resources import RENDER, Resource, text_at


class Converter:
    def __init__(self, catalogue: Catalogue, namespace: str, run: Run) -> None:
        self._catalogue = catalogue
        self._namespace = namespace
        self._run = run
        self._failed: dict[tuple[str, str, str], Resource] = {}
        self._writers: dict[str, list[tuple[Resource, Draft | None]]] = {}
        """The resources that write each Secret. One that could not be converted has no draft."""

    def convert(self, resources: Iterable[Resource], report: Report) -> list[Conversion]:
        checked: list[tuple[Conversion, Plan]] = []
        for resource in resources:
            try:
                conversion = convert(resource, self._namespace, self._catalogue)
                checked.append((conversion, self._checked(conversion)))
            except ProblemError as raised:
                first = raised.problems[0]
                report.add(left_out(resource, first.at, first.message, first.hint))
                _, namespace, name = identity = self._identity(resource)
                self._failed[identity] = resource
                secret = f"{namespace}/{text_at(resource.node, 'spec', 'target', 'name') or name}"
                self._writers.setdefault(secret, []).append((resource, None))

        outputs = set()
        for conversion, _ in checked:
            for secret, draft in _by_secret(conversion):
                self._writers.setdefault(secret, []).append((conversion.resource, draft))
                outputs.add(secret)
        kept = []
        for conversion, plan in checked:
            if problem := next(self._clashes(conversion, plan, outputs), None):
                report.add(problem)
            else:
                kept.append(conversion)
        return kept

    def _identity(self, resource: Resource) -> tuple[str, str, str]:
        return resource.kind, resource.namespace or self._namespace, resource.name

    def _checked(self, conversion: Conversion) -> Plan:
        """Check the drafts, and give them `verbatim` if only that lets them pass.

        No source is read, so this sees only the doubts about values that a template holds.
        """
        with suppress(ProblemError):
            return self._plan(conversion)
        for draft in conversion.drafts:
            draft.keys["verbatim"] = True
        plan = self._plan(conversion)
        conversion.cautions.append('has a value in doubt in its template, so gets "verbatim: true"')
        return plan

    def _plan(self, conversion: Conversion) -> Plan:
        """Check the drafts as `check` would their files. Raises ProblemError."""
        report = Report()
        spec = as_spec(providers_of([conversion], self._catalogue), conversion.drafts)
        plan = read_plan(self._run, None, None, report, spec=spec)
        Resolution(plan, self._run, report).finish()
        for problem in report.problems("error"):
            raise error(conversion.resource.node.at, problem.message)
        return plan

    def _clashes(self, conversion: Conversion, plan: Plan, outputs: set[str]) -> Iterator[Problem]:
        resource, at = conversion.resource, conversion.resource.node.at
        hint = f"give the files of one cluster, or {RENDER}"
        if twin := self._failed.get(self._identity(resource)):
            yield left_out(resource, at, f"it is also at {twin.node.at}, which may patch it", hint)
        for secret, draft in _by_secret(conversion):
            for other, theirs in self._writers[secret]:
                if theirs != draft or other.name != resource.name:
                    reason = f"the one at {other.node.at} writes the Secret {quote(secret)} too"
                    yield left_out(resource, at, reason, hint)
        for _, secret in own_outputs(plan, outputs):
            reason = f"it reads the Secret {quote(secret)}, which these files write"
            yield left_out(resource, at, reason, "take the values from where that gets them")


def _by_secret(conversion: Conversion) -> Iterator[tuple[str, Draft]]:
    return ((secret, draft) for draft in conversion.drafts for secret in draft.secrets)


def providers_of(conversions: Sequence[Conversion], catalogue: Catalogue) -> list[YamlMapping]:
    stores = {store.name: store for each in conversions for store in each.stores}
    return [catalogue.provider(stores[name]) for name in sorted(stores)]
