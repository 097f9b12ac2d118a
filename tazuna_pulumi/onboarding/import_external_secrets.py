"""`import external-secrets`: writes files that give the same Secrets as the operator, offline."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..core.problems import NOWHERE, Report, count, error, quote
from .external_secrets.catalogue import Catalogue
from .external_secrets.conversion import (
    CLUSTER_KIND,
    Conversion,
    convert_all,
    owner_of,
    providers_of,
)
from .external_secrets.resources import SECRET_KINDS, Resource, files_in, read_resources
from .project import Project
from .reporting import Outcome, Progress, Step, adoption_step, comparison_step

_STOP = (
    "Stop Argo CD, Flux or Helm from applying or pruning these ExternalSecrets and their Secrets.\n"
    "Take them out of Git only after the next step: deleting one normally deletes its Secret."
)
_OPERATOR_PREFIX = "reconcile.external-secrets.io/"
_KEEP_THE_SECRET = {"target": {"creationPolicy": "Orphan", "deletionPolicy": "Retain"}}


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
    drafts = {tuple(draft.secrets): draft for each in conversions for draft in each.drafts}
    if not drafts:
        found = "could be converted" if wanted else "was found"
        raise error(NOWHERE, f"no ExternalSecret {found}, so nothing is written")
    additions = project.additions(providers_of(conversions), list(drafts.values()))
    additions.write()
    _report_cautions(conversions, report)
    secrets = count(sum(len(draft.secrets) for draft in drafts.values()), "Secret")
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
        for caution in each.cautions:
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
    hand_over = _hand_over_commands(conversions)
    return [
        Step("\n".join(["Sign in to each provider. No credential was copied.", *signing_in])),
        comparison_step(project),
        Step(_STOP),
        Step("Take the Secrets from the operator. Stop if a command fails.", hand_over),
        adoption_step(project),
    ]


def _hand_over_commands(conversions: Sequence[Conversion]) -> list[str]:
    """Return the commands that take the Secrets from the operator without deleting them.

    In this order, each covers a way to lose a Secret. Under deletionPolicy Delete, the operator
    deletes it with its ExternalSecret. Under creationPolicy Owner, Kubernetes does, unless a sync
    has removed the owner or the delete orphans it. A ClusterExternalSecret undoes changes to its
    ExternalSecrets, and deletes them without orphaning.
    """
    cluster_wide: list[tuple[str, str]] = []
    owners, secrets = [], []
    for conversion in conversions:
        if conversion.resource.kind == CLUSTER_KIND:
            cluster_wide.append(("", str(conversion.resource.name)))
        for draft in conversion.drafts:
            owners += [(namespace, conversion.external_secret) for namespace in draft.namespaces]
            secrets += [(namespace, draft.name) for namespace in draft.namespaces]
    keep_everywhere = _patch_flags({"externalSecretSpec": _KEEP_THE_SECRET})
    labels = f"{_OPERATOR_PREFIX}managed-", f"{_OPERATOR_PREFIX}created-by-"
    return [
        *_kubectl("patch", "clusterexternalsecret", cluster_wide, *keep_everywhere),
        *_kubectl("patch", "externalsecret", owners, *_patch_flags(_KEEP_THE_SECRET)),
        *_kubectl("delete", "externalsecret", owners, "--cascade=orphan"),
        *_kubectl("delete", "clusterexternalsecret", cluster_wide),
        *_kubectl("label", "secret", secrets, *labels),
        *_kubectl("annotate", "secret", secrets, f"{_OPERATOR_PREFIX}data-hash-"),
    ]


def _patch_flags(spec: object) -> list[str]:
    return ["--type=merge", "-p", json.dumps({"spec": spec}, separators=(",", ":"))]


def _kubectl(
    verb: str, kind: str, objects: Iterable[tuple[str, str]], *flags: str
) -> Iterator[str]:
    """Yield one command for each namespace of the objects, which are (namespace, name) pairs."""
    by_namespace: dict[str, list[str]] = {}
    for namespace, name in sorted(set(objects)):
        by_namespace.setdefault(namespace, []).append(name)
    for namespace, names in by_namespace.items():
        scope = ["-n", namespace] if namespace else []
        yield shlex.join(["kubectl", *scope, verb, kind, *names, *flags])
