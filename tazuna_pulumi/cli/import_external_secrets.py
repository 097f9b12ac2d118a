"""`import external-secrets`: files that give the same Secrets as the operator, made offline."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..contract import Run
from ..formats.external_secrets.catalogue import Catalogue
from ..formats.external_secrets.conversion import Conversion, convert, left_out, owner_of
from ..formats.external_secrets.hand_over import hand_over
from ..formats.external_secrets.resources import (
    RENDER,
    SECRET_KINDS,
    Resource,
    files_in,
    read_resources,
)
from ..formats.tazuna.plan import read_plan
from ..formats.tazuna.writing import ROOT, Fields, as_files, as_spec
from ..model import Plan
from ..problems import NOWHERE, Problem, ProblemError, Report, count, error, listing, quote
from ..resolve.resolution import Resolution
from ..text.new_files import write_new
from .loops import own_outputs
from .next_steps import adoption, comparison, numbered
from .terminal import show_problems, with_progress

_STOP = (
    "Stop Argo CD, Flux or Helm from applying or pruning these ExternalSecrets and their Secrets.\n"
    "Take them out of Git only after the next step: deleting one normally deletes its Secret."
)


def main(arguments: Namespace) -> int:
    report, folder = Report(), Path(arguments.out)
    files = with_progress("reading file", files_in(arguments.paths, report))
    resources = [each for file in files for each in read_resources(file, report)]
    wide = {each.name for each in resources if each.kind == "ClusterExternalSecret"}
    wanted = [r for r in resources if r.kind in SECRET_KINDS and (owner_of(r) or None) not in wide]
    catalogue = Catalogue(resources)
    converter = _Converter(catalogue, arguments.namespace or "", Run(folder / ROOT, offline=True))
    done = converter.convert(wanted, report)

    drafts = list({tuple(d.secrets): d for each in done for d in each.drafts}.values())
    written = False
    with report.collecting():
        if not drafts:
            found = "could be converted" if wanted else "was found"
            raise error(NOWHERE, f"no ExternalSecret {found}, so nothing is written")
        write_new(as_files(folder, _providers(done, catalogue), drafts))
        written = True
        _warn(done, report)
    show_problems(report)
    if written:
        secrets = count(sum(len(each.secrets) for each in drafts), "Secret")
        print(f"Converted {len(done)} of {len(wanted)}: {folder / ROOT} describes {secrets}.")
        print(numbered(_steps(done, folder)))
    return 1 if report.failed else 0


class _Converter:
    def __init__(self, catalogue: Catalogue, namespace: str, run: Run) -> None:
        self._catalogue = catalogue
        self._namespace = namespace
        self._run = run

    def convert(self, resources: Sequence[Resource], report: Report) -> list[Conversion]:
        """Those that give valid files, each by itself and all together."""
        checked: list[tuple[Conversion, Plan]] = []
        failed: dict[tuple[str, str, str], Resource] = {}
        for resource in with_progress("converting", resources):
            try:
                conversion = convert(resource, self._namespace, self._catalogue)
                checked.append((conversion, self._checked(conversion)))
            except ProblemError as raised:
                report.add(left_out(resource, *raised.problems[0][:3]))
                failed[self._identity(resource)] = resource

        writers: dict[str, list[tuple[Conversion, object]]] = {}
        for conversion, _ in checked:
            for draft in conversion.drafts:
                for secret in draft.secrets:
                    writers.setdefault(secret, []).append((conversion, draft))
        kept = []
        for conversion, plan in checked:
            if problem := next(self._clashes(conversion, plan, writers, failed), None):
                report.add(problem)
            else:
                kept.append(conversion)
        return kept

    def _identity(self, resource: Resource) -> tuple[str, str, str]:
        return resource.kind, resource.namespace or self._namespace, resource.name

    def _checked(self, conversion: Conversion) -> Plan:
        """As `check --strict` would. Raises ProblemError."""
        report = Report()
        spec = as_spec(_providers([conversion], self._catalogue), conversion.drafts)
        plan = read_plan(self._run, None, None, report, spec=spec)
        Resolution(plan, self._run, report).finish()
        for problem in report.problems():
            if problem.severity == "error" or problem.doubt:
                raise error(conversion.resource.node.at, problem.message)
        return plan

    def _clashes(
        self,
        conversion: Conversion,
        plan: Plan,
        writers: dict[str, list[tuple[Conversion, object]]],
        failed: dict[tuple[str, str, str], Resource],
    ) -> Iterator[Problem]:
        resource, at = conversion.resource, conversion.resource.node.at
        hint = f"give the files of one cluster, or {RENDER}"
        if twin := failed.get(self._identity(resource)):
            yield left_out(resource, at, f"it is also at {twin.node.at}, which may patch it", hint)
        for draft in conversion.drafts:
            for secret in draft.secrets:
                for other, theirs in writers[secret]:
                    if theirs != draft or other.resource.name != resource.name:
                        place = other.resource.node.at
                        reason = f"the one at {place} writes the Secret {quote(secret)} too"
                        yield left_out(resource, at, reason, hint)
        for _, secret in own_outputs(plan, writers):
            reason = f"it reads the Secret {quote(secret)}, which these files write"
            yield left_out(resource, at, reason, "take the values from where that gets them")


def _providers(conversions: Sequence[Conversion], catalogue: Catalogue) -> list[Fields]:
    stores = {store.name: store for each in conversions for store in each.stores}
    return [catalogue.provider(stores[name]) for name in sorted(stores)]


def _warn(conversions: Sequence[Conversion], report: Report) -> None:
    by_caution: dict[str, list[str]] = {}
    for each in conversions:
        for caution in each.cautions:
            by_caution.setdefault(caution, []).append(each.resource.name)
    for caution, names in by_caution.items():
        report.warning(NOWHERE, f"each of these {caution}", listing(dict.fromkeys(names)))


def _steps(conversions: Sequence[Conversion], folder: Path) -> list[tuple[str, list[str]]]:
    stores = (store for each in conversions for store in each.stores)
    advice = sorted({(s.name, *each) for s in stores for each in enumerate(s.advice())})
    signing_in = [f"- {name}: {text}" for name, _, text in advice]
    return [
        ("\n".join(["Sign in to each provider. No credential was copied.", *signing_in]), []),
        comparison(folder),
        (_STOP, []),
        ("Take the Secrets from the operator. Stop if a command fails.", hand_over(conversions)),
        adoption(folder),
    ]
