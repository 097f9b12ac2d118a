"""`import external-secrets`: writes files that give the same Secrets as the operator, offline."""

from collections.abc import Mapping, Sequence

from ..core.problems import NOWHERE, Report, count, error, quote
from .external_secrets.catalogue import Catalogue
from .external_secrets.conversion import CLUSTER_KIND, Conversion, owner_of, providers_of
from .external_secrets.hand_over import hand_over_commands
from .external_secrets.resources import SECRET_KINDS, Resource, files_in, read_resources
from .external_secrets.writers import convert_all
from .project import Project
from .reporting import Outcome, Progress, Step, adoption_step, comparison_step

_STOP = (
    "Stop Argo CD, Flux or Helm from applying or pruning these ExternalSecrets and their Secrets.\n"
    "Take them out of Git only after the next step: deleting one normally deletes its Secret."
)


def import_external_secrets(
    paths: Sequence[str],
    default_namespace: str,
    project: Project,
    report: Report,
    progress: Progress,
) -> Outcome:
    """Write the files for the ExternalSecrets that can be converted, and report the others."""
    files = progress.over("reading file", files_in(paths, report))
    resources = [each for file in files for each in read_resources(file, report)]
    wanted = _to_convert(resources)
    counted = progress.over("converting", wanted)
    conversions = convert_all(counted, default_namespace, Catalogue(resources), project, report)

    # A resource that stands in the input twice gives the same draft twice.
    drafts = {repr(draft.spec()["outputs"]): draft for each in conversions for draft in each.drafts}
    if not drafts:
        found = "could be converted" if wanted else "was found"
        raise error(NOWHERE, f"no ExternalSecret {found}, so nothing is written")
    additions = project.additions(providers_of(conversions), list(drafts.values()))
    additions.write()
    _report_cautions(conversions, report)
    secrets = count(sum(len(draft.namespaces) for draft in drafts.values()), "Secret")
    if selecting := sum(bool(draft.selectors) for draft in drafts.values()):
        secrets += f", and {selecting} more in each selected namespace"
    verb = "gains" if project.exists else "describes"
    summary = f"Converted {len(conversions)} of {len(wanted)}: {project.root} {verb} {secrets}."
    return Outcome(summary, _steps(conversions, project, additions.provider_names))


def _to_convert(resources: Sequence[Resource]) -> list[Resource]:
    """Leave out the ExternalSecrets that a ClusterExternalSecret of the input has made."""
    owners = {each.name for each in resources if each.kind == CLUSTER_KIND and each.name}
    return [r for r in resources if r.kind in SECRET_KINDS and owner_of(r) not in owners]


def _report_cautions(conversions: Sequence[Conversion], report: Report) -> None:
    by_caution: dict[str, dict[str, None]] = {}
    for each in conversions:
        for caution in each.all_cautions():
            name = "/".join(filter(None, (each.resource.namespace, each.resource.name)))
            by_caution.setdefault(caution, {})[name] = None
    for caution, names in by_caution.items():
        report.warning(NOWHERE, f"each of these {caution}", ", ".join(map(quote, names)))


def _steps(
    conversions: Sequence[Conversion], project: Project, names: Mapping[str, str]
) -> list[Step]:
    advice = {
        (names[store.name], position, text)
        for conversion in conversions
        for store in conversion.stores
        for position, text in enumerate(store.advice)
    }
    signing_in = [f"- {name}: {text}" for name, _, text in sorted(advice)]
    hand_over = hand_over_commands(conversions)
    return [
        Step("\n".join(["Sign in to each provider. No credential was copied.", *signing_in])),
        comparison_step(project),
        Step(_STOP),
        Step("Take the Secrets from the operator. Stop if a command fails.", hand_over),
        adoption_step(project),
    ]
