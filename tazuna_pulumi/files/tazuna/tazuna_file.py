"""The models of tazuna.yaml and of the files that it includes."""

from typing import Annotated, Any, ClassVar

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ...core.tree import EMPTY, Text
from ...providers.tfstate.backends import TfState
from ..text.models import Filled, Ignored, Model, OneOf, TextMap

API_VERSION = "tazuna.pepabo.com/v1"
GENESIS_SECRET = "genesissecret"
PARALLEL = "parallel"
SKIPPED_TYPES = ("kustomize", "helmfile", "oras")
MANIFEST_TYPES = (GENESIS_SECRET, *SKIPPED_TYPES, PARALLEL)


class Include(Model):
    path: Filled = Field(description="A file whose spec.manifests replace this entry.")


class Parallel(Model):
    children: tuple["ManifestEntry", ...] = ()


class GenesisBlock(Model):
    vars: TextMap = Field(default_factory=dict, repr=False, description="Win over the others.")
    spec: Any = Field(None, repr=False, description="The GenesisSecret, in place of path.")
    """Validated only when its manifest is selected, as a file would be."""


class ManifestEntry(Model):
    name: Text = Field(EMPTY, description="Unique. Other stacks read values by this name.")
    type: Text = Field(
        EMPTY,
        description="May be left out beside genesisSecret.",
        json_schema_extra={"enum": [*MANIFEST_TYPES, ""]},
    )
    path: Text = Field(EMPTY, description="Relative to the folder of the root tazuna.yaml.")
    tags: tuple[Text, ...] = ()
    depends_on: tuple[Text, ...] = Field((), description="Manifests to deploy before this one.")
    includes: tuple[Include, ...] = ()
    parallel: Parallel | None = None
    description: Ignored = None
    genesis_secret: GenesisBlock | None = None
    kustomize: Ignored = None
    helmfile: Ignored = None
    oras: Ignored = None
    tests: Ignored = None


class ProviderEntry(Model):
    """A source of values. Its settings stand in the block that is named after its type."""

    # The model of the provider's type validates that block later.
    _collects_unknown: ClassVar[str] = "blocks"

    name: Text = Field(EMPTY, description="What a GenesisSecret's spec.provider refers to.")
    type: Text = EMPTY
    blocks: SkipJsonSchema[dict[Text, Any]] = Field({}, repr=False)


class Environment(Model):
    context_matches: tuple[Text, ...] = Field(
        (), alias="context_matches", description="Patterns for the whole kubeconfig context name."
    )
    context_match_mode: Annotated[Text, OneOf("or", "and")] = Field(
        EMPTY, alias="context_match_mode"
    )
    vars: TextMap = Field(
        default_factory=dict, repr=False, description="For {{ .Vars.<name> }} in GenesisSecrets."
    )


class TazunaSpec(Environment):
    """What tazuna.yaml has under `spec`."""

    manifests: tuple[ManifestEntry, ...] = ()
    providers: tuple[ProviderEntry, ...] = ()
    environments: dict[Text, Environment] = Field(default_factory=dict)
    tfstates: tuple[TfState, ...] = ()
    tests: Ignored = None
    minimum_supported_tazuna_version: Ignored = None


class TazunaFile(Model):
    api_version: Annotated[Text, OneOf(API_VERSION)] = EMPTY
    kind: Annotated[Text, OneOf("Tazuna")] = EMPTY
    metadata: Ignored = None
    spec: TazunaSpec
