"""`retainOnDelete` in the stack config of the project that `init` writes."""

import pytest

from tazuna_pulumi.cli import main
from tests.support import CANARY


@pytest.mark.once("`init` writes a Python program")
def test_the_program_of_init_retains(project, live, tmp_path):
    project.values(TOKEN=CANARY)
    assert main(["init", str(tmp_path / "new"), "-f", str(project.folder / "tazuna.yaml")]) == 0
    project.write("__main__.py", (tmp_path / "new" / "__main__.py").read_text())
    project.up()
    before = live.all()

    project.config("retainOnDelete", "true")
    project.up()
    project.destroy()
    assert live.all() == before
