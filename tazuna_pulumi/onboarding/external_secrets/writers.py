"""Converts all the resources of an input together, as several may write one Secret."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ...contract import Run
from ...core.problems import ProblemError, Report, error, quote
from ...resolve.cluster_sources import own_outputs
from ..project import Project
from .catalogue import Catalogue
from .conversion import CLUSTER_KIND, Conversion, checked, convert
from .joining import joined
from .resources import ONE_CLUSTER, Resource, text_at

_Identity = tuple[str, str, str]


def convert_all(
    resources: Iterable[Resource],
    namespace: str,
    catalogue: Catalogue,
    project: Project,
    report: Report,
) -> list[Conversion]:
    """Convert those that give valid files, each by itself and all together. Report the others."""
    run = Run(project.root, offline=True)
    writers = _Writers(namespace, project, run)
    conversions = []
    for resource in resources:
        try:
            conversions.append(checked(convert(resource, namespace, catalogue), run))
            writers.add(conversions[-1])
        except ProblemError as raised:
            _leave_out(resource, raised, report)
            writers.add_failed(resource)
    kept = []
    for conversion in conversions:
        try:
            kept.append(writers.settle(conversion))
        except ProblemError as raised:
            _leave_out(conversion.resource, raised, report)
    return kept


def _leave_out(resource: Resource, reason: ProblemError, report: Report) -> None:
    first = reason.problems[0]
    message = f"the {resource.kind} {quote(resource.name)} is left out: {first.message}"
    report.error(first.at, message, first.hint)


class _Writers:
    """Knows which resources write each Secret."""

    def __init__(self, default_namespace: str, project: Project, run: Run) -> None:
        self._default_namespace = default_namespace
        self._project = project
        self._run = run
        self._outputs = project.secrets
        self._converted: dict[str, list[Conversion]] = defaultdict(list)
        self._joined: dict[str, Conversion] = {}
        self._failed: dict[str | _Identity, Resource] = {}
        """Each resource that is left out, under its identity and under its Secret."""

    def _identity(self, resource: Resource) -> _Identity:
        return resource.kind, resource.namespace or self._default_namespace, resource.name

    def add(self, conversion: Conversion) -> None:
        for secret in _places(conversion):
            # A resource may stand in the input twice.
            known = ((each.resource.name, each.drafts) for each in self._converted[secret])
            if (conversion.resource.name, conversion.drafts) not in known:
                self._converted[secret].append(conversion)
            self._outputs.add(secret)

    def add_failed(self, resource: Resource) -> None:
        _, namespace, name = identity = self._identity(resource)
        secret = f"{namespace}/{text_at(resource.node, 'spec', 'target', 'name') or name}"
        self._failed[identity] = self._failed[secret] = resource

    def settle(self, conversion: Conversion) -> Conversion:
        """Return the conversion as it is beside the others, or raise ProblemError."""
        partners = [conversion]
        for secret in _places(conversion):
            if len(writers := self._converted[secret]) > 1:
                partners = writers
            for each in writers:
                self._refuse_by_itself(each, secret)
            if other := self._failed.get(secret):
                raise _also_writes(conversion, other, secret)
            if len(writers) > 1:
                _require_joinable(conversion, writers, secret)
        if len(partners) == 1:
            return conversion
        if (secret := conversion.drafts[0].secrets[0]) not in self._joined:
            self._joined[secret] = self._join(conversion, partners)
        shares = "shares its Secret, and so one GenesisSecret, with others"
        cautions = [*conversion.cautions, *self._joined[secret].cautions, shares]
        return self._joined[secret]._replace(
            resource=conversion.resource,
            external_secret=conversion.external_secret,
            cautions=cautions,
        )

    def _join(self, conversion: Conversion, partners: Sequence[Conversion]) -> Conversion:
        partners = sorted(partners, key=lambda each: each.drafts[0].merge)
        together = conversion._replace(
            drafts=[joined([each.drafts[0] for each in partners], conversion.resource.node.at)],
            stores=[store for each in partners for store in each.stores],
            generated={n: recipe for each in partners for n, recipe in each.generated.items()},
            cautions=[],
            must_not_sync=True,
        )
        return checked(together, self._run)

    def _refuse_by_itself(self, conversion: Conversion, secret: str) -> None:
        at = conversion.resource.node.at
        if twin := self._failed.get(self._identity(conversion.resource)):
            raise error(at, f"it is also at {twin.node.at}, which may patch it", ONE_CLUSTER)
        if obstacle := self._project.obstacle(secret):
            raise error(at, obstacle)
        assert conversion.plan
        for _, read in own_outputs(conversion.plan, self._outputs):
            reason = f"it reads the Secret {quote(read)}, which these files write"
            raise error(at, reason, "take the values from where that gets them")


def _places(conversion: Conversion) -> Iterator[str]:
    """Yield its Secrets as far as they are known, and what stands for those of a selector."""
    assert conversion.plan
    outputs = (target.id for each in conversion.plan.definitions for target in each.targets)
    known = (secret for draft in conversion.drafts for secret in draft.secrets)
    yield from dict.fromkeys((*known, *outputs))
    if any(draft.selectors for draft in conversion.drafts):
        yield f"(of {conversion.resource.name})"


def _also_writes(conversion: Conversion, other: Resource, secret: str) -> ProblemError:
    reason = f"the one at {other.node.at} writes the Secret {quote(secret)} too"
    return error(conversion.resource.node.at, reason, ONE_CLUSTER)


def _require_joinable(conversion: Conversion, writers: Sequence[Conversion], secret: str) -> None:
    """Allow what the operator allows: any number that merge, beside one that owns nothing."""
    names = {each.resource.name for each in writers}
    creators = [each for each in writers if not each.drafts[0].merge]
    is_wide = any(each.resource.kind == CLUSTER_KIND for each in writers)
    if is_wide or len(creators) > 1 or len(names) < len(writers):
        others = (each for each in writers if each is not conversion)
        raise _also_writes(conversion, next(others).resource, secret)
    for creator in creators:
        if text_at(creator.resource.node, "spec", "target", "creationpolicy") != "Orphan":
            owner = quote(creator.resource.name)
            reason = f"{owner} owns the Secret {quote(secret)}, so the operator lets none merge"
            hint = "remove those that merge, or give that one creationPolicy: Orphan"
            raise error(conversion.resource.node.at, reason, hint)
