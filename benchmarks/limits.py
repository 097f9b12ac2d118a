"""The command line at its limits: quick refusals above them, and linear cost below."""

import gzip
from collections.abc import Callable
from functools import partial

from devtools.proxy import Reply, proxy_for
from tazuna_pulumi.files.text.reading import MAX_BYTES

from .measure import Sample, Shell, compare, summarise
from .workloads import numbered, write_envfile_repository, write_repository

_HEAD = "spec: {static: {A: b}, outputs: []}\nmetadata:\n"
_OUTPUT = "  outputs: [{kubernetesSecret: {namespace: a, name: a}}]\n"


def _repository(shell: Shell, name: str, count: int) -> Shell:
    shell = shell.within(name)
    write_envfile_repository(shell.folder, numbered(count))
    return shell


def _with_file(shell: Shell, name: str, file: str, text: str) -> Shell:
    """Make a repository of one manifest, and replace one of its files."""
    shell = _repository(shell, name, 1)
    (shell.folder / file).write_text(text)
    return shell


def _large_file(file: str, line: str, shell: Shell, size: int) -> Callable[[], Sample]:
    """`line` has a place for a number and one for a value."""
    shell = _repository(shell, f"{file}-{size}", 1)
    head = _HEAD if file.endswith(".yaml") else (shell.folder / file).read_text()
    value = "x" * 32
    lines = (line.format(n, value) for n in range(size // len(line.format(0, value))))
    (shell.folder / file).write_text(head + "".join(lines))
    return shell.timer("tazuna-pulumi", "build")


def _many_keys(shell: Shell, count: int) -> Callable[[], Sample]:
    keys = "".join(f"        K{n}: {{mapTo: K{n}}}\n" for n in range(count))
    text = f"spec:\n  provider: source\n  secrets:\n    - items:\n{keys}{_OUTPUT}"
    return _with_file(shell, f"keys-{count}", "s0.yaml", text).timer("tazuna-pulumi", "list")


def _many_variables(shell: Shell, count: int) -> Callable[[], Sample]:
    shell = _repository(shell, f"variables-{count}", count)
    with (shell.folder / "tazuna.yaml").open("a") as root:
        root.writelines(["  vars:\n", *(f"    v{n}: x\n" for n in range(count))])
    return shell.timer("tazuna-pulumi", "check")


def _many_stores(shell: Shell, count: int) -> Callable[[], Sample]:
    shell = shell.within(f"stores-{count}")
    head = (
        "---\napiVersion: external-secrets.io/v1\nkind: {}\nmetadata: {{name: a, namespace: n{}}}\n"
    )
    text = "".join(
        head.format("SecretStore", n)
        + f"spec: {{provider: {{vault: {{server: 'https://v{n}.example', path: secret}}}}}}\n"
        + head.format("ExternalSecret", n)
        + "spec: {secretStoreRef: {name: a}, dataFrom: [{extract: {key: a}}]}\n"
        for n in range(count)
    )
    (shell.folder / "all.yaml").write_text(text)
    folders = (f"--out=out-{n}" for n in range(100))
    command = ("tazuna-pulumi", "import", "external-secrets", "all.yaml")
    return lambda: shell.run(*command, next(folders))[0]


def growth(shell: Shell) -> None:
    cases: dict[str, tuple[Callable[[Shell, int], Callable[[], Sample]], int]] = {
        "build, bytes of YAML": (partial(_large_file, "s0.yaml", "  key{:08}: {}\n"), 15_000_000),
        "build, bytes of dotenv": (partial(_large_file, "values.env", "KEY{:08}={}\n"), 15_000_000),
        "list, keys in one Secret": (_many_keys, 10_000),
        "check, variables and as many manifests": (_many_variables, 4_000),
        "import, differing stores of one name": (_many_stores, 2_000),
    }
    for title, (prepare, size) in cases.items():
        large, small = prepare(shell, size), prepare(shell, size // 10)
        compare(f"{title}: {size:,} against a tenth", large, small, rounds=3, target="at most 11x")


def _show_refusal(title: str, shell: Shell) -> None:
    cost = summarise([shell.run("tazuna-pulumi", "build", expect=1)[0] for _ in range(3)])
    print(f"  {title:28}{cost.seconds:6.2f} s  {cost.megabytes:4.0f} MB", flush=True)


def refusals(shell: Shell) -> None:
    bomb = "".join(f"  - &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(40))
    matching = "spec:\n  provider: source\n  secrets: [{{all: {{match: '{}'}}}}]\n  outputs: []\n"
    templates = "".join(f"""    T{n}: '{{{{ indent 16000000 "" }}}}'\n""" for n in range(300))
    cases = {
        "YAML over 16 MiB": ("s0.yaml", _HEAD + "  - x\n" * (MAX_BYTES // 6)),
        "dotenv over 16 MiB": ("values.env", "A=b\n" * (MAX_BYTES // 4 + 1)),
        "nesting of 8 million": ("s0.yaml", f"{_HEAD}  {'[' * 8_000_000}"),
        "aliases of 10^40 nodes": ("s0.yaml", f"{_HEAD}  - &a0 x\n{bomb}"),
        "7 million YAML nodes": ("s0.yaml", f"{_HEAD}  [{'1,' * 7_000_000}]"),
        "a repeat of 100 million": ("s0.yaml", matching.format("a{100000000}")),
        "a recursive pattern": ("s0.yaml", matching.format("(?R)")),
        "300 templates of 16 MB": ("s0.yaml", f"spec:\n  templates:\n{templates}{_OUTPUT}"),
    }
    print("Refusals at the limits (median of 3)")
    for title, (file, text) in cases.items():
        _show_refusal(title, _with_file(shell, title, file, text))

    packed = gzip.compress(bytes(1 << 30))
    floods: dict[str, Reply] = {
        "a reply without an end": (200, bytes(2 * MAX_BYTES), {"Content-Length": str(10**15)}),
        "1 GiB in a packed reply": (200, packed, {"Content-Encoding": "gzip"}),
    }
    for title, reply in floods.items():
        with proxy_for(partial(_always, reply)) as server:
            each = shell.within(title, VAULT_ADDR=server.address, VAULT_TOKEN="made-up")
            write_repository(each.folder, "type: vault", {"a": "vault://secret/a"})
            _show_refusal(title, each)
    print()


def _always(reply: Reply, _: object) -> Reply:
    return reply
