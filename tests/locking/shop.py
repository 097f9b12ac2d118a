"""Files that read from a KV 2 mount of their own on the real Vault server."""

import json

from tests.support import decoded, items


class Shop:
    def __init__(self, repo, vault, mount):
        self.repo = repo
        self.vault = vault
        self.mount = mount
        self.lock = repo.folder / "tazuna.lock"
        repo.provider("vault", "vault")

    def put(self, path, **values):
        self.vault.write_data(f"{self.mount}/data/{path}", data={"data": values})

    def delete(self, path, *versions):
        self.vault.write_data(f"{self.mount}/delete/{path}", data={"versions": versions})

    def remove(self, path):
        self.vault.delete(f"{self.mount}/metadata/{path}")

    def uri(self, path):
        return f"vault://{self.mount}/{path}"

    def manifest(self, name, path, *keys, entry=None, **more):
        secrets = [{"uri": self.uri(path), "items": items(*keys), **more}]
        self.repo.manifest(name, provider="vault", secrets=secrets, entry=entry)

    def versions(self, name, *passwords, path=None):
        """Store each password as a version, and add a manifest that takes it."""
        for password in passwords:
            self.put(path or name, password=password)
        self.manifest(name, path or name, "password")

    def environments(self, *names):
        self.repo.spec["environments"] = {name: {} for name in names}
        self.repo.save()

    def run(self, *arguments, code=0):
        result = self.repo.run(*arguments)
        assert result.code == code, result.err
        return result.out

    def passwords(self, *arguments):
        found = self.repo.secrets(*arguments).values()
        return {each["metadata"]["name"]: decoded(each)["password"].decode() for each in found}

    def lines(self):
        """The lock's lines, without their dates and the mount."""
        text = self.lock.read_text().replace(self.uri(""), "")
        rows = [line.split() for line in text.splitlines()[1:-1] if line[0] != "#"]
        return [" ".join(row[:4] + row[5:7]) for row in rows]

    def states(self, *arguments, code=3):
        document = json.loads(self.run("lock", "--check", "--format=json", *arguments, code=code))
        return {
            each["item"].removeprefix(self.uri("")): each["state"] for each in document["items"]
        }
