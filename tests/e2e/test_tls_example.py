"""The example of `tls`, with the command that the manual gives for it."""

import re
import shlex
import ssl
import subprocess

import pytest

from tests.e2e.harness import Namespace
from tests.support import ROOT, assert_no_warning


@pytest.mark.once("the keys are made before either front sees them")
def test_the_example_deploys_a_pair_that_a_server_loads(example, cluster):
    project = example(ROOT / "examples" / "tls").init()
    page = (ROOT / "docs/guides/compose.md").read_text()
    (command,) = re.findall("^openssl req .*", page, re.M)
    subprocess.run(shlex.split(command), cwd=project.folder, check=True, capture_output=True)
    bundle = (project.folder / "bundle.pem").read_text()
    project.canaries.add(bundle.splitlines()[5])

    assert_no_warning(project.up())
    live = Namespace(cluster, "default", create=False)
    kind, data = live.get("web-tls")["type"], project.learn(live, "web-tls")
    live.delete("web-tls")
    assert (kind, list(data)) == ("kubernetes.io/tls", ["tls.crt", "tls.key"])
    assert data["tls.key"] + data["tls.crt"] == bundle
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(*(project.write(name, text) for name, text in data.items()))
