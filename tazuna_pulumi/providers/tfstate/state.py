"""The `tfstate` provider: reads a state from its backend, and finds values in it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field as ModelField

from ...contract import (
    Answer,
    Cause,
    Caution,
    Failure,
    Field,
    Fields,
    Model,
    Provider,
    Request,
    Run,
    Starter,
    quote,
    text_value,
)
from ...contract.config import Filled
from ...contract.json_values import NullField, Number, compact_json, go_json, parse_json
from ...contract.problems import choices, listing
from .address import Address, Name, PathStep, parse_address, spell, split
from .backends import S3Backend, TfState

_MAX_STATE_BYTES = 256 * 1024 * 1024
_TYPE = re.compile(r'"(?:string|number|bool)"|\["(?:list|set|map|object|tuple)",.*')


class TerraformStateConfig(Model):
    source: Filled = ModelField(description="A name from spec.tfstates.")


class TerraformState(Provider[TfState]):
    """Reads a state. Its block only names one, and its config is that state's declaration."""

    Config = TerraformStateConfig
    starter = Starter(
        block="{source: infra}",
        field="output.password",
        spec=(
            "tfstates:\n  - {name: infra, backend: {type: local, local: {path: terraform.tfstate}}}"
        ),
        first_step="In tazuna.yaml, name your Terraform state, and an address in it.",
    )

    def check(self, request: Request) -> None:
        if request.all or request.whole:
            message = f'"{"all" if request.all else "whole"}" cannot be used with Terraform state'
            raise Failure(Cause.INVALID, message, "name each address under items")

    def check_key(self, request: Request, key: str) -> None:
        parse_address(key)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        state = load_state(self.config, self.run)
        values: dict[str, Field] = {}
        hints, warnings = {}, {}
        for key in {key for request in requests for key in request.keys}:
            try:
                node = state.find(address := parse_address(key))
                warnings[key] = cautions(address, node)
                values[key] = NullField() if node is None else text_value(as_text(node))
            except Failure as absent:
                hints[key] = absent.hint
        return dict.fromkeys(requests, Fields(state.origin, values, hints=hints, warnings=warnings))


class State:
    def __init__(self, name: str, data: bytes) -> None:
        self.origin = f"the Terraform state {quote(name)}"
        document = parse_json(data)
        if not isinstance(document, dict) or "encrypted_data" in document:
            raise Failure(Cause.UNREADABLE, f"{self.origin} is not JSON, or is encrypted")
        if document.get("version") != "4":
            hint = "Terraform 0.12 or newer and OpenTofu write it"
            raise Failure(Cause.UNREADABLE, f"{self.origin} is not in state format 4", hint)
        try:
            self._owners = _index(document)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Failure(Cause.UNREADABLE, f"{self.origin} is damaged") from None

    def find(self, address: Address) -> Any:
        def absent(hint: str) -> Failure:
            return Failure(Cause.NOT_FOUND, f"{quote(address.text)} is not in {self.origin}", hint)

        owner = address.owner
        if owner not in self._owners:
            resource = re.sub(r'\[(\d+|"(?:[^"\\]|\\.)*")\]$', "", owner)
            instances = [o for o in self._owners if o == resource or o.startswith(f"{resource}[")]
            if instances:
                raise absent(f"the index must be right; instances: {listing(instances)}")
            is_output = owner.startswith("output.")
            alike = sorted(o for o in self._owners if o.startswith("output.") == is_output)
            raise absent(choices(owner, alike, "outputs" if is_output else "resources"))
        node = self._owners[owner]
        for depth, step in enumerate(address.path):
            index = (
                int(step) if isinstance(step, Name) and re.fullmatch("[0-9]{1,18}", step) else step
            )
            if isinstance(node, dict) and step in node:
                node = node[step]
            elif isinstance(node, list) and isinstance(index, int) and index < len(node):
                node = node[index]
            else:
                raise absent(_candidates(spell((Name(owner), *address.path[:depth])), node))
        return node


def _candidates(place: str, node: object) -> str:
    if isinstance(node, dict):
        return f"{place} has the keys {listing(sorted(node))}"
    if isinstance(node, list):
        return f"{place} is a list of {len(node)}"
    return f"{place} is neither a map nor a list"


def _index(document: dict[str, Any]) -> dict[str, Any]:
    outputs = document.get("outputs") or {}
    owners = {f"output.{name}": output.get("value") for name, output in outputs.items()}
    for resource in document.get("resources") or []:
        steps: list[PathStep] = split(resource["module"]) if resource.get("module") else []
        steps += [Name("data")] if resource["mode"] == "data" else []
        steps += [Name(resource["type"]), Name(resource["name"])]
        for instance in resource.get("instances") or []:
            key = instance.get("index_key")
            index = [] if key is None else [int(key) if isinstance(key, Number) else key]
            # A deposed instance is the old one, left over from a replacement.
            if not instance.get("deposed"):
                owners[spell(steps + index)] = instance.get("attributes")
    return owners


def cautions(address: Address, node: object) -> list[Caution]:
    """Return the doubts about a value. Each continues a sentence that starts with the address."""
    if address.owner.startswith("output.") or not isinstance(node, dict):
        return []
    if node.keys() != {"type", "value"} or not _TYPE.fullmatch(compact_json(node["type"])):
        return []
    message = "has a dynamic type, so it is JSON with the type beside the value, as in Tazuna"
    return [Caution(message, 'add ".value" to the address for the value alone')]


def as_text(node: object) -> str:
    """Write a string as it is, a number without an exponent, and anything else as JSON."""
    if isinstance(node, Number):
        return node.as_go_decimal() if re.search("[.eE]", node) else node
    return node if isinstance(node, str) else go_json(node)


def load_state(declared: TfState, run: Run) -> State:
    """Read the state, at most once in a run."""

    def read() -> State:
        backend = declared.backend
        if backend.s3:
            return State(declared.name, _read_s3(backend.s3, run.timeout))
        if backend.local:
            file = run.file(backend.local.path)
            return State(declared.name, run.read_bytes(file, limit=_MAX_STATE_BYTES))
        raise Failure(Cause.UNAVAILABLE, f"the tfstate {quote(declared.name)} has no backend")

    return run.once((State, declared.name), read)


def _read_s3(backend: S3Backend, timeout: float) -> bytes:
    from ..aws.client import Service, as_failures

    key: str = backend.key
    if backend.workspace not in ("", "default"):
        key = f"{backend.workspace_key_prefix or 'env:'}/{backend.workspace}/{key}"
    style = {"addressing_style": "path" if backend.use_path_style else "auto"}
    s3 = Service("s3", backend.region, backend.profile, backend.endpoint, timeout, s3=style)
    what = f"the Terraform state {quote(f's3://{backend.bucket}/{key}')}"
    body = s3.call("get_object", what, Bucket=backend.bucket, Key=key)["Body"]
    # Only the call above says plainly when the SDK that this imports is missing.
    from ..aws.transport import read_body

    with as_failures(what):
        return read_body(body, _MAX_STATE_BYTES)
