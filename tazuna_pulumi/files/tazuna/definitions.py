"""Turns a GenesisSecret into a definition of the plan."""

import re
from collections.abc import Iterator, Sequence

from ...core.annotations import LAST_APPLIED
from ...core.desired import Target
from ...core.plan import DOCKER_CONFIG_TYPE, TLS_TYPE, Definition, Entry, FieldMapping, Template
from ...core.problems import Report, listing, quote
from ...core.selectors import Requirement, Selector
from ...core.tree import EMPTY, Map, Text, field, tainted_texts
from ...core.workloads import RESTARTABLE
from ...gocompat.patterns import compile_pattern, unknown_references
from ..text.models import validate
from ..text.reading import File, read_text
from ..text.variables import Variables, not_public, refuse_variables
from ..text.yaml_reader import parse_yaml
from .declarations import Declarations
from .genesis_secret import (
    AllFields,
    DockerRegistry,
    GenesisSecret,
    GenesisSpec,
    KubernetesSecret,
    NamedField,
    Whole,
)
from .manifests import Manifest

_WORKLOAD_NAME = re.compile("[a-z0-9]([-.a-z0-9]*[a-z0-9])?")
_KINDS_AS_IN_KUBECTL = {
    spelling: kind
    for kind, short in zip(RESTARTABLE, ("deploy", "sts", "ds"), strict=True)
    for spelling in (kind, f"{kind}s", short)
}


def read_definition(
    manifest: Manifest,
    root: File,
    variables: Variables,
    after: tuple[str, ...],
    providers: Declarations,
    report: Report,
) -> Definition | None:
    """Read as much of the manifest's GenesisSecret as is valid."""
    reading = Report(parent=report)
    spec = _read_spec(manifest, root, reading)
    if spec is None:
        return None
    builder = _Builder(spec, variables, reading)
    refuse_variables(spec.static, "static", 'move the key to "templates"', report)
    return Definition(
        name=manifest.name,
        entries=tuple(builder.entries(providers, report)),
        static=spec.static,
        templates=dict(builder.templates(root)),
        docker_login=builder.login(),
        tls=spec.tls,
        variables=variables,
        targets=tuple(builder.targets()),
        printed=any(output.stdout for output in spec.outputs),
        after=after,
        complete=not reading.failed,
        verbatim=spec.verbatim,
        at=spec.at,
    )


def _read_spec(manifest: Manifest, root: File, report: Report) -> GenesisSpec | None:
    if (inline := manifest.inline) is not None:
        # Only an inline spec can hold Terraform state.
        static = field(inline, "static")
        values = static.values() if isinstance(static, Map) else ()
        allowed = set(map(id, [*values, field(inline, "dockerregistry", "server")]))
        misplaced = [text for text in tainted_texts(inline) if id(text) not in allowed]
        report.add(*map(not_public, misplaced))
        return None if misplaced else validate(GenesisSpec, inline, report)
    file = root.beside(manifest.path)
    with report.collecting():
        document = validate(GenesisSecret, parse_yaml(read_text(file), file.name, report), report)
        return document.spec if document else None
    return None


