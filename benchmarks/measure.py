"""Running two commands in turns, and printing how they compare."""

import json
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

# A child starts with its parent's peak memory, so a tiny process stands between.
_LAUNCHER = """\
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
with open(sys.argv[1], "w") as result:
    print([seconds, usage.ru_maxrss, os.waitstatus_to_exitcode(status)], file=result)
"""


class Sample(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""
    amount: float = 0
    """What else the case counts, such as requests."""


class Shell(NamedTuple):
    folder: Path
    env: Mapping[str, str]

    def within(self, name: str, **variables: str) -> "Shell":
        (self.folder / name).mkdir(exist_ok=True)
        return Shell(self.folder / name, {**self.env, **variables})

    def run(self, *command: str, expect: int = 0) -> tuple[Sample, str]:
        """What the command cost, and what it printed."""
        result = self.folder / "measured.json"
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, result, *command],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        seconds, kibibytes, code = json.loads(result.read_text())
        if code != expect:
            raise RuntimeError(f"{command} ended with {code}:\n{done.stdout}{done.stderr}")
        return Sample(seconds, kibibytes * 1024 / 1e6), done.stdout

    def timer(self, *command: str, expect: int = 0) -> Callable[[], Sample]:
        return lambda: self.run(*command, expect=expect)[0]


def summarise(samples: Sequence[Sample]) -> Sample:
    seconds, megabytes, amounts = zip(*samples, strict=True)
    return Sample(median(seconds), max(megabytes), median(amounts))


def compare(
    title: str,
    ours: Callable[[], Sample],
    baseline: Callable[[], Sample],
    *,
    rounds: int,
    target: str,
    unit: str = "",
) -> None:
    sides: list[tuple[Callable[[], Sample], list[Sample]]] = [(ours, []), (baseline, [])]
    for turn in range(rounds):
        for run, samples in sides[:: -1 if turn % 2 else 1]:
            samples.append(run())
    mine, theirs = (summarise(samples) for _, samples in sides)
    ratio = mine.seconds / theirs.seconds
    shown = f"{ratio:.2f}x the time" if ratio > 0.5 else f"{1 / ratio:.1f}x faster"
    print(f"{title} (median of {rounds})")
    for label, (_, samples) in zip(("measured", "baseline"), sides, strict=True):
        side = summarise(samples)
        spread = f"{min(samples).seconds:.2f} to {max(samples).seconds:.2f}"
        amount = f"  {side.amount:,.0f} {unit}" if unit else ""
        print(f"  {label}  {side.seconds:7.3f} s ({spread})  {side.megabytes:4.0f} MB{amount}")
    amounts = f", {mine.amount / theirs.amount:.2f}x the {unit}" if unit else ""
    print(f"  ratio     {shown}{amounts}; target: {target}\n", flush=True)
