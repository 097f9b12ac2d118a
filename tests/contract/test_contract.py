"""The public contract: its names, that our providers keep to them, and that its suite can fail."""

import ast
import importlib.util
import os
import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

from tazuna_pulumi import contract
from tazuna_pulumi.providers.registry import BUILT_IN
from tests.support import ROOT, Files

MODULES = [each.name for each in pkgutil.iter_modules(contract.__path__) if each.name[0] != "_"]
OFFERED = {
    name: set(import_module(name).__all__)
    for name in (contract.__name__, *(f"{contract.__name__}.{each}" for each in MODULES))
}
PROVIDERS = ROOT / "tazuna_pulumi" / "providers"
# These two run the providers.
SOURCES = sorted(set(PROVIDERS.rglob("*.py")) - {PROVIDERS / "registry.py", PROVIDERS / "guard.py"})


def test_the_manual_gives_each_name():
    page = (ROOT / "docs/guides/write-a-provider.md").read_text()
    assert [name for name in set().union(*OFFERED.values()) if f"`{name}" not in page] == []


def test_our_providers_use_only_the_contract():
    used = set()
    for path in SOURCES:
        package = ".".join(path.relative_to(ROOT).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                module = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                used |= {(module, each.name) for each in node.names}
            elif isinstance(node, ast.Import):
                used |= {(each.name, "") for each in node.names}
    ours = {pair for pair in used if pair[0].startswith("tazuna_pulumi")}
    beyond = {(m, name) for m, name in ours if not m.startswith("tazuna_pulumi.providers.")}
    assert ("tazuna_pulumi.contract", "Provider") in beyond
    assert [(m, name) for m, name in beyond if name not in OFFERED.get(m, ())] == []


@pytest.mark.parametrize("source", BUILT_IN)
def test_a_type_that_can_store_has_its_uri_in_the_registry(source):
    can_store = (ROOT / "tazuna_pulumi/providers" / BUILT_IN[source].module / "storing.py").exists()
    assert can_store == bool(BUILT_IN[source].destination_form)


EXAMPLE = ROOT / "examples" / "provider"
FETCH = "        file = self.run.file(self.config.path)\n"
MISTAKES = {
    "none": ("local", "local", None),
    "strips": (
        "(origin, table,",
        "(origin, {k: v.strip() for k, v in table.items()},",
        "exact_bytes",
    ),
    "prints": ("        def answer", "        print(tables)\n        def answer", "exact_bytes"),
    "quotes": ("is not valid TOML", "is {self.run.read_text(file)}", "is_down"),
    "lets through": ("except tomllib.TOMLDecodeError", "except KeyError", "is_down"),
    "swallows": ("raise Failure(Cause.UNREADABLE,", "tables = {'app': {}}  #", "is_down"),
    "reads twice": (FETCH, f"{FETCH}        self.run.read_bytes(file)\n", "fetched_once"),
    "reads in check": (
        "        if not request",
        "        self.fetch([])\n        if not request",
        "check",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_suite_finds_a_mistake_in_the_example(tmp_path, mistake):
    (old, new, failing), site = MISTAKES[mistake], Files(tmp_path)
    source = (EXAMPLE / "tazuna_toml.py").read_text()
    assert old in source
    site.write("tazuna_toml.py", source.replace(old, new).removesuffix("\n"))
    site.write("test_it.py", (EXAMPLE / "test_tazuna_toml.py").read_text())
    site.write("x-1.dist-info/METADATA", "Name: x\n")
    site.write("x-1.dist-info/entry_points.txt", "[tazuna_pulumi.providers]\ntoml=tazuna_toml:Toml")
    command = [
        sys.executable,
        "-m",
        "pytest",
        f"-k={failing or 'test'}",
        f"--basetemp={tmp_path}/t",
    ]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
    )
    assert ("1 failed" if failing else "14 passed") in done.stdout
    assert "AssertionError: the type does not load" not in done.stdout
