"""The plugin's gRPC server."""

import json
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NoReturn

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as messages

from .. import __version__
from ..core.problems import quote
from .failure import stop_the_update
from .resources import ResourceServicer
from .sdk import ConstructRunner

# A construct holds its thread until the calls about its resources are answered, by other threads.
_THREADS = 4096
_MAX_MESSAGE_BYTES = 400 * 1024 * 1024


class _Plugin(ResourceServicer):
    def __init__(self, engine_address: str) -> None:
        super().__init__(engine_address)
        self._engine_address = engine_address
        self._runner = ConstructRunner(engine_address)

    def Construct(self, request: messages.ConstructRequest, context: Any) -> Any:
        try:
            return self._runner.run(request)
        except Exception as failure:
            shown = stop_the_update(request, self._engine_address, str(failure))
            message = f"the component {quote(request.name)} failed" if shown else str(failure)
            context.abort(grpc.StatusCode.UNKNOWN, message)

    def Configure(self, request: messages.ConfigureRequest, context: Any) -> Any:
        return messages.ConfigureResponse(
            acceptSecrets=True, acceptResources=True, acceptOutputs=True
        )

    def GetSchema(self, request: messages.GetSchemaRequest, context: Any) -> Any:
        from .schema import SCHEMA

        return messages.GetSchemaResponse(schema=json.dumps(SCHEMA))

    def GetPluginInfo(self, request: Empty, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version=__version__)

    def Cancel(self, request: Empty, context: Any) -> Any:
        return Empty()


def serve(engine_address: str) -> NoReturn:
    """Answer the engine until Pulumi ends this process, or itself dies."""
    # gRPC logs each call that is not implemented, which is how a plugin declines one.
    logging.getLogger("grpc").setLevel(logging.CRITICAL)
    limit = [("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES)]
    server = grpc.server(ThreadPoolExecutor(_THREADS), options=limit)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(_Plugin(engine_address), server)
    port = server.add_insecure_port("127.0.0.1:0")
    parent = os.getppid()
    server.start()
    print(port, flush=True)
    with suppress(KeyboardInterrupt):
        while os.getppid() == parent:
            time.sleep(0.5)
    # An ordinary exit would join the threads that still wait for the engine or for a source.
    os._exit(0)
