"""What the end of a program still does, although the component spares it most searches."""

import subprocess
import sys

import pytest

PROGRAM = """
import atexit, gc, os, tempfile
atexit.register(lambda: print("skipped" if gc.get_freeze_count() > frozen else "searched"))
from tazuna_pulumi.infra.garbage import collect_rarely
collect_rarely()
frozen = gc.get_freeze_count()

class Writer:
    def __del__(self, make=os.mkdir):
        make("finalized")

cycle = [{}]
cycle.append(cycle)
"""


@pytest.mark.parametrize(
    ("left", "printed", "files"),
    [
        ("None", "skipped", []),
        ("tempfile.NamedTemporaryFile(dir='.')", "searched", []),
        ("open('open', 'w')", "searched", ["open"]),
        ("Writer()", "searched", ["finalized"]),
    ],
)
def test_the_last_searches_are_skipped_only_if_nothing_needs_them(tmp_path, left, printed, files):
    command = [sys.executable, "-c", PROGRAM.format(left)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout.strip(), [path.name for path in tmp_path.iterdir()]) == (printed, files)
