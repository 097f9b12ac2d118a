"""The TazunaSecrets component."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pulumi

from ..cluster.annotations import OWNER_ANNOTATION
from ..model import Target
from ..problems import NOWHERE, Location, Report, error, quote
from ..resolve.resolution import Resolution
from .contents import Contents, revision, without_outputs
from .destination import Destination, Settings
from .runtime import LazyOutputs, failing_the_update, log, under_mocks
from .stack_outputs import SECRETS, VALUES, export_once

if TYPE_CHECKING:
    from pulumi_kubernetes.core.v1 import Secret

_SECRET_TYPE = "kubernetes:core/v1:Secret"


class TazunaSecrets(pulumi.ComponentResource):
    """The Kubernetes Secrets of a tazuna.yaml.

    Every file is validated and every value fetched before the first Secret is registered.
    Problems are raised together as one `pulumi.RunError`.

    :param path: tazuna.yaml, relative to the Pulumi program's folder.
    :param environment: Required when the file declares environments; "" selects none.
    :param tags: The manifests that this component owns; default all. Narrowing it deletes Secrets.
    :param inputs: Values for providers of type pulumi, by provider name and key.
    :param kubeconfig: A path, text or mapping; default `kubernetes:kubeconfig`, then the ambient.
    :param context: Default `kubernetes:context`, then the kubeconfig's current context.
    :param adopt: Take over Secrets that already exist with equal data and no other owner.
    :param cluster_id: Names the cluster where its address does not, as behind a tunnel.
    :param move_to_cluster: The new cluster's address, or its `cluster_id`: consent to one move.
    :param fetch_in_preview: When False, a preview reads no source, and values are unknown in it.
    """

    values: Mapping[str, Mapping[str, pulumi.Output[str]]]
    """Secret Outputs, by manifest name and key. A value that is not UTF-8 is only in its Secret."""
    names: Mapping[str, pulumi.Output[str]]
    """Each Secret's name, by "<namespace>/<name>". Plain, and dependent on the Secret."""
    revisions: Mapping[str, pulumi.Output[str]]
    """Changes exactly when the Secret's data does. Plain, and dependent on the Secret."""

    def __init__(
        self,
        name: str,
        *,
        path: str | os.PathLike[str] = "tazuna.yaml",
        environment: str | None = None,
        tags: Sequence[str] | None = None,
        inputs: pulumi.Input[Mapping[str, Any]] | None = None,
        kubeconfig: pulumi.Input[str | os.PathLike[str] | Mapping[str, Any]] | None = None,
        context: pulumi.Input[str] | None = None,
        adopt: bool = False,
        cluster_id: pulumi.Input[str] | None = None,
        move_to_cluster: pulumi.Input[str] | None = None,
        fetch_in_preview: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        opts = opts or pulumi.ResourceOptions()
        inputs = {} if inputs is None else inputs
        with failing_the_update():
            _check_arguments(
                path, environment, tags, adopt=adopt, fetch_in_preview=fetch_in_preview
            )
            report = Report(offline=pulumi.runtime.is_dry_run() and not fetch_in_preview)
            with report.collecting():
                resolution = Resolution(path, environment, tags, report, without_outputs(inputs))
                # Takes most of a second, which the sources can use.
                import_module("pulumi_kubernetes.core.v1")
                results = resolution.finish(lambda text: pulumi.log.info(text, ephemeral=True))
            log(report)
            report.raise_errors()
            if not resolution.plan.whole:
                message = "the manifests depend on Terraform state, which this preview may not read"
                raise error(Location(os.fspath(path)), message, "turn fetch_in_preview on")

            super().__init__("tazuna:index:Secrets", name, None, opts)
            explicit = kubeconfig is not None or context is not None
            given = None if explicit else self.get_provider(_SECRET_TYPE)
            settings = Settings(kubeconfig, context, cluster_id, move_to_cluster, adopt, given)
            self._check_provider(settings)

            self._contents = {r.manifest.name: Contents(r, resolution, inputs) for r in results}
            contents = list(self._contents.values())
            self._destination = Destination(name, self, settings, resolution.plan.guard, contents)
            self._targets = {t.id: (t, each) for each in contents for t in each.manifest.targets}
            self.secrets = self._register_secrets(name, opts, upsert=settings.takes_over)
            """The Secret resources, by "<namespace>/<name>"."""

        self.values = {manifest: each.values() for manifest, each in self._contents.items()}
        noun = f"a Secret of the component {quote(name)}"
        self.names = LazyOutputs(list(self.secrets), self._name_of, noun)
        self.revisions = LazyOutputs(list(self.secrets), self._revision_of, noun)
        self.register_outputs({})

    def export(self, *, values: bool | Sequence[str] = True, prefix: str = "") -> None:
        """Export the stack outputs `secrets` (plain) and `values` (secret).

        :param values: Whether to export values, or the manifests whose values to export.
        :param prefix: Put before both names, so that several components can export.
        """
        with failing_the_update():
            chosen = list(self._contents) if values is True else _names(values or [], "values")
            for name in chosen:
                if name not in self._contents:
                    hint = Report().choices(name, self._contents, "manifests")
                    raise error(NOWHERE, f"cannot export {quote(name)}: no such manifest", hint)
            export_once(
                prefix + SECRETS, {secret: self._summary(secret) for secret in self.secrets}
            )
            if values is not False:
                texts = {name: self._contents[name].texts() for name in chosen}
                export_once(prefix + VALUES, texts, secret=True)

    def _check_provider(self, settings: Settings) -> None:
        if settings.given is None:
            if pulumi.Config("kubernetes").get("renderYamlToDirectory"):
                message = "kubernetes:renderYamlToDirectory would write the values to disk in clear"
                raise error(NOWHERE, message, "deploy the Secrets from a stack without it")
        elif settings.adopt:
            message = "adopt needs the component's own Kubernetes provider"
            raise error(NOWHERE, message, 'pass "kubeconfig" or "context" to the component')
        else:
            pulumi.log.warn(
                "using the caller's Kubernetes provider: unless it has enable_secret_mutable=True, "
                "a changed value deletes and recreates its Secret. Pass kubeconfig or context to "
                "let the component set up a safe provider of its own.",
                self,
            )

    def _register_secrets(
        self, name: str, opts: pulumi.ResourceOptions, *, upsert: bool
    ) -> dict[str, "Secret"]:
        from pulumi_kubernetes.core.v1 import Secret

        destination = self._destination
        secrets: dict[str, Secret] = {}
        for secret, (target, contents) in self._targets.items():
            after = [destination.anchor, *(secrets[other] for other in contents.manifest.after)]
            options = pulumi.ResourceOptions(
                parent=self,
                provider=destination.provider,
                depends_on=_with_callers(after, opts),
                retain_on_delete=opts.retain_on_delete,
                deleted_with=opts.deleted_with,
                custom_timeouts=opts.custom_timeouts,
                # A refresh copies kubectl's last-applied annotation, with values, into it.
                additional_secret_outputs=["metadata"],
                # With upsert, creating first and deleting afterwards would leave no Secret.
                delete_before_replace=upsert or None,
            )
            secrets[secret] = Secret(
                f"{name}/{secret}",
                metadata=_metadata(target, destination.owner(secret)),
                type=target.type,
                data=contents.data,
                opts=options,
            )
        return secrets

    def _name_of(self, secret: str) -> pulumi.Output[str]:
        return self.secrets[secret].urn.apply(lambda _: self._targets[secret][0].name)

    def _revision_of(self, secret: str) -> pulumi.Output[str]:
        def with_key(key: str) -> pulumi.Input[str]:
            key = "unit-test" if under_mocks() else key
            return self._targets[secret][1].derive(lambda result: revision(key, secret, result))

        # Waiting for the URN keeps a failed update from publishing a revision it never wrote.
        revised: pulumi.Output[str] = self.secrets[secret].urn.apply(
            lambda _: self._destination.anchor.key.apply(with_key)
        )
        return pulumi.Output.unsecret(revised)

    def _summary(self, secret: str) -> dict[str, Any]:
        target, contents = self._targets[secret]
        return {
            "namespace": target.namespace,
            "name": target.name,
            "type": target.type,
            "keys": contents.derive(lambda result: result.keys),
            "manifest": contents.manifest.name,
            "revision": self.revisions[secret],
        }


def _check_arguments(path: object, environment: object, tags: Any, **flags: object) -> None:
    """These decide which Secrets exist, so they cannot be Outputs."""
    if not isinstance(path, str | os.PathLike) or not isinstance(environment, str | None):
        raise error(NOWHERE, '"path" and "environment" must be plain text')
    if tags is not None and not _names(tags, "tags"):
        message = '"tags" is empty, which would select no manifest and delete every Secret'
        raise error(NOWHERE, message, "leave it out to select all")
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise error(NOWHERE, f"{quote(name)} must be True or False")


def _names(names: Any, argument: str) -> list[str]:
    if not isinstance(names, list | tuple | set) or not all(isinstance(n, str) for n in names):
        raise error(NOWHERE, f"{quote(argument)} must be a list of names")
    return list(names)


def _with_callers(resources: Sequence[pulumi.Resource], opts: pulumi.ResourceOptions) -> Any:
    if opts.depends_on is None:
        return resources
    own, callers = (
        pulumi.ResourceOptions(depends_on=each) for each in (resources, opts.depends_on)
    )
    return pulumi.ResourceOptions.merge(own, callers).depends_on


def _metadata(target: Target, owner: pulumi.Output[str]) -> Any:
    # Empty labels are left out, as the server has them; otherwise every run shows a change.
    labels = {"labels": target.labels} if target.labels else {}
    annotations = {**target.annotations, OWNER_ANNOTATION: owner}
    return {
        "namespace": target.namespace,
        "name": target.name,
        **labels,
        "annotations": annotations,
    }
