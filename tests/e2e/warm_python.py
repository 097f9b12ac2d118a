"""A Python that has its imports done already, for the programs and plugins that Pulumi starts.

Each `pulumi up` starts four Python processes, and importing the same libraries in them took most of
the suite's time. So one server imports them once, and forks a process for each start. The engine,
the program's code and the API server are the real ones. Tests of installation, of the manual's
commands and of killed processes use an ordinary Python.

This file is the server (`serve SOCKET`) and its client (`run SOCKET ARGUMENT ...`).
"""

import json
import os
import signal
import socket
import sys
from contextlib import suppress

PRELOADED = (
    "pulumi.dynamic",
    "pulumi_kubernetes.core.v1",
    "tazuna_pulumi.package.construct",
    "tazuna_pulumi.package.server",
)
LAUNCHER = """\
#!/bin/sh
case "$*" in
  "-m pip list -v --format json") exec cat {packages};;
  -[cmu]\\ *|/*) exec {python} -I -S {script} run {address} "$@";;
esac
exec {python} "$@"
"""
PLUGIN_LAUNCHER = """\
#!/bin/sh
exec {python} -I -S {script} run {address} -c '
import os, runpy
from tazuna_pulumi.package import main
if os.path.exists("patch.py"):
    runpy.run_path("patch.py")
main()' "$@"
"""
"""Starts the package's plugin, after the code that `Project.patch` has written."""


def run(address, *arguments):
    """Has the server run the command with this process's streams, variables and folder."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps([arguments, dict(os.environ), os.getcwd()]).encode() + b"\n")
        replies = server.makefile()
        pid = int(replies.readline())

        def pass_on(number, _frame):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, pass_on)
        return int(replies.readline() or 1)


def serve(address):
    import gc
    from importlib import import_module

    for module in PRELOADED:
        import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        while True:
            client, _ = listener.accept()
            with client:
                if os.fork() == 0:
                    listener.close()
                    serve_one(client)


def serve_one(client):
    """Stands for the client's process until the command ends, or the client is gone."""
    import atexit
    import threading
    import traceback

    def die_with_the_client():
        client.recv(1)
        os.kill(os.getpid(), signal.SIGKILL)

    code = 1
    try:
        for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        arguments, variables, folder = json.loads(client.makefile().readline())
        os.environ.clear()
        os.environ.update(variables)
        os.chdir(folder)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        client.sendall(b"%d\n" % os.getpid())
        threading.Thread(target=die_with_the_client, daemon=True).start()
        code = execute(*(arguments[1:] if arguments[0] == "-u" else arguments))
        atexit._run_exitfuncs()
    except BaseException:
        traceback.print_exc()
    finally:
        # The engine may have killed the client already.
        with suppress(OSError):
            client.sendall(b"%d\n" % code)
        os._exit(code)


def execute(first, *rest):
    """Runs a script, `-m MODULE` or `-c CODE` as Python does, and gives the exit code."""
    import runpy

    sys.argv = list(rest) if first in ("-c", "-m") else [first, *rest]
    sys.path[0] = os.path.dirname(os.path.realpath(first)) if first[0] == "/" else os.getcwd()
    try:
        if first == "-c":
            exec(rest[0], {"__name__": "__main__"})
        elif first == "-m":
            runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(first, run_name="__main__")
    except SystemExit as exiting:
        if isinstance(exiting.code, int | None):
            return exiting.code or 0
        raise
    return 0


if __name__ == "__main__":
    sys.exit({"run": run, "serve": serve}[sys.argv[1]](*sys.argv[2:]))
