"""One run from files to checked values, shared by the command line and the component."""

import os
from collections import ChainMap
from collections.abc import Callable, Sequence

from ..problems import Report
from ..providers.inputs import PulumiInputs
from .assemble import Assembler, Resolved
from .fetch import Answers, Fetch
from .plan import Manifest, Source, make_plan


class Resolution:
    """Loads the files and starts fetching. With an offline report, no source is read."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        environment: str | None,
        tags: Sequence[str] | None,
        report: Report,
        inputs: object = None,
    ) -> None:
        self._report = report
        self.plan = make_plan(path, environment, tags, report, inputs)

        def is_read(source: Source) -> bool:
            if isinstance(source.provider, PulumiInputs) and inputs is not None:
                return True
            if report.offline or source.provider is None:
                return False
            return source.provider.local or not report.errors

        self._fetch = Fetch(s for m in self.plan.manifests for s in m.sources if is_read(s))
        self._answers: Answers = {}

    def finish(self, progress: Callable[[str], None]) -> list[Resolved]:
        """Wait for the sources and check every Secret. Problems go to the report."""
        self._answers = self._fetch.wait(progress)
        assembler = Assembler(self._report)
        return [assembler.assemble(manifest, self._answers) for manifest in self.plan.manifests]

    def with_inputs(self, manifest: Manifest, inputs: object, report: Report) -> Resolved:
        """Assemble a manifest again, now that its Pulumi inputs have their values."""
        late: Answers = {
            (provider.name, request): provider.answer([request], inputs)[request]
            for _, request, provider in manifest.sources
            if isinstance(provider, PulumiInputs)
        }
        return Assembler(report).assemble(manifest, ChainMap(late, self._answers))
