import pytest

from tests.locking.shop import Shop


@pytest.fixture
def shop(repo, vault, kv):
    return Shop(repo, vault, kv(2))
