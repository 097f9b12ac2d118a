"""The TazunaSecrets component. `_run_steps` has all that it does, in order."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pulumi

from ..core.arguments import ARGUMENTS, Arguments, Spelling, require_names
from .diagnostics import as_run_error, failing_the_update
from .gates import constructor_returns, start
from .mode import current_mode
from .outputs import Outputs
from .own_resources import start_own_provider
from .stack_config import read_settings

if TYPE_CHECKING:
    from ..spec import TazunaSpec
    from .steps.run import ComponentRun


class TazunaSecrets(pulumi.ComponentResource):
    """The Kubernetes Secrets of a tazuna.yaml.

    Every file is validated and every source read before the first Secret is registered. Problems
    are raised together as one `pulumi.RunError`. A value from an Output is checked when it comes.

    :param path: The tazuna.yaml, from the Pulumi program's folder; default tazuna.yaml.
    :param spec: What tazuna.yaml has under `spec`, in place of `path`. It is not a template.
        Write its numbers as text.
    :param vars: Variables for the GenesisSecrets, which win over the files'. They are not secret.
    :param environment: By default the one with the stack's name. It is required if the file
        declares only others; "" selects none.
    :param tags: The manifests that this component owns; default all.
    :param only: Fetch only these manifests. The others stay as they are, and nothing is deleted.
    :param inputs: Values for providers of type pulumi, by provider name and key.
    :param kubeconfig: A path, text or mapping; default `kubernetes:kubeconfig`, then the ambient.
    :param context: Default `kubernetes:context`, then the kubeconfig's current context.
    :param adopt: Take over Secrets that already exist with equal data and no other owner.
    :param allow_removal: What may be lost although no edit plainly asks for it, or a workload names
        it, such as "shop/db", "shop/db/PASSWORD" or "generated:random/db". "*" matches any text.
    :param hand_over: Secrets that leave this component and stay in the cluster, for another to
        adopt, such as "shop/db". The files may still have them. "*" matches any text.
    :param restart: Restart the Deployments, StatefulSets and DaemonSets that would keep an old
        value of a changed key. A Secret's own `restart` wins over this.
    :param cluster_id: Names the cluster where its address does not, as behind a tunnel.
    :param move_to_cluster: The new cluster's address, or its id: consent to one move.
    :param fetch_in_preview: When false, a preview reads no source, and values are unknown in it.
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
        hand_over: Sequence[str] | None = None,
        restart: bool = False,
        cluster_id: pulumi.Input[str] | None = None,
        move_to_cluster: pulumi.Input[str] | None = None,
        fetch_in_preview: bool = True,
        guard_deletes: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        given = {each: value for each, value in locals().items() if each in ARGUMENTS}
        arguments = Arguments(spelling=self._spelling, **given)
        self._mode = mode = current_mode()
        mode.prepare_process()
        with failing_the_update(mode):
            mode.last_exports()  # This starts a read that `export` will need.
            start_own_provider()
            # The steps are imported only now, while the engine is busy with those two.
            from .steps.run import ComponentRun

            run = ComponentRun(self, name, arguments, opts or pulumi.ResourceOptions(), mode)
        # This runs steps 1 and 2 now. Their errors are raised with those of the late values.
        with failing_the_update(mode, run.late_values.raise_errors):
            start(self._run_steps(run))
        self.secrets = {secret: each.resource for secret, each in self._children.secrets.items()}
        """By "<namespace>/<name>", each Secret's resource, or with `merge` that of our keys."""
        self._outputs = outputs = Outputs(name, self._children, mode)
        self.values, self.names, self.revisions = outputs.values, outputs.names, outputs.revisions

    async def _run_steps(self, run: "ComponentRun") -> None:
        """Take the Secrets from the files to the cluster. An error in any step ends the run."""
        from .kubernetes_provider import KubernetesProvider
        from .state import COMPONENT_TYPE
        from .steps import (
            decide,
            declare,
            fetch,
            follow_up,
            observe,
            release,
            restart,
            select,
            write,
        )

        with run.gates, as_run_error():
            # 1. Work out the desired Secrets, and raise every problem of the files and values.
            plan = fetch.read_files(run)
            results, generation = fetch.fetch_values(run, plan)
            super().__init__(COMPONENT_TYPE, run.names.present, None, run.options)
            kubernetes = KubernetesProvider(self, run.arguments)
            results = select.select_namespaces(run, plan, kubernetes, results)
            manifests = fetch.desired_manifests(run, results)

            # 2. Declare the resources. Each waits at a gate, so the engine gets none of them yet.
            self._children = children = declare.Children(run, manifests, generation, kubernetes)
            await constructor_returns()

            # 3. Find the cluster, and read the live Secrets and, in an update, the stack's state.
            cluster = await observe.connect(run, plan, children)
            with closing(cluster.api):
                is_update = not run.mode.preview
                observation = await observe.observe(run, children, cluster, with_state=is_update)

                # 4. Ask the safety rules: in the anchor, whose refusal stops even the engine's
                # deletes, and then here, for previews and for the actions. A refusal ends the run.
                verdict = await decide.decide(run, children, observation)

                # 5. Hand the values to Pulumi, and note the old ones that pods may hold. Each
                # Secret still waits at a second gate.
                values_differ = await release.release_values(run, children, verdict)
                before = await restart.note_values_in_use(run, children, verdict, values_differ)

                # 6. Adopt, move or hand over Secrets, if the rules said so: the first writes.
                await write.claim_secrets(run, children, verdict)

                # 7. Check each changing Secret once more, open its gate, and wait until the
                # Kubernetes plugin has written it. A refusal here can follow others' writes.
                await write.write_secrets(run, children, verdict)

                # 8. Record what a later destroy has to check.
                await follow_up.follow_up(run, children, verdict)

                # 9. Name the workloads that use the changed keys, and restart those that need it.
                await restart.reach_workloads(run, children, verdict, before)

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
            manifests = None
            if values is True:
                manifests = list(self._outputs.manifests)
            elif values is not False:
                manifests = require_names(values or [], argument)
            self._outputs.export(manifests, prefix)


class _Configured(TazunaSecrets):
    _spelling = "config"
