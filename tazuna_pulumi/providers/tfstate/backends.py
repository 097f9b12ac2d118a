"""The models that say where a Terraform state is kept."""

from pydantic import Field

from ...contract import Model, Text, quote
from ...contract.config import EMPTY, Filled, Flag, HttpAddress
from ...contract.problems import Report, choices


class LocalBackend(Model):
    path: Filled


class S3Backend(Model):
    bucket: Filled
    key: Filled
    region: Text = EMPTY
    profile: Text = EMPTY
    workspace: Text = EMPTY
    workspace_key_prefix: Text = EMPTY
    endpoint: HttpAddress = EMPTY
    use_path_style: Flag = False


class Backend(Model):
    type: Text = Field(json_schema_extra={"enum": ["local", "s3"]})
    local: LocalBackend | None = None
    s3: S3Backend | None = Field(None, alias="s3")

    def check(self, report: Report) -> None:
        blocks = {"local": self.local, "s3": self.s3}
        if self.type not in blocks:
            hint = choices(self.type, blocks, "backend types")
            report.error(self.type.at, f"unknown backend type {quote(self.type)}", hint)
        elif [name for name, block in blocks.items() if block] != [self.type]:
            kind = quote(self.type)
            report.error(self.at, f"a backend of type {kind} needs the block {kind} and no other")


class TfState(Model):
    name: Filled
    backend: Backend
