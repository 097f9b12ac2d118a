import pytest

from tests.providers.vault_logins import PATHS, Logins
from tests.support import CANARY, items


@pytest.fixture
def logins(repo, vault, vault_proxy, monkeypatch, tmp_path):
    policy = 'path "secret/data/logins/*" { capabilities = ["read"] }'
    vault.sys.create_or_update_policy("logins", policy)
    for path in PATHS:
        vault.write_data(f"secret/data/{path}", data={"data": {"A": CANARY}})
    entries = [
        {"uri": f"vault://secret/{path}", "items": items(A=f"k{number}")}
        for number, path in enumerate(PATHS)
    ]
    repo.manifest("app", provider="source", secrets=entries)
    monkeypatch.delenv("VAULT_TOKEN")
    monkeypatch.setenv("HOME", str(tmp_path))
    return Logins(repo, vault, vault_proxy)
