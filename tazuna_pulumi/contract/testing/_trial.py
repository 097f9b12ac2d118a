"""Runs GenesisSecrets against one provider as `build` does, and searches what it shows."""

import base64
import io
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple, TypeVar

from ...core.problems import Problem, Report
from ...core.values import Value
from ...core.versions import ItemKey, Locked, Version
from ...files.tazuna.lock_file import lock_text
from ...files.tazuna.plan import read_plan
from ...net.failure import Cause, Failure
from ...net.limits import within
from ...resolve.fetch import Fetch, Question, cleaning_up, valid_questions
from ...resolve.resolution import Resolution
from ...resolve.resolved import Resolved
from .._answers import Answer
from .._provider import Run

CANARY = "Canary7fQx2ZpLw9Kd"
"""A text that the stored values hold, and that must show nowhere else."""
PROVIDER = "source"
"""The name under which the provider is declared."""

_PATIENCE_SECONDS = 45
_UNFORESEEN = (" failed with ", "breaks the contract")
T = TypeVar("T")


class BuildResult(NamedTuple):
    values: list[dict[str, bytes]]
    """The values of each GenesisSecret, which are empty unless all of them are known."""
    errors: list[Problem]
    warnings: list[Problem]
    waiting: bool


def write_files(
    folder: Path, provider: Mapping[str, object], entries: list[dict[str, object]], **spec: object
) -> Path:
    """Write one GenesisSecret for each entry, and return the path of their tazuna.yaml."""

    def write(name: str, **fields: object) -> Path:
        text = json.dumps({"spec": fields}, indent=2, ensure_ascii=False, default=str)
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    manifests = []
    for number, entry in enumerate(entries):
        name = f"secret-{number}"
        outputs = [{"kubernetesSecret": {"namespace": "default", "name": name}}]
        secrets = [{"provider": provider["name"], **entry}]
        write(f"{name}.yaml", secrets=secrets, outputs=outputs)
        manifests.append({"name": name, "type": "genesissecret", "path": f"{name}.yaml"})
    return write("tazuna.yaml", providers=[provider], manifests=manifests, **spec)


def write_lock(folder: Path, item: str, version: Version) -> None:
    text = lock_text({ItemKey("", PROVIDER, item): Locked(version)})
    (folder / "tazuna.lock").write_text(text, encoding="utf-8")


def resolve(path: Path, supplied: Mapping[str, object], *, offline: bool) -> BuildResult:
    run, report = Run(path, offline=offline), Report()
    run.supplied = dict(supplied)

    def results() -> list[Resolved]:
        plan = read_plan(run, None, None, report)
        assert not report.problems("error"), "the type does not load, or its settings are wrong"
        return Resolution(plan, run, report).finish()

    found = _watched(results, report)
    for problem in (errors := report.problems("error")):
        assert problem.at.line, f"an error has no line: {problem}"
        foreseen = not any(words in problem.message for words in _UNFORESEEN)
        assert foreseen, f"the provider must raise or answer a Failure here: {problem}"
    values = [
        {key: v.reveal() for key, v in each.values.items() if each.known and isinstance(v, Value)}
        for each in found
    ]
    return BuildResult(values, errors, report.problems("warning"), any(r.waiting for r in found))


class SourceResult(NamedTuple):
    names: list[str]
    answer: Answer | None


def ask_source(path: Path, *, wants_versions: bool = False, reads: bool = True) -> SourceResult:
    """Return what the provider calls the items of the only entry, and its answer."""

    def ask(question: Question) -> SourceResult:
        names = question.source.item_names(question.request)
        answers = Fetch([question] if reads else []).wait(lambda _: None)
        return SourceResult(names, next(iter(answers.values()), None))

    return _with_question(path, ask, wants_versions=wants_versions)


def read_history(path: Path, item: str) -> list[Version] | None:
    """Return the item's history, or None if its source cannot serve older versions."""

    def ask(question: Question) -> list[Version] | None:
        try:
            return list(question.source.history(item))
        except Failure as failure:
            if failure.cause is not Cause.INVALID:
                raise
            return None

    return _with_question(path, ask, wants_versions=True)


def _with_question(path: Path, ask: Callable[[Question], T], *, wants_versions: bool) -> T:
    run, report = Run(path), Report()
    run.wants_versions = wants_versions

    def result() -> T:
        questions = list(valid_questions(read_plan(run, None, None, report), run, report))
        assert not report.problems("error"), "the type does not load, or its settings are wrong"
        with cleaning_up(run, report):
            return ask(questions[0])

    return _watched(result, report)


def _watched(call: Callable[[], T], report: Report) -> T:
    """Return what the call gives, and hold that it ends and shows no value."""
    with _captured() as printed:
        found = within(_PATIENCE_SECONDS, "a provider that ignores run.timeout", call)
    assert_no_canary(f"{printed.getvalue()} {report.problems()!r} {found!r}")
    return found


@contextmanager
def _captured() -> Iterator[io.StringIO]:
    """Capture what is printed, or logged at the levels that are turned on."""
    handler = logging.StreamHandler(printed := io.StringIO())
    logging.root.addHandler(handler)
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            yield printed
    finally:
        logging.root.removeHandler(handler)


def assert_no_canary(text: str, canary: str = CANARY) -> None:
    # Base64 depends on where in a group of three bytes the canary starts.
    encoded = (base64.b64encode(b"x" * n + canary.encode()).decode()[4:-4] for n in range(3))
    for form in (canary, *encoded):
        assert form not in text, "a value is in a message, a log or the output"
