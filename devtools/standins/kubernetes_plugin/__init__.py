"""A stand-in for pulumi-resource-kubernetes that writes to a real API server.

It handles Secrets, ConfigMaps, Namespaces and Deployments, signs in with a token only, and never
waits for readiness. It keeps the real plugin's hazards on purpose: without `enableSecretMutable`
it deletes a Secret to change it, and it deletes by name alone.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from pulumi.runtime.proto import provider_pb2_grpc

from .servicer import Servicer

_MAX_MESSAGE_BYTES = 400 * 1024 * 1024


def main() -> int:
    engine = next(arg for arg in sys.argv[1:] if arg.startswith("127.0.0.1:"))
    options = [("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES)]
    server = grpc.server(ThreadPoolExecutor(8), options=options)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(Servicer(engine), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    parent = os.getppid()
    while server.wait_for_termination(1) and os.getppid() == parent:
        pass
    return 0
