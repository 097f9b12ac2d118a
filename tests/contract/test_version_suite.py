"""The suite's version tests pass for an outside provider, and fail for each mistake in it."""

import os
import re
import subprocess
import sys

import pytest

from tazuna_pulumi.contract.testing import VersionConformance
from tests.support import Files

PROVIDER = """
    from tazuna_pulumi.contract import *
    from tazuna_pulumi.contract.json_values import json_fields

    STORED, WITHDRAWN, READS = {}, set(), []

    class Source(Provider):
        def item_names(self, request):
            return [request.uri]

        def history(self, item):
            return [version for version in reversed(STORED) if version not in WITHDRAWN]

        def fetch(self, requests):
            return {request: self.answer(request, request.uri) for request in requests}

        def answer(self, request, item):
            READS.append(item)
            version = newest = list(STORED)[-1]
            if locked := self.locked.get(item):
                version = next((each for each in STORED if each.id == locked.id), None)
                if not version or version in WITHDRAWN:
                    return VersionGone(item, locked)
            return json_fields("it", STORED[version], request)._replace(versions={item: version})
"""
SET_UP = """
    from datetime import UTC, datetime
    from itertools import count

    from tazuna_pulumi.contract import Version
    from tazuna_pulumi.contract.testing import VersionConformance
    from {name} import READS, STORED, WITHDRAWN

    SECONDS = count()

    class TestIt(VersionConformance):
        type, uri = "{name}", "mine://app"

        def store(self, values):
            for each in (READS, STORED, WITHDRAWN):
                each.clear()
            self.rotate(values)

        recreate = store

        def rotate(self, values):
            created = datetime.fromtimestamp(next(SECONDS) + 0.5, UTC)
            STORED[Version(str(len(STORED) + 1), created)] = values

        def withdraw(self, version):
            WITHDRAWN.add(version)
            return True

        def reads(self):
            return len(READS)
"""
GONE = "return VersionGone(item, locked)"
REPORT = "versions={item: version}"
MISTAKES = {
    "names_another": ("[request.uri]", '["mine://other"]', "named_without_a_read"),
    "reads_to_name": ("[request.uri]", "self.fetch([request]) and [request.uri]", "without_a_read"),
    "ignores_the_lock": ("self.locked.get(item)", "None", "never_follows"),
    "serves_the_newest": ("STORED[version],", "STORED[newest],", "never_follows"),
    "takes_any_line": (".get(item)", " and list(self.locked.values())[0]", "not_listed"),
    "falls_back": (GONE, 'return json_fields("it", STORED[newest], request)', "never_falls_back"),
    "drops_optional_keys": (GONE, 'return Fields("it", {})', "never_falls_back"),
    "reports_only_when_asked": (
        REPORT,
        f"{REPORT} if self.run.wants_versions else {{}}",
        "unasked",
    ),
    "repeats_the_lock": (REPORT, "versions={item: locked or version}", "made_anew"),
    "needs_the_newest": ("not version or", "newest in WITHDRAWN or not version or", "hides_no"),
    "lists_the_oldest_first": ("reversed(STORED)", "STORED", "the_history"),
    "lists_the_withdrawn": (" if version not in WITHDRAWN]", "]", "hides_no"),
    "rounds_dates": (
        "[version for",
        "[version._replace(created=version.created.replace(microsecond=0)) for",
        "the_history",
    ),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """By provider, the outcome of each test and its reason, from one run of pytest."""
    site = Files(tmp_path_factory.mktemp("site"))
    tests = [name for name in vars(VersionConformance) if name.startswith("test_")]
    sources = {"right": ("", "", "")} | MISTAKES
    chosen = []
    for name, (old, new, words) in sources.items():
        assert old in PROVIDER
        site.write(f"{name}.py", PROVIDER.replace(old, new))
        site.write(f"test_{name}.py", SET_UP.format(name=name))
        chosen += [f"test_{name}.py::TestIt::{test}" for test in tests if words in test]
    points = "".join(f"{name}={name}:Source\n" for name in sources)
    site.write("x-1.dist-info/METADATA", "Name: x\n")
    site.write("x-1.dist-info/entry_points.txt", f"[tazuna_pulumi.providers]\n{points}")
    command = [sys.executable, "-m", "pytest", "-rA", "--tb=no", "--basetemp=t", *chosen]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "300"}
    done = subprocess.run(
        command, cwd=site.folder, env=env, capture_output=True, text=True, check=False
    )
    found = {}
    for outcome, name, why in re.findall(r"(?m)^([A-Z]+) test_(\w+)\.py\S+(.*)", done.stdout):
        found.setdefault(name, []).append((outcome, why))
    return found


def test_a_provider_that_keeps_the_contract_passes(outcomes):
    assert outcomes["right"] == [("PASSED", "")] * 8


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_suite_finds_a_mistake(outcomes, mistake):
    ((outcome, why),) = outcomes[mistake]
    assert outcome == "FAILED"
    assert re.match(" - (assert|AssertionError)", why)
    assert not re.search("does not load|must raise or answer", why)
