"""From a GenesisSecret to a definition."""

from collections.abc import Iterator

from ...core.annotations import LAST_APPLIED
from ...core.desired import Target
from ...core.plan import DOCKER_CONFIG_TYPE, Definition, DockerLogin, Entry, FieldMapping, Template
from ...core.problems import Report, quote
from ...core.tree import EMPTY, Text
from ..text.reading import File, read_text
from ..text.variables import Variables, refuse_variables
from . import genesis_secret
from .declarations import Declarations
from .manifests import Manifest
from .selections import read_selection


def read_definition(
    manifest: Manifest,
    root: File,
    variables: Variables,
    after: tuple[str, ...],
    providers: Declarations,
    report: Report,
) -> Definition | None:
    """As much of the manifest's GenesisSecret as is valid."""
    reading = report.part()
    if manifest.inline is None:
        spec = genesis_secret.load_genesis_secret(root.beside(manifest.path), reading)
    else:
        spec = genesis_secret.read_inline(manifest.inline, reading)
    if spec is None:
        return None
    parts = _Parts(spec, variables, reading)
    refuse_variables(spec.static, "static", 'move the key to "templates"', report)
    return Definition(
        name=manifest.name,
        entries=tuple(parts.entries(providers, report)),
        static=spec.static,
        templates=dict(parts.templates(root)),
        docker_login=parts.login(),
        variables=variables,
        targets=tuple(parts.targets()),
        printed=any(output.stdout for output in spec.outputs),
        after=after,
        complete=not reading.failed,
        verbatim=spec.verbatim,
        at=spec.at,
    )


class _Parts:
    """Those of one GenesisSecret, with its variables filled in. One that fails is left out."""

    def __init__(
        self, spec: genesis_secret.GenesisSpec, variables: Variables, report: Report
    ) -> None:
        self._spec = spec
        self._variables = variables
        self._report = report

    def _fill(self, text: Text, *, public: bool = True) -> Text | None:
        if "{{" not in text:
            return text
        with self._report.collecting():
            return self._variables.fill(text, public=public)
        return None

    def entries(self, providers: Declarations, report: Report) -> Iterator[Entry]:
        """An entry without a provider still has its keys, so that problem goes to `report`."""
        default = self._fill(self._spec.provider)
        if default:
            providers.find(default, report)
        for written in self._spec.secrets:
            entry = (
                written.model_copy(update={"verbatim": True}) if self._spec.verbatim else written
            )
            name, uri = self._fill(entry.provider), self._fill(entry.uri)
            name = default if name == "" else name
            with self._report.collecting():
                yield Entry(
                    None if name is None or uri is None else providers.find(name, report),
                    entry.uri if uri is None else uri,
                    self._items(entry),
                    entry.prefer_label,
                    read_selection(entry.all, verbatim=entry.verbatim) if entry.all else None,
                    _whole(entry),
                    entry.at,
                )

    def _items(self, entry: genesis_secret.Entry) -> dict[Text, FieldMapping]:
        items: dict[Text, FieldMapping] = {}
        for written, item in entry.items.items():
            field = self._fill(written)
            if field is None:
                continue
            if field in items:
                self._report.error(written.at, f"this names {quote(field)} a second time")
            key, verbatim = item.map_to or field, item.verbatim or entry.verbatim
            items[field] = FieldMapping(key, bool(item.decode), item.optional, item.emit, verbatim)
        return items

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
            usual = DOCKER_CONFIG_TYPE if spec.docker_registry else "Opaque"
            kind = str(self._fill(secret.type) or usual)
            name, context = self._fill(secret.name), self._fill(secret.context) or EMPTY
            filled = {key: self._fill(value) for key, value in secret.labels.items()}
            labels = {key: value for key, value in filled.items() if value is not None}
            annotations = self._annotations(secret)
            for written in [secret.namespace] if secret.namespace else secret.namespaces:
                namespace = self._fill(written)
                if name is not None and namespace is not None:
                    at = name.at if secret.namespace else namespace.at
                    yield Target(namespace, name, kind, labels, annotations, at, context)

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


def _whole(entry: genesis_secret.Entry) -> FieldMapping | None:
    if not (whole := entry.whole):
        return None
    verbatim = whole.verbatim or entry.verbatim
    return FieldMapping(whole.map_to, bool(whole.decode), False, whole.emit, verbatim)
