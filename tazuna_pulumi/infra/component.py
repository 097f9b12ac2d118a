"""The TazunaSecrets component."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pulumi

from ..contract import Run
from ..core.arguments import Arguments, Spelling, how_to_set, require_names
from ..core.plan import Plan
from ..core.problems import NOWHERE, Location, Report, choices, error, quote
from ..files.tazuna.plan import read_plan
from ..providers.generated import Generated
from ..providers.inputs import PulumiInputs
from ..resolve.questions import Supplied
from ..resolve.resolution import Resolution
from .contents import Contents, explain_unknown_keys
from .destination import Destination
from .diagnostics import Diagnostics, failing_the_update
from .generation import Generation
from .inspection import Inspection
from .kubernetes_provider import KubernetesProvider
from .late import LateValues
from .manifest_outputs import ManifestOutputs, revision
from .mappings import LazyOutputs
from .mode import current_mode
from .names import Names
from .only import narrowed, with_the_rest
from .stack_config import check_retention, read_settings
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
    :param tags: The manifests that this component owns; default all.
    :param only: Fetch only these manifests. The others stay as they are, and nothing is deleted.
    :param inputs: Values for providers of type pulumi, by provider name and key.
    :param kubeconfig: A path, text or mapping; default `kubernetes:kubeconfig`, then the ambient.
    :param context: Default `kubernetes:context`, then the kubeconfig's current context.
    :param adopt: Take over Secrets that already exist with equal data and no other owner.
    :param allow_removal: What may be lost although no edit of the files plainly asks for it, such
        as "shop/db", "shop/db/PASSWORD" or "generated:random/db". "*" matches any text.
    :param cluster_id: Names the cluster where its address does not, as behind a tunnel.
    :param move_to_cluster: The new cluster's address, or its `cluster_id`: consent to one move.
    :param fetch_in_preview: When False, a preview reads no source, and values are unknown in it.
    :param guard_deletes: Check the cluster and the owners before `destroy`, or the removal of the
        component, deletes a Secret. Those need this library for it.
    """

    _spelling: Spelling = "python"
    _exported_values: bool | Sequence[str] = True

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
        allow_removal: Sequence[str] | None = None,
        cluster_id: pulumi.Input[str] | None = None,
        move_to_cluster: pulumi.Input[str] | None = None,
        fetch_in_preview: bool = True,
        guard_deletes: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        arguments = Arguments.pick(locals(), self._spelling)
        opts = opts or pulumi.ResourceOptions()
        self._mode = mode = current_mode()
        mode.prepare_process()
        diagnostics = Diagnostics()
        report, late = diagnostics.report, LateValues(diagnostics)
        with failing_the_update(mode, late.raise_errors), ExitStack() as on_error:
            arguments.check(report)
            check_retention(opts, arguments.spelling, report)
            report.raise_errors()
            state = StackState(eager=not mode.preview)
            root = ("tazuna.yaml" if spec is None else "spec") if path is None else path
            run = Run(root, offline=mode.preview and not fetch_in_preview)
            read = partial(read_plan, run, environment, variables=vars, spec=spec)
            plan = read(tags, report)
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
                hint = how_to_set("fetch_in_preview", True, arguments.spelling)
                raise error(Location(os.fspath(root)), message, hint)

            super().__init__(COMPONENT_TYPE, name, None, opts)
            names = Names.of(name, opts)
            if only:
                results = with_the_rest(results, only, state.deployed(self, names), report)
                report.raise_errors()
            contents = [Contents(result, late) for result in results]
            kubernetes = KubernetesProvider(self, kubeconfig, context)
            all_secrets = None if tags is None else cache(partial(_all_secrets, read))
            inspection = Inspection(
                names,
                self,
                contents,
                generation,
                kubernetes,
                arguments,
                state,
                mode,
                opts,
                all_secrets,
            )
            self._destination = destination = Destination(inspection, plan)
            self._manifests = {
                each.definition.name.reveal(): ManifestOutputs(
                    each, destination.released[each], mode
                )
                for each in contents
            }
            self._targets = {t.id: (t, each) for each in contents for t in each.definition.targets}
            self.secrets = self._register_secrets(names, opts)
            """The Secret resources, by "<namespace>/<name>"."""
            if guard_deletes:
                options = pulumi.ResourceOptions(
                    depends_on=list(self.secrets.values()),
                    retain_on_delete=opts.retain_on_delete,
                    deleted_with=opts.deleted_with,
                )
                destination.guard_deletes(self.secrets, options)
            destination.finish()
            on_error.pop_all()

        if mode.preview:
            explain_unknown_keys(contents, self)
        self.values = {manifest: each.values() for manifest, each in self._manifests.items()}
        noun = f"a Secret of the component {quote(name)}"
        self.names = LazyOutputs(self.secrets, self._name_of, noun)
        self.revisions = LazyOutputs(self.secrets, self._revision_of, noun)

    @staticmethod
    def from_config(name: str, **arguments: Any) -> "TazunaSecrets":
        """Make the component with every setting that the stack config has for it.

        :param arguments: Any of the constructor's. The stack config wins over them.
        """
        with failing_the_update(current_mode()):
            arguments |= read_settings()
        retained = pulumi.ResourceOptions(retain_on_delete=arguments.pop("retain_on_delete", None))
        arguments["opts"] = pulumi.ResourceOptions.merge(arguments.get("opts"), retained)
        exported = arguments.pop("export_values", True)
        component = _Configured(name, **arguments)
        component._exported_values = exported
        return component

    def export(self, *, values: bool | Sequence[str] | None = None, prefix: str = "") -> None:
        """Export the stack outputs `secrets` (plain) and `values` (secret).

        :param values: Whether to export values, or the manifests whose values to export. By
            default all, or after `from_config` what `exportValues` says.
        :param prefix: Put before both names, so that several components can export.
        """
        argument = "exportValues" if values is None else "values"
        values = self._exported_values if values is None else values
        with failing_the_update(self._mode):
            chosen = (
                list(self._manifests) if values is True else require_names(values or [], argument)
            )
            for name in chosen:
                if name not in self._manifests:
                    hint = choices(name, self._manifests, "manifests")
                    raise error(NOWHERE, f"cannot export {quote(name)}: no such manifest", hint)
            export_once(self._mode, prefix + SECRETS, self._summaries())
            if values is not False:
                export_once(self._mode, prefix + VALUES, self._values_of(chosen))

    def _summaries(self) -> dict[str, Any]:
        return {secret: self._summary(secret) for secret in self.secrets}

    def _values_of(self, manifests: Sequence[str]) -> pulumi.Output[Any]:
        return as_secret({name: self._manifests[name].texts() for name in manifests})

    def _register_secrets(self, names: Names, opts: pulumi.ResourceOptions) -> dict[str, "Secret"]:
        from pulumi_kubernetes.core.v1 import Secret

        destination = self._destination
        secrets: dict[str, Secret] = {}
        for secret, (target, contents) in self._targets.items():
            after = [secrets[other] for other in contents.definition.after]
            options = pulumi.ResourceOptions(
                parent=self,
                provider=destination.provider,
                depends_on=_with_callers([destination.anchor, *after], opts),
                retain_on_delete=opts.retain_on_delete,
                deleted_with=opts.deleted_with,
                custom_timeouts=opts.custom_timeouts,
                # A refresh copies kubectl's last-applied annotation, with values, into it.
                additional_secret_outputs=["metadata"],
                # Creating first would fail, or with upsert leave no Secret after the delete.
                delete_before_replace=True,
            )
            metadata: Any = target.metadata()
            metadata["annotations"] = destination.annotations(target, contents, after)
            name, options = names.child(options, secret)
            secrets[secret] = Secret(
                name,
                metadata=metadata,
                type=target.type,
                data=self._manifest_of(secret).data(secret),
                opts=options,
            )
        return secrets

    def _manifest_of(self, secret: str) -> ManifestOutputs:
        return self._manifests[self._targets[secret][1].definition.name.reveal()]

    def _name_of(self, secret: str) -> pulumi.Output[str]:
        return self.secrets[secret].urn.apply(lambda _: self._targets[secret][0].name.reveal())

    def _revision_of(self, secret: str) -> pulumi.Output[str]:
        def with_key(key: str) -> pulumi.Input[str]:
            key = self._mode.revision_key(key)
            manifest = self._manifest_of(secret)
            return manifest.derive(lambda result: revision(key, secret, result.of(secret).base64()))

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
            "keys": self._manifest_of(secret).keys(),
            "manifest": contents.definition.name.reveal(),
            "revision": self.revisions[secret],
        }


class _Configured(TazunaSecrets):
    _spelling = "config"


def _all_secrets(read: Callable[[None, Report], Plan]) -> set[str] | None:
    """Name the Secrets of every manifest, whatever its tags. None if some cannot be read."""
    report = Report()
    plan = read(None, report)
    if report.failed or not plan.complete:
        return None
    return {target.id for each in plan.definitions for target in each.targets}


def _with_callers(resources: Sequence[pulumi.Resource], opts: pulumi.ResourceOptions) -> Any:
    if opts.depends_on is None:
        return resources
    own, callers = (
        pulumi.ResourceOptions(depends_on=each) for each in (resources, opts.depends_on)
    )
    return pulumi.ResourceOptions.merge(own, callers).depends_on
