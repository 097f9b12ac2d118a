"""NO_PROXY is read as Go reads it, so that it means the same here as to kubectl and vault."""

import pytest

from tazuna_pulumi.net.connections import ambient_proxy

PROXY = "http://proxy.example:3128"


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", ["localhost", "127.0.0.2:8200", "[::1]"], ["vault.corp"]),
        ("*.corp", ["vault.corp", "a.b.corp:8200"], ["corp", "vaultcorp"]),
        (".corp", ["vault.corp"], ["corp"]),
        ("corp", ["corp", "VAULT.corp"], ["notcorp", "corp.example"]),
        ("vault.corp:443", ["vault.corp", "vault.corp:443"], ["vault.corp:8200"]),
        ("localhost,*", ["vault.corp", "10.1.2.3"], []),
        (" A.example , 10.0.0.0/8", ["a.example", "10.1.2.3:6443"], ["11.1.2.3", "10.example"]),
        ("10.1.2.3:443,[fd00::1]:443", ["10.1.2.3", "[fd00::1]"], ["10.1.2.3:1", "[fd00::2]"]),
        ("fd00::/8,2.3", ["[fd00::2]:6443"], ["10.1.2.3"]),
    ],
)
@pytest.mark.parametrize("variable", ["NO_PROXY", "no_proxy"])
def test_who_is_exempt(monkeypatch, variable, no_proxy, direct, proxied):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.setenv(variable, no_proxy)
    found = {host: ambient_proxy(f"https://{host}") for host in direct + proxied}
    assert found == dict.fromkeys(direct) | dict.fromkeys(proxied, PROXY)
