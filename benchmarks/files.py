"""The command line: its start, its growth with the input, and its refusals at the limits."""

import sys

from tazuna_pulumi.text.files import MAX_BYTES

from .measure import Shell, compare, summarise
from .workloads import numbered, write_envfile_repository

_TRIVIAL = "import pydantic, yaml\nclass Model(pydantic.BaseModel):\n  name: str\nModel(name='x')"
_HEAD = "spec: {static: {A: b}, outputs: []}\nmetadata:\n"


def _repository(shell: Shell, count: int, name: str = "") -> Shell:
    shell = shell.within(name or str(count))
    write_envfile_repository(shell.folder, numbered(count))
    return shell


def start(shell: Shell) -> None:
    ours = _repository(shell, 10).timer("tazuna-pulumi", "check")
    baseline = shell.timer(sys.executable, "-c", _TRIVIAL)
    compare("check, 10 manifests", ours, baseline, rounds=21, target="at most 2x")


def many_manifests(shell: Shell) -> None:
    large, small = _repository(shell, 10_000), _repository(shell, 1_000)
    for command in ("check", "build"):
        compare(
            f"{command}, 10,000 manifests against 1,000",
            large.timer("tazuna-pulumi", command),
            small.timer("tazuna-pulumi", command),
            rounds=5,
            target="at most 11x, under 500 MB",
        )


def _with_lines(shell: Shell, file: str, line: str, size: int) -> Shell:
    """A repository in which `file` is filled up with numbered lines, to about `size` bytes."""
    shell = _repository(shell, 1, f"{file}-{size}")
    head = _HEAD if file.endswith(".yaml") else (shell.folder / file).read_text()
    lines = (line.format(number) for number in range(size // len(line.format(0))))
    (shell.folder / file).write_text(head + "".join(lines))
    return shell


def large_files(shell: Shell) -> None:
    for file, line in ("s0.yaml", "  key{:08}: %s\n"), ("values.env", "KEY{:08}=%s\n"):
        large, small = (
            _with_lines(shell, file, line % ("x" * 32), size).timer("tazuna-pulumi", "build")
            for size in (15_000_000, 1_500_000)
        )
        compare(f"build, 15 MB of {file} against 1.5 MB", large, small, rounds=3, target="linear")


def refusals(shell: Shell) -> None:
    bomb = "".join(f"  - &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(40))
    cases = {
        "YAML over 16 MiB": ("s0.yaml", _HEAD + "  - x\n" * (MAX_BYTES // 6)),
        "dotenv over 16 MiB": ("values.env", "A=b\n" * (MAX_BYTES // 4 + 1)),
        "nesting of 8 million": ("s0.yaml", f"{_HEAD}  {'[' * 8_000_000}"),
        "aliases of 10^40 nodes": ("s0.yaml", f"{_HEAD}  - &a0 x\n{bomb}"),
    }
    print("Refusals at the limits (median of 3); target: within 2 s and 300 MB")
    for title, (file, text) in cases.items():
        each = _repository(shell, 1, title)
        (each.folder / file).write_text(text)
        cost = summarise([each.run("tazuna-pulumi", "build", expect=1)[0] for _ in range(3)])
        print(f"  {title:24}{cost.seconds:6.2f} s  {cost.megabytes:4.0f} MB", flush=True)
    print()
