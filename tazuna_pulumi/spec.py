"""The shape of `TazunaSecrets(spec=...)`, for editors and type checkers.

The fields are those of the files, spelt the same way (docs/reference/files.md). `make spec`
generates this file from their models: do not edit it.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = Mapping[str, str]


class IncludeSpec(TypedDict):
    path: Path


class ParallelSpec(TypedDict, total=False):
    children: Sequence["ManifestSpec"]


class ItemSpec(TypedDict, total=False):
    mapTo: str
    decode: Literal["base64"]
    optional: bool
    emit: bool
    verbatim: bool


RenameSpec = TypedDict("RenameSpec", {"from": str, "to": str})


class AllSpec(TypedDict, total=False):
    match: str
    rename: Sequence[RenameSpec]
    sanitize: bool
    decode: Literal["base64"]
    keepEmpty: bool
    emit: bool
    hide: Sequence[str]
    verbatim: bool


class WholeSpec(TypedDict, total=False):
    mapTo: Required[str]
    decode: Literal["base64"]
    emit: bool
    verbatim: bool


class EntrySpec(TypedDict, total=False):
    """The fields to take from one item of a source."""

    uri: str
    preferLabel: bool
    items: Mapping[str, ItemSpec]
    provider: str
    all: bool | AllSpec
    whole: str | WholeSpec
    verbatim: bool


class DockerRegistrySpec(TypedDict):
    server: str
    usernameKey: str
    passwordKey: str


TlsSpec = TypedDict(
    "TlsSpec", {"from": Required[str | Sequence[str]], "passwordKey": str}, total=False
)


class MatchExpressionSpec(TypedDict, total=False):
    key: Required[str]
    operator: Required[Literal["In", "NotIn", "Exists", "DoesNotExist"]]
    values: Sequence[str]


class NamespaceSelectorSpec(TypedDict, total=False):
    """The namespaces that meet all of these conditions, as in any selector of Kubernetes."""

    matchLabels: Texts
    matchExpressions: Sequence[MatchExpressionSpec]


class KubernetesSecretSpec(TypedDict, total=False):
    name: Required[str]
    namespace: str
    namespaces: Sequence[str]
    namespaceSelector: NamespaceSelectorSpec
    merge: bool
    type: str
    labels: Texts
    annotations: Texts
    context: str
    restart: bool | Sequence[str]


class StdoutSpec(TypedDict):
    pass


class OutputSpec(TypedDict, total=False):
    kubernetesSecret: KubernetesSecretSpec
    stdout: StdoutSpec


class GenesisSecretSpec(TypedDict, total=False):
    """Which fields of which sources become which Secrets."""

    provider: str
    secrets: Sequence[EntrySpec]
    static: Texts
    templates: Texts
    templateFiles: Mapping[str, Path]
    dockerRegistry: DockerRegistrySpec
    tls: TlsSpec
    outputs: Required[Sequence[OutputSpec]]
    verbatim: bool


class GenesisBlockSpec(TypedDict, total=False):
    vars: Texts
    spec: GenesisSecretSpec


class ManifestSpec(TypedDict, total=False):
    name: str
    type: Literal["genesissecret", "kustomize", "helmfile", "oras", "parallel"]
    path: Path
    tags: Sequence[str]
    dependsOn: Sequence[str]
    includes: Sequence[IncludeSpec]
    parallel: ParallelSpec
    description: object
    genesisSecret: GenesisBlockSpec
    kustomize: object
    helmfile: object
    oras: object
    tests: object


class OnePasswordSpec(TypedDict, total=False):
    account: str
    connect: str
    dialect: Literal["external-secrets"]


class EnvFileSpec(TypedDict, total=False):
    path: Required[Path]
    dialect: Literal["dotenv", "tazuna"]


class TfStateProviderSpec(TypedDict):
    source: str


class JwtLoginSpec(TypedDict, total=False):
    audience: str
    tokenVariable: str
    tokenFile: Path
    mount: str
    role: Required[str]


class KubernetesLoginSpec(TypedDict, total=False):
    mount: str
    role: Required[str]
    tokenFile: Path


class AppRoleLoginSpec(TypedDict, total=False):
    mount: str
    roleId: str
    secretIdVariable: str


class VaultAuthSpec(TypedDict, total=False):
    """How to log in where no token is set. It has exactly one method."""

    jwt: JwtLoginSpec
    kubernetes: KubernetesLoginSpec
    approle: AppRoleLoginSpec


class VaultSpec(TypedDict, total=False):
    address: str
    namespace: str
    auth: VaultAuthSpec
    dialect: Literal["external-secrets"]


class AwsSpec(TypedDict, total=False):
    audience: str
    tokenVariable: str
    tokenFile: Path
    role: str
    externalId: str
    sessionName: str
    region: str
    profile: str
    endpoint: str
    dialect: Literal["external-secrets"]


class GcpSpec(TypedDict, total=False):
    project: Required[str]
    location: str
    endpoint: str
    impersonate: str
    dialect: Literal["external-secrets"]


class AzureSpec(TypedDict, total=False):
    vaultUrl: Required[str]
    dialect: Literal["external-secrets"]


class OidcLoginSpec(TypedDict, total=False):
    audience: str
    tokenVariable: str
    tokenFile: Path
    identityId: Required[str]


class UniversalLoginSpec(TypedDict, total=False):
    clientId: str
    clientSecretVariable: str


class InfisicalAuthSpec(TypedDict, total=False):
    """How to log in where no token is set. The first that has its credential is used."""

    oidc: OidcLoginSpec
    universal: UniversalLoginSpec


class InfisicalSpec(TypedDict, total=False):
    project: Required[str]
    address: str
    auth: InfisicalAuthSpec
    expandReferences: bool
    dialect: Literal["external-secrets"]


class KubernetesSpec(TypedDict, total=False):
    context: str
    kubeconfig: Path
    dialect: Literal["external-secrets"]


class EnvSpec(TypedDict):
    pass


class FileSpec(TypedDict):
    path: Path


class SopsSpec(TypedDict, total=False):
    path: Required[Path]
    format: Literal["yaml", "json", "dotenv", "ini", "binary"]


class CommandSpec(TypedDict, total=False):
    run: Required[Sequence[str]]
    format: Literal["text", "bytes", "json", "dotenv"]
    dialect: Literal["dotenv", "tazuna"]
    parallel: int


class PulumiSpec(TypedDict):
    pass


class GeneratedValueSpec(TypedDict, total=False):
    length: int
    characters: str
    bytes: int
    encoding: Literal["base64", "hex", "raw"]
    rotation: str
    restore: bool


class GeneratedSpec(TypedDict):
    values: Mapping[str, GeneratedValueSpec]


class ProviderSpec(TypedDict, total=False):
    """A source of values. Its settings stand in the block that is named after its type."""

    name: Required[str]
    type: Required[str]
    onepassword: OnePasswordSpec
    envfile: EnvFileSpec
    tfstate: TfStateProviderSpec
    vault: VaultSpec
    aws: AwsSpec
    gcp: GcpSpec
    azure: AzureSpec
    infisical: InfisicalSpec
    kubernetes: KubernetesSpec
    env: EnvSpec
    file: FileSpec
    sops: SopsSpec
    command: CommandSpec
    pulumi: PulumiSpec
    generated: GeneratedSpec


class EnvironmentSpec(TypedDict, total=False):
    context_matches: Sequence[str]
    context_match_mode: Literal["or", "and"]
    vars: Texts


class LocalBackendSpec(TypedDict):
    path: Path


class S3BackendSpec(TypedDict, total=False):
    bucket: Required[str]
    key: Required[str]
    region: str
    profile: str
    workspace: str
    workspaceKeyPrefix: str
    endpoint: str
    usePathStyle: bool


class BackendSpec(TypedDict, total=False):
    type: Required[Literal["local", "s3"]]
    local: LocalBackendSpec
    s3: S3BackendSpec


class TfStateSpec(TypedDict):
    name: str
    backend: BackendSpec


class TazunaSpec(TypedDict, total=False):
    """What tazuna.yaml has under `spec`."""

    context_matches: Sequence[str]
    context_match_mode: Literal["or", "and"]
    vars: Texts
    manifests: Required[Sequence[ManifestSpec]]
    providers: Sequence[ProviderSpec]
    environments: Mapping[str, EnvironmentSpec]
    tfstates: Sequence[TfStateSpec]
    tests: object
    minimumSupportedTazunaVersion: object
