"""python -m benchmarks [CASE...]"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from devtools.sandbox import isolated_env, sandbox

from . import engine, files, limits, locks, moving_in, sources
from .measure import Shell

_FEW = "no slower, no more requests"
_WITH_CLUSTER: dict[str, Callable[[Shell], None]] = {
    "preview-1000": partial(engine.preview, count=1000, rounds=7, target="at most 0.85x"),
    "preview-20": partial(engine.preview, count=20, rounds=21, target="at most 1.2x"),
    "package-1000": partial(engine.preview, count=1000, ours="package", rounds=5),
    "package-20": partial(engine.preview, count=20, ours="package", rounds=15),
    "up-300": engine.first_up,
    "workloads": engine.among_workloads,
    "diff": moving_in.diff,
}
_WITHOUT: dict[str, Callable[[Shell], None]] = {
    "op-100": partial(sources.onepassword, count=100, vaults=2, target="8x faster, 110 requests"),
    "op-2": partial(sources.onepassword, count=2, vaults=1, target=_FEW),
    "op-1": partial(sources.onepassword, count=1, vaults=1, target=_FEW),
    "vault": sources.vault,
    "vals": sources.against_vals,
    "gcp": sources.gcp,
    "azure": sources.azure,
    "connect": sources.connect,
    "lock-vault": locks.vault,
    "lock-aws": locks.aws,
    "import": moving_in.conversion,
    "start": files.start,
    "manifests": files.many_manifests,
    "growth": limits.growth,
    "refusals": limits.refusals,
}


def main() -> None:
    names = [*_WITH_CLUSTER, *_WITHOUT]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("cases", nargs="*", default=names, help=f"default: {' '.join(names)}")
    for name in parser.parse_args().cases:
        if name in _WITH_CLUSTER:
            with sandbox() as (folder, env):
                _WITH_CLUSTER[name](Shell(folder, env))
        elif name in _WITHOUT:
            with tempfile.TemporaryDirectory() as path:
                _WITHOUT[name](Shell(Path(path), isolated_env(Path(path))))
        else:
            parser.error(f"there is no case {name}; cases: {' '.join(names)}")


main()
