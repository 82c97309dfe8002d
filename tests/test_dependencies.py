"""Every package that is imported is declared and locked, so that none arrives only because another needs it."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools.generate import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MAIN = [Requirement(line) for line in PROJECT["dependencies"]]
DEV = MAIN + [Requirement(line) for line in PROJECT["optional-dependencies"]["dev"]]


def imported(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize(("folder", "declared"), [("cleaner", MAIN), ("tools", DEV), ("tests", DEV)])
def test_every_import_is_declared(folder, declared):
    names, providers = {canonicalize_name(requirement.name) for requirement in declared}, packages_distributions()
    foreign = set(imported(folder)) - sys.stdlib_module_names - {"cleaner", "tools", "tests"}
    assert foreign
    assert {module for module in foreign if not names & set(map(canonicalize_name, providers.get(module, ())))} == set()


@pytest.mark.parametrize(("lock", "declared"), [("main.txt", MAIN), ("dev.txt", DEV)])
def test_every_dependency_is_locked_at_a_version_that_it_allows(lock, declared):
    pins = map(Requirement, (ROOT / "requirements" / lock).read_text().splitlines())
    locked = {canonicalize_name(pin.name): next(iter(pin.specifier)).version for pin in pins}
    versions = {wanted: locked.get(canonicalize_name(wanted.name)) for wanted in declared}
    assert [str(wanted) for wanted, version in versions.items() if not version or version not in wanted.specifier] == []
