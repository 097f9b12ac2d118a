"""The models of an ExternalSecret. What has no counterpart here is only there to be refused."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ...core.tree import EMPTY, Map, Null, Text
from ...files.text.models import Count, Filled, Flag, Ignored, Model
from ...files.text.yaml_writer import OneLine
from ..drafts import without_defaults


def _without_nulls(node: object) -> object:
    """Drop the nulls of a mapping, as the API server does."""
    if not isinstance(node, Map):
        return node
    return {key: each for key, each in node.items() if not isinstance(each, Null)}


Texts = Annotated[dict[Text, Text], BeforeValidator(_without_nulls), Field(default_factory=dict)]


class StoreRef(Model):
    name: Text = EMPTY
    kind: Text = EMPTY


class GeneratorRef(Model):
    name: Text = EMPTY
    kind: Text = EMPTY
    api_version: Ignored = None


class PasswordSpec(Model):
    length: Count = 24
    digits: Text = EMPTY
    symbols: Text = EMPTY
    symbol_characters: Text = EMPTY
    no_upper: Flag = False
    allow_repeat: Ignored = None
    secret_keys: tuple[Filled, ...] = ()
    encoding: Text = EMPTY


class SourceRef(Model):
    store_ref: StoreRef | None = None
    generator_ref: GeneratorRef | None = None


class RemoteRef(Model):
    key: Text
    property: Text = EMPTY
    version: Text = EMPTY
    metadata_policy: Text = EMPTY
    conversion_strategy: Text = EMPTY
    decoding_strategy: Text = EMPTY
    null_byte_policy: Ignored = None


class DataEntry(Model):
    secret_key: Filled
    remote_ref: RemoteRef
    source_ref: SourceRef | None = None


class Regexp(Model):
    source: Text
    target: Text


class Rewrite(Model):
    regexp: Regexp | None = None
    transform: Any = None
    merge: Any = None


class FindName(Model):
    regexp: Text = EMPTY


class Find(Model):
    name: FindName | None = None
    path: Text = EMPTY
    tags: Any = None
    conversion_strategy: Text = EMPTY
    decoding_strategy: Text = EMPTY
    null_byte_policy: Ignored = None


class DataFrom(Model):
    extract: RemoteRef | None = None
    find: Find | None = None
    rewrite: tuple[Rewrite, ...] = ()
    source_ref: SourceRef | None = None


class Metadata(Model):
    labels: Texts
    annotations: Texts
    finalizers: Any = None


class TemplateItem(Model):
    key: Filled
    template_as: Text = EMPTY


class TemplateMap(Model):
    name: Filled
    items: tuple[TemplateItem, ...] = ()


class TemplateFrom(Model):
    config_map: TemplateMap | None = None
    secret: Any = None
    literal: Any = None
    target: Text = EMPTY
    values_decoding_strategy: Text = EMPTY


class Template(Model):
    type: Text = EMPTY
    engine_version: Text = EMPTY
    merge_policy: Text = EMPTY
    metadata: Metadata | None = None
    data: Texts
    template_from: tuple[TemplateFrom, ...] = ()


class Target(Model):
    name: Text = EMPTY
    creation_policy: Text = EMPTY
    deletion_policy: Text = EMPTY
    template: Template | None = None
    immutable: Flag = False
    manifest: Any = None


class Spec(Model):
    secret_store_ref: StoreRef | None = None
    target: Target = Field(default_factory=Target.model_construct)
    data: tuple[DataEntry, ...] = ()
    data_from: tuple[DataFrom, ...] = ()
    refresh_interval: Text = EMPTY
    refresh_policy: Text = EMPTY
    sync_windows: Any = None


class Requirement(Model):
    key: Text
    operator: Text
    values: tuple[Text, ...] = ()


class Selector(Model):
    match_labels: Texts
    match_expressions: tuple[Requirement, ...] = ()

    def requirements(self) -> list[Requirement]:
        equal = [
            Requirement(at=key.at, key=key, operator=Text.of("In"), values=(text,))
            for key, text in self.match_labels.items()
        ]
        return [*equal, *self.match_expressions]

    def as_yaml(self) -> dict[str, Any]:
        expressions = [
            OneLine(without_defaults({"key": r.key, "operator": r.operator, "values": [*r.values]}))
            for r in self.match_expressions
        ]
        return without_defaults({"matchLabels": self.match_labels, "matchExpressions": expressions})


class Condition(Model):
    """One way for a namespace to be allowed to use a ClusterSecretStore."""

    namespaces: tuple[Text, ...] = ()
    namespace_regexes: tuple[Text, ...] = ()
    namespace_selector: Selector | None = None


class ClusterSpec(Model):
    external_secret_spec: Spec
    external_secret_name: Text = EMPTY
    external_secret_metadata: Metadata | None = None
    namespace_selector: Selector | None = None
    namespace_selectors: tuple[Selector, ...] = ()
    namespaces: tuple[Text, ...] = ()
    refresh_time: Ignored = None
