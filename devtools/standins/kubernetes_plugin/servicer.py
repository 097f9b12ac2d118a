"""The stand-in's side of Pulumi's provider protocol."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import grpc
from google.protobuf import empty_pb2
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, plugin_pb2, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as pb

from .objects import CREATOR, ApiError, Objects, connect, is_another_cluster
from .properties import Object, differences, has_unknown, marked, plain, pruned, to_struct

_ANNOUNCEMENT = "using a stand-in for the Kubernetes plugin; it writes to the real API server"


class Servicer(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, engine: str) -> None:
        self._engine = engine
        self._settings: dict[str, str] = {}
        self._objects: Objects | None = None
        self._unreachable = ""

    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version=version("pulumi-kubernetes"))

    def Cancel(self, request: Any, context: Any) -> Any:
        return empty_pb2.Empty()

    def CheckConfig(self, request: Any, context: Any) -> Any:
        return pb.CheckResponse(inputs=request.news)

    def DiffConfig(self, request: Any, context: Any) -> Any:
        old, new = plain(request.olds), plain(request.news)
        changed = [key for key in old.keys() | new.keys() if old.get(key) != new.get(key)]
        if "clusterIdentifier" in old and "clusterIdentifier" in new:
            replaces = [key for key in changed if key == "clusterIdentifier"]
        else:
            route = [key for key in changed if key in ("kubeconfig", "context", "cluster")]
            unknown = any(has_unknown(new.get(key)) for key in route)
            replaces = route if unknown or is_another_cluster(old, new) else []
        changes = pb.DiffResponse.DIFF_SOME if changed else pb.DiffResponse.DIFF_NONE
        return pb.DiffResponse(changes=changes, diffs=changed, replaces=replaces)

    def Configure(self, request: Any, context: Any) -> Any:
        with grpc.insecure_channel(self._engine) as channel:
            note = engine_pb2.LogRequest(severity=engine_pb2.INFO, message=_ANNOUNCEMENT)
            engine_pb2_grpc.EngineStub(channel).Log(note)
        self._settings = {key.rpartition(":")[2]: text for key, text in request.variables.items()}
        try:
            self._objects = Objects(connect(self._settings))
        except OSError as failure:
            self._unreachable = str(failure)
        return pb.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    def _enabled(self, setting: str) -> bool:
        return self._settings.get(setting) == "true"

    @contextmanager
    def _cluster(self, context: Any) -> Iterator[Objects]:
        try:
            if self._objects is None:
                raise OSError(self._unreachable)
            yield self._objects
        except OSError as failure:
            message = f"configured Kubernetes cluster is unreachable: {failure}"
            context.abort(grpc.StatusCode.UNKNOWN, message)
        except ApiError as failure:
            context.abort(grpc.StatusCode.UNKNOWN, str(failure))

    def Check(self, request: Any, context: Any) -> Any:
        return pb.CheckResponse(inputs=to_struct(marked(plain(request.news))))

    def Diff(self, request: Any, context: Any) -> Any:
        state, new = plain(request.olds), plain(request.news)
        fixed = ["metadata.name", "metadata.namespace", "type"]
        if new["kind"] == "Secret" and not self._enabled("enableSecretMutable"):
            fixed += ["data", "stringData"]
        changes = dict(differences(pruned(state, state["__inputs"]), new))
        replaces = [
            path
            for path in changes
            if any(path == each or path.startswith((f"{each}.", f"{each}[")) for each in fixed)
        ]
        return pb.DiffResponse(
            changes=pb.DiffResponse.DIFF_SOME if changes else pb.DiffResponse.DIFF_NONE,
            replaces=replaces,
            deleteBeforeReplace=bool(replaces) and _id(state) == _id(new),
            detailedDiff={
                path: pb.PropertyDiff(kind=kind + "_REPLACE" * (path in replaces))  # type: ignore[arg-type]
                for path, kind in changes.items()
            },
            hasDetailedDiff=True,
        )

    def Create(self, request: Any, context: Any) -> Any:
        inputs, dry = plain(request.properties), request.preview
        if dry and (has_unknown(inputs) or not self._objects):
            return pb.CreateResponse(properties=request.properties)
        manager = f"{CREATOR}-{secrets.token_hex(4)}"
        with self._cluster(context) as objects:
            try:
                if self._enabled("upsertExistingObjects"):
                    force = dry or self._enabled("enablePatchForce")
                    live = objects.apply(inputs, manager, force=force, dry=dry)
                else:
                    live = objects.create(inputs, dry=dry)
            except ApiError as failure:
                # A preview hides a missing namespace, and an existing object, even one that an
                # upsert cannot change.
                if dry and (failure.status in (403, 404, 409) or "is immutable" in str(failure)):
                    return pb.CreateResponse(properties=request.properties)
                raise
        return pb.CreateResponse(
            id="" if dry else _id(live), properties=_state(live, inputs, manager)
        )

    def Read(self, request: Any, context: Any) -> Any:
        if not self._objects and self._enabled("deleteUnreachable"):
            return pb.ReadResponse()
        state = plain(request.properties)
        with self._cluster(context) as objects:
            try:
                live = objects.get(state)
            except ApiError as failure:
                if failure.status == 404:
                    return pb.ReadResponse()
                raise
        inputs = pruned(live, plain(request.inputs))
        return pb.ReadResponse(
            id=request.id,
            properties=_state(live, inputs, state["__fieldManager"]),
            inputs=to_struct(marked(inputs)),
        )

    def Update(self, request: Any, context: Any) -> Any:
        inputs, dry = plain(request.news), request.preview
        if dry and (has_unknown(inputs) or not self._objects):
            return pb.UpdateResponse(properties=request.news)
        manager = plain(request.olds)["__fieldManager"]
        with self._cluster(context) as objects:
            live = objects.get(inputs)
            if not dry:
                objects.hand_over(live, manager)
            created = any(
                e["manager"] == CREATOR for e in live["metadata"].get("managedFields", ())
            )
            force = self._enabled("enablePatchForce") or (dry and created)
            try:
                live = objects.apply(inputs, manager, force=force, dry=dry)
            except ApiError as failure:
                # A preview needs no right to write.
                if dry and failure.status == 403:
                    return pb.UpdateResponse(properties=request.news)
                raise
        return pb.UpdateResponse(properties=_state(live, inputs, manager))

    def Delete(self, request: Any, context: Any) -> Any:
        if self._objects or not self._enabled("deleteUnreachable"):
            with self._cluster(context) as objects:
                objects.delete(plain(request.properties))
        return empty_pb2.Empty()


def _id(wanted: Object) -> str:
    metadata = wanted["metadata"]
    return "/".join(filter(None, (metadata.get("namespace"), metadata["name"])))


def _state(live: Object, inputs: Object, manager: str) -> Any:
    return to_struct({**marked(live), "__inputs": marked(inputs), "__fieldManager": manager})
