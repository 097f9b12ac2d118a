import json

from tazuna_pulumi.contract.testing import FileConformance


class TestToml(FileConformance):
    type = "toml"
    path = "values.toml"
    uri = "toml://app"

    def store(self, values):
        self.settings = {"path": self.path}
        lines = [f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in values.items()]
        (self.folder / self.path).write_text("\n".join(["[app]", *lines]), encoding="utf-8")
