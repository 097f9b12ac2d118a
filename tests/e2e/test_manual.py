"""The commands of the tutorial, as they stand in the manual."""

import re

from tests.e2e.harness import OFFLINE, Namespace
from tests.e2e.manual import shell
from tests.support import ROOT, assert_no_warning


def test_the_tutorial(tmp_path, cluster):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    steps = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page, re.M | re.S)
    script = "echo '<next step>'\n".join(commands for commands, _ in steps)
    said = shell(script, tmp_path, KUBECONFIG=str(cluster.kubeconfig), **OFFLINE)
    for (_, promised), printed in zip(steps, said.split("<next step>"), strict=True):
        assert [line for line in promised.splitlines() if line not in printed] == [], printed
    assert "-token" not in said
    assert_no_warning(said)
    assert "shop" not in Namespace(cluster, "default", create=False).all()
