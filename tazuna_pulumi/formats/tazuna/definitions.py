"""From a GenesisSecret to a definition."""

from collections.abc import Iterator

from ...cluster.annotations import LAST_APPLIED
from ...model import DOCKER_CONFIG_TYPE, Definition, DockerLogin, Entry, Item, Target
from ...problems import Report
from ...text.files import File
from ...text.tree import Text
from . import genesis_secret
from .declarations import Declarations


def read_definition(
    name: Text, file: File, after: tuple[str, ...], providers: Declarations, report: Report
) -> Definition | None:
    """As much of the file as is valid."""
    reading = report.part()
    spec = genesis_secret.load_genesis_secret(file, reading)
    if spec is None:
        return None
    if spec.provider:
        providers.find(spec.provider, report)
    entries = tuple(
        Entry(
            providers.find(entry.provider or spec.provider, report),
            entry.uri,
            {field: _item(field, item) for field, item in entry.items.items()},
            entry.prefer_label,
            entry.all,
            entry.at,
        )
        for entry in spec.secrets
    )
    login = spec.docker_registry
    return Definition(
        name=name,
        entries=entries,
        static=spec.static,
        templates=spec.templates,
        docker_login=_login(login) if login else None,
        targets=tuple(_targets(spec, report)),
        printed=any(output.stdout for output in spec.outputs),
        after=after,
        complete=not reading.failed,
        at=spec.at,
    )


def _item(field: Text, item: genesis_secret.Item) -> Item:
    return Item(item.map_to or field, bool(item.decode), item.optional, item.emit)


def _login(registry: genesis_secret.DockerRegistry) -> DockerLogin:
    return DockerLogin(registry.server, registry.username_key, registry.password_key, registry.at)


def _targets(spec: genesis_secret.GenesisSpec, report: Report) -> Iterator[Target]:
    for secret in filter(None, (output.kubernetes_secret for output in spec.outputs)):
        kind = str(secret.type) or (DOCKER_CONFIG_TYPE if spec.docker_registry else "Opaque")
        annotations = {}
        for key, value in secret.annotations.items():
            if key == LAST_APPLIED:
                hint = "it can hold the Secret's values in clear: remove it from this file"
                report.warning(key.at, "kubectl's last-applied annotation is left out", hint)
            else:
                annotations[key] = value
        for namespace in [secret.namespace] if secret.namespace else secret.namespaces:
            at = secret.name.at if secret.namespace else namespace.at
            yield Target(namespace, secret.name, kind, secret.labels, annotations, at)
