import pytest

from tests.onboarding.external_secrets import (
    convert,
    external_secret,
    point_at,
    store,
)


@pytest.fixture
def converted(repo):
    """The data that an ExternalSecret comes to. `block` points its provider at a stand-in."""

    def run(provider, *entries, others=(), block=(), **spec):
        result = convert(repo, store(provider), external_secret(*entries, **spec), *others)
        assert result.code == 0, result.err
        point_at(repo, block)
        assert repo.warnings("check", "--strict") == ""
        return {
            key: value.decode("utf-8", "backslashreplace") for key, value in repo.data().items()
        }

    return run


@pytest.fixture
def in_vault(vault, kv):
    """Writes secrets from JSON text, and gives the store."""

    def write(version=2, **secrets):
        mount = kv(version)
        for name, text in secrets.items():
            path, body = (f"data/{name}", f'{{"data": {text}}}') if version == 2 else (name, text)
            vault.adapter.post(f"/v1/{mount}/{path}", data=body.encode())
        return {"server": vault.url, "path": mount, "version": f"v{version}"}

    return write
