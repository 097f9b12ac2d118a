"""The TazunaSecrets component."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pulumi

from ..cluster.annotations import OWNER_ANNOTATION
from ..contract import Run
from ..formats.tazuna.plan import read_plan
from ..problems import NOWHERE, Location, choices, error, quote
from ..providers.generated import Generated
from ..providers.inputs import PulumiInputs
from ..resolve.questions import Supplied
from ..resolve.resolution import Resolution
from .arguments import check_arguments, plain_names
from .contents import Contents, explain_unknown_keys, revision
from .destination import Destination
from .diagnostics import Diagnostics, failing_the_update
from .generation import Generation
from .inspection import Inspection, Policy
from .kubernetes_provider import KubernetesProvider
from .late import LateValues
from .mappings import LazyOutputs
from .mode import current_mode
from .names import Names
from .only import narrowed, with_the_rest
from .stack_outputs import SECRETS, VALUES, as_secret, export_once
from .state import COMPONENT_TYPE, StackState

if TYPE_CHECKING:
    from pulumi_kubernetes.core.v1 import Secret

    from ..spec import TazunaSpec


class TazunaSecrets(pulumi.ComponentResource):
    """The Kubernetes Secrets of a tazuna.yaml.

    Every file is validated and every value fetched before the first Secret is registered.
    Problems are raised together as one `pulumi.RunError`.

    :param path: Relative to the Pulumi program's folder; default tazuna.yaml.
    :param spec: What tazuna.yaml has under `spec`, in place of `path`. It is not a template.
    :param vars: Variables for the GenesisSecrets, which win over the files'. They are not secret.
    :param environment: Required when the file declares environments; "" selects none.
    :param tags: The manifests that this component owns; default all. Narrowing it deletes Secrets.
    :param only: Fetch only these manifests. The others stay as they are, and nothing is deleted.
    :param inputs: Values for providers of type pulumi, by provider name and key.
    :param kubeconfig: A path, text or mapping; default `kubernetes:kubeconfig`, then the ambient.
    :param context: Default `kubernetes:context`, then the kubeconfig's current context.
    :param adopt: Take over Secrets that already exist with equal data and no other owner.
    :param cluster_id: Names the cluster where its address does not, as behind a tunnel.
    :param move_to_cluster: The new cluster's address, or its `cluster_id`: consent to one move.
    :param fetch_in_preview: When False, a preview reads no source, and values are unknown in it.
    :param guard_deletes: Check the cluster and the owners before `destroy`, or the removal of the
        component, deletes a Secret. Those then need this library.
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
        path: str | os.PathLike[str] | None = None,
        spec: "TazunaSpec | None" = None,
        vars: Mapping[str, str] | None = None,
        environment: str | None = None,
        tags: Sequence[str] | None = None,
        only: Sequence[str] | None = None,
        inputs: pulumi.Input[Mapping[str, Any]] | None = None,
        kubeconfig: pulumi.Input[str | os.PathLike[str] | Mapping[str, Any]] | None = None,
        context: pulumi.Input[str] | None = None,
        adopt: bool = False,
        cluster_id: pulumi.Input[str] | None = None,
        move_to_cluster: pulumi.Input[str] | None = None,
        fetch_in_preview: bool = True,
        guard_deletes: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        opts = opts or pulumi.ResourceOptions()
        self._mode = mode = current_mode()
        mode.prepare_process()
        diagnostics = Diagnostics()
        report, late = diagnostics.report, LateValues(diagnostics)
        with failing_the_update(mode, late.raise_errors), ExitStack() as on_error:
            check_arguments(
                path,
                spec,
                environment,
                tags,
                only,
                adopt=adopt,
                fetch_in_preview=fetch_in_preview,
                guard_deletes=guard_deletes,
            )
            state = StackState(eager=not mode.preview)
            root = ("tazuna.yaml" if spec is None else "spec") if path is None else path
            run = Run(root, offline=mode.preview and not fetch_in_preview)
            plan = read_plan(run, environment, tags, report, variables=vars, spec=spec)
            plan = narrowed(plan, only, report) if only else plan
            generation = Generation(plan.providers, mode, hold_unused=bool(only))
            on_error.callback(generation.abandon)
            supplied: Supplied = {
                "pulumi": partial(PulumiInputs, inputs={} if inputs is None else inputs),
                "generated": partial(Generated, promise=generation.promise),
            }
            resolution = Resolution(plan, run, report, supplied)
            # Takes most of a second, which the sources can use.
            import_module("pulumi_kubernetes.core.v1")
            results = resolution.finish(lambda text: pulumi.log.info(text, ephemeral=True))
            late.expect(results)
            diagnostics.log()
            report.raise_errors()
            if not plan.complete:
                message = "the manifests depend on Terraform state, which this preview may not read"
                raise error(Location(os.fspath(root)), message, "turn fetch_in_preview on")

            super().__init__(COMPONENT_TYPE, name, None, opts)
            names = Names.of(name, opts)
            if only:
                results = with_the_rest(results, only, state.deployed(self, names), report)
                report.raise_errors()
            contents = [Contents(result, late, mode) for result in results]
            kubernetes = KubernetesProvider(self, kubeconfig, context, adopt=adopt)
            retained = bool(opts.retain_on_delete)
            policy = Policy(adopt, cluster_id, move_to_cluster, guard_deletes, retained, bool(only))
            inspection = Inspection(
                names, self, contents, generation, policy, state, mode, opts.depends_on
            )
            self._destination = Destination(inspection, kubernetes, plan)
            self._contents = {each.definition.name.reveal(): each for each in contents}
            self._targets = {t.id: (t, each) for each in contents for t in each.definition.targets}
            self.secrets = self._register_secrets(names, opts)
            """The Secret resources, by "<namespace>/<name>"."""
            if guard_deletes:
                options = pulumi.ResourceOptions(
                    depends_on=list(self.secrets.values()),
                    retain_on_delete=opts.retain_on_delete,
                    deleted_with=opts.deleted_with,
                )
                self._destination.guard_deletes(list(self.secrets), options)
            on_error.pop_all()

        if mode.preview:
            explain_unknown_keys(contents, self)
        self.values = {manifest: each.values() for manifest, each in self._contents.items()}
        noun = f"a Secret of the component {quote(name)}"
        self.names = LazyOutputs(self.secrets, self._name_of, noun)
        self.revisions = LazyOutputs(self.secrets, self._revision_of, noun)
        self.register_outputs({})

    def export(self, *, values: bool | Sequence[str] = True, prefix: str = "") -> None:
        """Export the stack outputs `secrets` (plain) and `values` (secret).

        :param values: Whether to export values, or the manifests whose values to export.
        :param prefix: Put before both names, so that several components can export.
        """
        with failing_the_update(self._mode):
            chosen = list(self._contents) if values is True else plain_names(values or [], "values")
            for name in chosen:
                if name not in self._contents:
                    hint = choices(name, self._contents, "manifests")
                    raise error(NOWHERE, f"cannot export {quote(name)}: no such manifest", hint)
            export_once(self._mode, prefix + SECRETS, self._summaries())
            if values is not False:
                export_once(self._mode, prefix + VALUES, self._values_of(chosen))

    def _summaries(self) -> dict[str, Any]:
        return {secret: self._summary(secret) for secret in self.secrets}

    def _values_of(self, manifests: Sequence[str]) -> pulumi.Output[Any]:
        return as_secret({name: self._contents[name].texts() for name in manifests})

    def _register_secrets(self, names: Names, opts: pulumi.ResourceOptions) -> dict[str, "Secret"]:
        from pulumi_kubernetes.core.v1 import Secret

        destination = self._destination
        secrets: dict[str, Secret] = {}
        for secret, (target, contents) in self._targets.items():
            after = [destination.anchor, *(secrets[other] for other in contents.definition.after)]
            options = pulumi.ResourceOptions(
                parent=self,
                provider=destination.provider,
                depends_on=_with_callers(after, opts),
                retain_on_delete=opts.retain_on_delete,
                deleted_with=opts.deleted_with,
                custom_timeouts=opts.custom_timeouts,
                # A refresh copies kubectl's last-applied annotation, with values, into it.
                additional_secret_outputs=["metadata"],
                # Creating first would fail, or with upsert leave no Secret after the delete.
                delete_before_replace=destination.own_provider or None,
            )
            metadata: Any = target.metadata({OWNER_ANNOTATION: destination.owner(secret)})
            name, options = names.child(options, secret)
            secrets[secret] = Secret(
                name,
                metadata=metadata,
                type=target.type,
                data=contents.data(secret),
                opts=options,
            )
        return secrets

    def _name_of(self, secret: str) -> pulumi.Output[str]:
        return self.secrets[secret].urn.apply(lambda _: self._targets[secret][0].name.reveal())

    def _revision_of(self, secret: str) -> pulumi.Output[str]:
        def with_key(key: str) -> pulumi.Input[str]:
            key = self._mode.revision_key(key)
            contents = self._targets[secret][1]
            return contents.derive(lambda result: revision(key, secret, result.of(secret).base64()))

        # Waiting for the URN keeps a failed update from publishing a revision it never wrote.
        revised: pulumi.Output[str] = self.secrets[secret].urn.apply(
            lambda _: self._destination.anchor.key.apply(with_key)
        )
        return pulumi.Output.unsecret(revised)

    def _summary(self, secret: str) -> dict[str, Any]:
        target, contents = self._targets[secret]
        return {
            "namespace": target.namespace.reveal(),
            "name": target.name.reveal(),
            "type": target.type,
            "keys": contents.derive(lambda result: list(result.values)),
            "manifest": contents.definition.name.reveal(),
            "revision": self.revisions[secret],
        }


def _with_callers(resources: Sequence[pulumi.Resource], opts: pulumi.ResourceOptions) -> Any:
    if opts.depends_on is None:
        return resources
    own, callers = (
        pulumi.ResourceOptions(depends_on=each) for each in (resources, opts.depends_on)
    )
    return pulumi.ResourceOptions.merge(own, callers).depends_on
