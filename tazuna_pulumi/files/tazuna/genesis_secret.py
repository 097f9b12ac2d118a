"""The models of a GenesisSecret file."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ...core.desired import METADATA_MAPS
from ...core.problems import Report, quote
from ...core.tree import EMPTY, Map, Node, Seq, Text
from ..text.models import FREE_PREFIX, Filled, Flag, Ignored, Model, OneOf, TextMap, boolean

_Verbatim = Annotated[Flag, Field(description="Take a value that looks like an accident as it is.")]


class NamedField(Model):
    map_to: Text = Field(EMPTY, description="The key in the Secret.")
    decode: Annotated[Text, OneOf("base64")] = EMPTY
    optional: Flag = Field(False, description="Leave the key out when the source lacks it.")
    emit: Flag = Field(
        True, description="false: only templates, dockerRegistry and tls see the key."
    )
    verbatim: _Verbatim = False


class Rename(Model):
    from_: Text = Field(alias="from", description="A regular expression.")
    to: Text = Field(description="With $1 or ${name} for its groups.")


class AllFields(Model):
    match: Text = Field(EMPTY, description="A regular expression, searched in the source's names.")
    rename: tuple[Rename, ...] = Field((), description="Applied in order, to every match.")
    sanitize: Flag = Field(False, description='Then write "_" for what a key cannot hold.')
    decode: Annotated[Text, OneOf("base64")] = EMPTY
    keep_empty: Flag = Field(False, description="Take empty fields too.")
    emit: Flag = Field(
        True, description="false: only templates, dockerRegistry and tls see the keys."
    )
    hide: tuple[Text, ...] = Field((), description="Like emit: false, for only these keys.")
    verbatim: _Verbatim = False


class Whole(Model):
    map_to: Filled = Field(description="The key in the Secret.")
    decode: Annotated[Text, OneOf("base64")] = EMPTY
    emit: Flag = Field(
        True, description="false: only templates, dockerRegistry and tls see the key."
    )
    verbatim: _Verbatim = False


def _from_flag(node: Node) -> Node | None:
    if isinstance(flag := boolean(node), bool):
        return Map.of(node.at) if flag else None
    if not isinstance(node, Map):
        raise ValueError("must be true or false, or a mapping")
    return node


def _from_key(node: Node) -> Node:
    if isinstance(node, Map):
        return node
    if not (isinstance(node, Text) and node) or node.lower() in ("true", "false"):
        raise ValueError("must be the key that the item gets in the Secret")
    return Map.of(node.at, mapTo=node)


def _flag_or_list(node: Node) -> object:
    is_list = isinstance(node, Seq) and all(isinstance(each, Text) for each in node)
    if not (is_list or isinstance(boolean(node), bool)):
        raise ValueError("must be true, false or a list such as [deployment/web]")
    return boolean(node)


def _with_short_form(kind: str) -> Callable[[dict[str, Any]], None]:
    """Return a function that adds a field's short form, of the type `kind`, to its JSON Schema."""

    def add(schema: dict[str, Any]) -> None:
        long_forms = schema.pop("anyOf", None) or [{k: schema.pop(k) for k in ("type", "items")}]
        schema["anyOf"] = [{"type": kind}, *long_forms]

    return add


class Entry(Model):
    """The fields to take from one item of a source."""

    uri: Text = EMPTY
    prefer_label: Flag = Field(False, description="1Password: keys are labels, not field ids.")
    items: dict[Text, NamedField] = Field(default_factory=dict, description="By key in the source.")
    provider: Text = Field(EMPTY, description="Overrides spec.provider for this entry.")
    all: Annotated[AllFields | None, BeforeValidator(_from_flag)] = Field(
        None,
        description="true: take every non-empty field under its own name.",
        json_schema_extra=_with_short_form("boolean"),
    )
    whole: Annotated[Whole | None, BeforeValidator(_from_key)] = Field(
        None,
        description="The key that gets the item as one value.",
        json_schema_extra=_with_short_form("string"),
    )
    verbatim: _Verbatim = False

    def check(self, report: Report) -> None:
        if not (self.all or self.whole) and "items" not in self.model_fields_set:
            report.error(self.at, "this entry takes no field", 'add "items", or "all: true"')
        taken: dict[str, Text] = {}
        for key, options in self.items.items():
            target = options.map_to or key
            if not options.map_to and not self.all:
                hint = 'add "mapTo" with the key that the value gets in the Secret'
                report.error(key.at, f'"mapTo" is required for {quote(key)}', hint)
            elif taken.setdefault(target, key) != key:
                both = f"{quote(taken[target])} and {quote(key)}"
                report.error(target.at, f"{both} both map to {quote(target)}", "rename one")
        if self.whole and (key := self.whole.map_to) in taken:
            message = f'{quote(taken[key])} and "whole" both map to {quote(key)}'
            report.error(key.at, message, "rename one")


class DockerRegistry(Model):
    server: Filled
    username_key: Filled
    password_key: Filled


def _from_one_key(node: Node) -> object:
    keys = node if isinstance(node, Seq) else [node]
    if not (keys and all(isinstance(key, Text) and key for key in keys)):
        raise ValueError("must be a key of this GenesisSecret, or a list of keys")
    return keys