class _Builder:
    """Builds a definition's parts, with the variables filled in. One that fails is left out."""

    def __init__(self, spec: GenesisSpec, variables: Variables, report: Report) -> None:
        self._spec = spec
        self._variables = variables
        self._report = report

    def _fill(self, text: Text, *, public: bool = True) -> Text | None:
        # Most fields have no braces, and `collecting` is slow beside this test.
        if "{{" not in text:
            return text
        with self._report.collecting():
            return self._variables.fill(text, public=public)
        return None

    def entries(self, providers: Declarations, report: Report) -> Iterator[Entry]:
        """Yield the entries.

        One without a provider still has its keys, so that problem goes to `report` and leaves the
        definition complete.
        """
        default = self._fill(self._spec.provider)
        if default:
            providers.find(default, report)
        for entry in self._spec.secrets:
            name, uri = self._fill(entry.provider), self._fill(entry.uri)
            if name == "":
                name = default
            provider = None if name is None or uri is None else providers.find(name, report)
            verbatim = entry.verbatim or self._spec.verbatim
            items = self._items(entry.items, verbatim)
            whole = _mapping(entry.whole, entry.whole.map_to, verbatim) if entry.whole else None
            selection = entry.all
            if selection and verbatim:
                selection = selection.model_copy(update={"verbatim": True})
            if not selection or _has_valid_patterns(selection, self._report):
                yield Entry(
                    provider=provider,
                    uri=entry.uri if uri is None else uri,
                    items=items,
                    prefer_label=entry.prefer_label,
                    all=selection,
                    whole=whole,
                    at=entry.at,
                )

    def _items(self, items: dict[Text, NamedField], verbatim: bool) -> dict[Text, FieldMapping]:
        mappings: dict[Text, FieldMapping] = {}
        for written, options in items.items():
            if (name := self._fill(written)) is None:
                continue
            if name in mappings:
                self._report.error(written.at, f"this names {quote(name)} a second time")
            mappings[name] = _mapping(options, options.map_to or name, verbatim)
        return mappings

    def templates(self, root: File) -> Iterator[tuple[Text, Template]]:
        spec = self._spec
        yield from ((key, Template(text)) for key, text in spec.templates.items())
        for key, written in spec.template_files.items():
            if key in spec.templates:
                message = f'{quote(key)} is in both "templates" and "templateFiles"'
                self._report.error(key.at, message, "keep one of them")
            elif (path := self._fill(written)) is not None:
                file = root.beside(path)
                with self._report.collecting():
                    if not (text := read_text(file)).strip():
                        hint = 'is it cut off? For an empty value, write "" under "static"'
                        self._report.error(path.at, f"the template {file.name} is empty", hint)
                    yield key, Template(Text.of(text, path.at), file.name)

    def login(self) -> DockerRegistry | None:
        registry = self._spec.docker_registry
        if not registry or (server := self._fill(registry.server, public=False)) is None:
            return None
        if not server:
            self._report.error(server.at, '"server" is empty once its variables are filled in')
        return registry.model_copy(update={"server": server})

    def targets(self) -> Iterator[Target]:
        spec = self._spec
        default_type = "Opaque"
        if spec.tls or spec.docker_registry:
            default_type = TLS_TYPE if spec.tls else DOCKER_CONFIG_TYPE
        for secret in filter(None, (output.kubernetes_secret for output in spec.outputs)):
            secret_type = "" if secret.merge else str(self._fill(secret.type) or default_type)
            name, context = self._fill(secret.name), self._fill(secret.context) or EMPTY
            filled = {key: self._fill(value) for key, value in secret.labels.items()}
            labels = {key: value for key, value in filled.items() if value is not None}
            annotations = self._annotations(secret.annotations)
            setting = secret.restart
            restart = tuple(self._workloads(setting)) if isinstance(setting, tuple) else setting
            for namespace, selector in self._places(secret):
                if name is not None and namespace is not None:
                    yield Target(
                        namespace=namespace,
                        name=name,
                        type=secret_type,
                        labels=labels,
                        annotations=annotations,
                        context=context,
                        restart=restart,
                        merge=secret.merge,
                        selector=selector,
                        at=name.at if secret.namespace else namespace.at,
                    )

    def _places(self, secret: KubernetesSecret) -> Iterator[tuple[Text | None, Selector | None]]:
        """Yield each namespace of an output, or else its selector with a placeholder."""
        if (written := secret.namespace_selector) is None:
            for namespace in [secret.namespace] if secret.namespace else secret.namespaces:
                yield self._fill(namespace), None
            return
        conditions = [Requirement(key, (value,)) for key, value in written.match_labels.items()]
        for each in written.match_expressions:
            negated = each.operator in ("NotIn", "DoesNotExist")
            conditions.append(Requirement(each.key, each.values, negated))
        requirements = []
        for condition in conditions:
            values = [text for text in map(self._fill, condition.values) if text is not None]
            if len(values) < len(condition.values):
                return
            requirements.append(condition._replace(values=tuple(values)))
        selector = Selector(tuple(requirements))
        yield Text.of(selector.placeholder, written.at), selector

    def _workloads(self, listed: Sequence[Text]) -> Iterator[str]:
        for written in listed:
            if (text := self._fill(written)) is None:
                continue
            spelling, _, name = text.partition("/")
            kind = _KINDS_AS_IN_KUBECTL.get(spelling.lower().removesuffix(".apps"))
            if kind and _WORKLOAD_NAME.fullmatch(name):
                yield f"{kind}/{name}"
            elif kind:
                hint = 'write its whole name, in lower case, as in "deployment/web"'
                self._report.error(text.at, f"{quote(text)} has no valid name", hint)
            else:
                hint = f"write <kind>/<name>, where the kind is one of {listing(RESTARTABLE)}"
                self._report.error(text.at, f"{quote(text)} is nothing that can be restarted", hint)

    def _annotations(self, written: dict[Text, Text]) -> dict[Text, Text]:
        annotations = {}
        for key, value in written.items():
            if key == LAST_APPLIED:
                hint = "it can hold the Secret's values in clear: remove it from this file"
                self._report.warning(key.at, "kubectl's last-applied annotation is left out", hint)
            else:
                annotations[key] = value
        refuse_variables(annotations, "annotations", "write the text out", self._report)
        return annotations


def _mapping(part: NamedField | Whole, key: Text, verbatim: bool) -> FieldMapping:
    """Give the mapping of a part of an entry, which inherits the entry's `verbatim`."""
    optional = isinstance(part, NamedField) and part.optional
    return FieldMapping(key, part.decode, part.emit, part.verbatim or verbatim, optional)


def _has_valid_patterns(selection: AllFields, report: Report) -> bool:
    compiling = Report(parent=report)
    with compiling.collecting():
        if selection.match:
            compile_pattern(selection.match)
    for rule in selection.rename:
        with compiling.collecting():
            for reference in unknown_references(compile_pattern(rule.from_), rule.to):
                message = f'{quote(reference)} is no group of "from"'
                hint = "write ${1}_x where a letter, a digit or _ follows the group"
                compiling.error(rule.to.at, message, hint)
    return not compiling.failed
