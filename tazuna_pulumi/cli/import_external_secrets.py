"""`import external-secrets`: files that give the same Secrets as the operator, made offline."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ..contract import Run
from ..core.problems import NOWHERE, Report, count, error, quote
from ..files.text.new_files import write_new
from ..onboarding.drafts import ROOT, as_files
from ..onboarding.external_secrets.catalogue import Catalogue
from ..onboarding.external_secrets.conversion import Conversion, owner_of
from ..onboarding.external_secrets.converter import Converter, providers_of
from ..onboarding.external_secrets.hand_over import hand_over
from ..onboarding.external_secrets.resources import SECRET_KINDS, files_in, read_resources
from ..onboarding.next_steps import adoption, comparison, numbered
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
    converter = Converter(catalogue, arguments.namespace or "", Run(folder / ROOT, offline=True))
    done = converter.convert(wanted, report)

    drafts = list({tuple(d.secrets): d for each in done for d in each.drafts}.values())
    written = False
    with report.collecting():
        if not drafts:
            found = "could be converted" if wanted else "was found"
            raise error(NOWHERE, f"no ExternalSecret {found}, so nothing is written")
        write_new(as_files(folder, providers_of(done, catalogue), drafts))
        written = True
        _warn(done, report)
    show_problems(report)
    if written:
        secrets = count(sum(len(each.secrets) for each in drafts), "Secret")
        print(f"Converted {len(done)} of {len(wanted)}: {folder / ROOT} describes {secrets}.")
        print(numbered(_steps(done, folder)))
    return 1 if report.failed else 0


def _warn(conversions: Sequence[Conversion], report: Report) -> None:
    by_caution: dict[str, dict[str, None]] = {}
    for each in conversions:
        for caution in each.cautions:
            name = "/".join(filter(None, (each.resource.namespace, each.resource.name)))
            by_caution.setdefault(caution, {})[name] = None
    for caution, names in by_caution.items():
        report.warning(NOWHERE, f"each of these {caution}", ", ".join(map(quote, names)))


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
