"""Turns a GenesisSecret into a definition of the plan."""

from collections.abc import Iterator

from ...core.annotations import LAST_APPLIED
from ...core.desired import Target
from ...core.plan import (
    DOCKER_CONFIG_TYPE,
    Definition,
    DockerLogin,
    Entry,
    FieldMapping,
    Rename,
    Selection,
    Template,
)
from ...core.problems import Report, quote
from ...core.tree import EMPTY, Text
from ...gocompat.patterns import compile_pattern, unknown_references
from ..text.reading import File, read_text
from ..text.variables import Variables, refuse_variables
from . import genesis_secret
from .declarations import Declarations
from .manifests import Manifest


def read_definition(
    manifest: Manifest,
    root: File,
    variables: Variables,
    after: tuple[str, ...],
    providers: Declarations,
    report: Report,
) -> Definition | None:
    """Read as much of the manifest's GenesisSecret as is valid."""
    reading = report.part()
    if manifest.inline is None:
        spec = genesis_secret.load_genesis_secret(root.beside(manifest.path), reading)
    else:
        spec = genesis_secret.read_inline(manifest.inline, reading)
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
        variables=variables,
        targets=tuple(builder.targets()),
        printed=any(output.stdout for output in spec.outputs),
        after=after,
        complete=not reading.failed,
        verbatim=spec.verbatim,
        at=spec.at,
    )


class _Builder:
    """Builds a definition's parts, with the variables filled in. One that fails is left out."""

    def __init__(
        self, spec: genesis_secret.GenesisSpec, variables: Variables, report: Report
    ) -> None:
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
            with self._report.collecting():
                yield Entry(
                    provider=provider,
                    uri=entry.uri if uri is None else uri,
                    items=self._named_fields(entry, verbatim=verbatim),
                    prefer_label=entry.prefer_label,
                    all=_selection(entry.all, verbatim=verbatim) if entry.all else None,
                    whole=_whole(entry.whole, verbatim=verbatim) if entry.whole else None,
                    at=entry.at,
                )

    def _named_fields(
        self, entry: genesis_secret.Entry, *, verbatim: bool
    ) -> dict[Text, FieldMapping]:
        mappings: dict[Text, FieldMapping] = {}
        for written, options in entry.items.items():
            field = self._fill(written)
            if field is None:
                continue
            if field in mappings:
                self._report.error(written.at, f"this names {quote(field)} a second time")
            mappings[field] = FieldMapping(
                key=options.map_to or field,
                decode=bool(options.decode),
                optional=options.optional,
                emit=options.emit,
                verbatim=verbatim or options.verbatim,
            )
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

    def login(self) -> DockerLogin | None:
        registry = self._spec.docker_registry
        if not registry or (server := self._fill(registry.server, public=False)) is None:
            return None
        if not server:
            self._report.error(server.at, '"server" is empty once its variables are filled in')
        return DockerLogin(server, registry.username_key, registry.password_key, registry.at)

    def targets(self) -> Iterator[Target]:
        spec = self._spec
        for secret in filter(None, (output.kubernetes_secret for output in spec.outputs)):
            default_type = DOCKER_CONFIG_TYPE if spec.docker_registry else "Opaque"
            secret_type = str(self._fill(secret.type) or default_type)
            name, context = self._fill(secret.name), self._fill(secret.context) or EMPTY
            filled = {key: self._fill(value) for key, value in secret.labels.items()}
            labels = {key: value for key, value in filled.items() if value is not None}
            annotations = self._annotations(secret)
            for written in [secret.namespace] if secret.namespace else secret.namespaces:
                namespace = self._fill(written)
                if name is not None and namespace is not None:
                    yield Target(
                        namespace=namespace,
                        name=name,
                        type=secret_type,
                        labels=labels,
                        annotations=annotations,
                        context=context,
                        at=name.at if secret.namespace else namespace.at,
                    )

    def _annotations(self, secret: genesis_secret.KubernetesSecret) -> dict[Text, Text]:
        annotations = {}
        for key, value in secret.annotations.items():
            if key == LAST_APPLIED:
                hint = "it can hold the Secret's values in clear: remove it from this file"
                self._report.warning(key.at, "kubectl's last-applied annotation is left out", hint)
            else:
                annotations[key] = value
        refuse_variables(annotations, "annotations", "write the text out", self._report)
        return annotations


def _whole(whole: genesis_secret.Whole, *, verbatim: bool) -> FieldMapping:
    return FieldMapping(
        key=whole.map_to,
        decode=bool(whole.decode),
        optional=False,
        emit=whole.emit,
        verbatim=verbatim or whole.verbatim,
    )


def _selection(written: genesis_secret.AllFields, *, verbatim: bool) -> Selection:
    """Read `all` of an entry with this `verbatim`. Raises ProblemError for all bad patterns."""
    compiling, match, renames = Report(), None, []
    with compiling.collecting():
        match = compile_pattern(written.match) if written.match else None
    for rule in written.rename:
        with compiling.collecting():
            pattern = compile_pattern(rule.from_)
            renames.append(Rename(pattern, rule.to, rule.from_))
            for reference in unknown_references(pattern, rule.to):
                message = f'{quote(reference)} is no group of "from"'
                hint = "write ${1}_x where a letter, a digit or _ follows the group"
                compiling.error(rule.to.at, message, hint)
    compiling.raise_errors()
    return Selection(
        match=match,
        renames=tuple(renames),
        sanitize=written.sanitize,
        decode=bool(written.decode),
        keep_empty=written.keep_empty,
        emit=written.emit,
        hidden=written.hide,
        verbatim=verbatim or written.verbatim,
        at=written.at,
    )
