"""The cluster that a command's flags name."""

import os
from argparse import Namespace

from ..core.problems import NOWHERE, error, quote
from ..kube.kubeconfig import Connection, find_connection


def connect(arguments: Namespace) -> Connection:
    """Find the cluster as kubectl does. Raises ProblemError."""
    files = [arguments.kubeconfig] if arguments.kubeconfig else []
    if files and not os.path.exists(files[0]):
        raise error(NOWHERE, f"there is no kubeconfig at {quote(files[0])}")
    connection = find_connection(None, arguments.context, None, files=files)
    if not connection.server:
        hint = "set KUBECONFIG, or give --kubeconfig or --context"
        raise error(NOWHERE, f"there is no cluster to read from: {connection.obstacle}", hint)
    return connection