class Tls(Model):
    from_: Annotated[tuple[Text, ...], BeforeValidator(_from_one_key)] = Field(
        alias="from",
        description="The keys that hold the certificates and the private key, as PEM or PKCS#12.",
        json_schema_extra=_with_short_form("string"),
    )
    password_key: Text = Field(EMPTY, description="The key that holds their password.")


class MatchExpression(Model):
    key: Filled
    operator: Annotated[Filled, OneOf("In", "NotIn", "Exists", "DoesNotExist")]
    values: tuple[Text, ...] = ()

    def check(self, report: Report) -> None:
        if (self.operator in ("In", "NotIn")) != bool(self.values):
            verb = "takes no" if self.values else "needs"
            report.error(self.at, f'the operator {quote(self.operator)} {verb} "values"')


class NamespaceSelector(Model):
    """The namespaces that meet all of these conditions, as in any selector of Kubernetes."""

    match_labels: TextMap = Field(default_factory=dict)
    match_expressions: tuple[MatchExpression, ...] = ()


def _not_cut_off(node: Node) -> Node:
    """Refuse a selector that would send a Secret everywhere because its conditions are missing."""
    parts = node.items() if isinstance(node, Map) else ()
    read = [part for name, part in parts if not name.lower().startswith(FREE_PREFIX)]
    if parts and not any(isinstance(part, Map | Seq) and part for part in read):
        raise ValueError(
            'has no condition in "matchLabels" or "matchExpressions"; only {} means every namespace'
        )
    return node


class KubernetesSecret(Model):
    name: Filled
    namespace: Text = EMPTY
    namespaces: tuple[Text, ...] = Field((), description="In place of namespace: one Secret each.")
    namespace_selector: Annotated[NamespaceSelector | None, BeforeValidator(_not_cut_off)] = Field(
        None, description="In place of namespace: one Secret in each namespace with these labels."
    )
    merge: Flag = Field(False, description="Own only these keys of a Secret that exists.")
    type: Text = Field(EMPTY, description="Opaque when empty.")
    labels: TextMap = Field(default_factory=dict)
    annotations: TextMap = Field(default_factory=dict, repr=False)
    context: Text = Field(EMPTY, description="If set, the only context that it may be deployed to.")
    restart: Annotated[bool | tuple[Text, ...] | None, BeforeValidator(_flag_or_list)] = Field(
        None, description="Whether to restart its users on a change, or which: [deployment/web]."
    )

    def check(self, report: Report) -> None:
        places = {
            "namespace": self.namespace,
            "namespaces": self.namespaces,
            "namespaceSelector": self.namespace_selector,
        }
        given = [quote(name) for name, place in places.items() if place]
        if len(given) > 1:
            report.error(self.at, f"{given[0]} and {given[1]} are both set", "keep one of them")
        elif not given and "namespaces" in self.model_fields_set:
            hint = "list at least one, or remove this output"
            report.error(self.at, 'the list "namespaces" is empty', hint)
        elif not given:
            hint = 'or list several in "namespaces", or choose them with "namespaceSelector"'
            report.error(self.at, '"namespace" is required', hint)
        for name in ("type", *METADATA_MAPS) if self.merge else ():
            if getattr(self, name):
                message = f'with "merge", only the keys are written, so {quote(name)} cannot be set'
                report.error(self.at, message, "leave that to the Secret's owner")


class Stdout(Model):
    pass


class Output(Model):
    kubernetes_secret: KubernetesSecret | None = None
    stdout: Stdout | None = None

    def check(self, report: Report) -> None:
        if (self.kubernetes_secret is None) == (self.stdout is None):
            message = 'an output needs exactly one of "kubernetesSecret" and "stdout: {}"'
            report.error(self.at, message)


class GenesisSpec(Model):
    """Which fields of which sources become which Secrets."""

    provider: Text = Field(EMPTY, description="A name from tazuna.yaml; default-op when empty.")
    secrets: tuple[Entry, ...] = Field((), description="Merged in order: the later wins.")
    static: TextMap = Field(default_factory=dict, repr=False, description="Literal values.")
    templates: TextMap = Field(default_factory=dict, repr=False, description="Derived values.")
    template_files: dict[Text, Filled] = Field(
        default_factory=dict, description="Like templates, with the path of a file for each key."
    )
    docker_registry: DockerRegistry | None = None
    tls: Tls | None = None
    outputs: tuple[Output, ...] = Field(description="[] for values that are only exported.")
    verbatim: _Verbatim = False

    def check(self, report: Report) -> None:
        parts = {"secrets", "static", "templates", "template_files", "docker_registry", "tls"}
        if not self.model_fields_set & parts:
            hint = 'add "secrets" or "static"; write "static: {}" if it is meant to be empty'
            report.error(self.at, "this GenesisSecret has no keys", hint)


class GenesisSecret(Model):
    api_version: Ignored = None
    kind: Annotated[Text, OneOf("GenesisSecret")] = EMPTY
    metadata: Ignored = None
    spec: GenesisSpec
