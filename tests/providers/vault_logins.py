"""What the tests of Vault's logins share."""

import uuid

from tests.support import CANARY

PATHS = [f"logins/p{number}" for number in range(20)]
EXPECTED = {f"k{number}": CANARY.encode() for number in range(len(PATHS))}


class Logins:
    """A new auth mount on the shared Vault, and files that read 20 secrets through it."""

    def __init__(self, repo, vault, proxy):
        self.repo, self.vault, self.proxy = repo, vault, proxy
        self.mount = f"ci/{uuid.uuid4().hex[:8]}"

    def enable(self, method, config=None, **role):
        self.vault.sys.enable_auth_method(method, path=self.mount)
        if config:
            self.vault.write_data(f"auth/{self.mount}/config", data=config)
        self.role(**{"token_policies": "logins"} | role)

    def role(self, **settings):
        self.vault.write_data(f"auth/{self.mount}/role/ci", data=settings)

    def use(self, method, **settings):
        self.repo.provider("source", "vault", auth={method: {"mount": self.mount} | settings})

    def requests(self, end):
        return [seen for seen in self.proxy.seen if seen.path.endswith(end)]

    def tokens_used(self):
        return {seen.headers.get("x-vault-token") for seen in self.proxy.seen} - {None}

    def is_alive(self, token):
        path, body = "/v1/auth/token/lookup", {"token": token}
        return isinstance(self.vault.adapter.post(path, json=body, raise_exception=False), dict)

    def one_error(self):
        return self.repo.one_error()
