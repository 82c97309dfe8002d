"""Lists the public interface that programs can depend on, one fact per line: `area owner what`.

A line that ends in `required` is something that those programs must supply. Every other line is something they may use.
"""

import ast
import inspect
import json
import pkgutil
from enum import StrEnum
from importlib import import_module
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel
from typer.main import get_command

import cleaner.api
from cleaner.api.crds import crds
from cleaner.cli.app import build_app
from cleaner.sandbox.processes import wait_for
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support.operating import run_now
from tests.support.serving import Endpoints

ROOT = Path(cleaner.api.__file__).parents[2]


def api(*, imported=True):
    """With `imported`, also the names that a module takes from another, so that a function may move."""
    for found in pkgutil.iter_modules(cleaner.api.__path__, "cleaner.api."):
        module = import_module(found.name)
        for name in vars(module) if imported else _defined_in(module):
            if not name.startswith("_"):
                yield from _member(f"api {found.name}.{name}", getattr(module, name))


def _defined_in(module):
    for node in ast.parse(inspect.getsource(module)).body:
        targets = getattr(node, "targets", [getattr(node, "target", node)])
        names = (getattr(target, "id", None) or getattr(target, "name", None) for target in targets)
        yield from filter(None, names)


def _member(owner, value):
    yield f"{owner} exists"
    if not str(getattr(value, "__module__", "")).startswith("cleaner."):
        return
    if inspect.isclass(value):
        own = (base for base in value.__mro__ if base.__module__.startswith("cleaner."))
        for name in {name for base in own for name in vars(base) if not name.startswith(("_", "model_"))}:
            yield from _member(f"{owner}.{name}", getattr(value, name, None))
        if issubclass(value, BaseModel):
            for name, field in value.model_fields.items():
                yield f"{owner} field {name}"
                yield from [f"{owner} field {name} required"] * field.is_required()
        elif inspect.isfunction(value.__init__):
            yield from _parameters(owner, value.__init__)
    elif inspect.isfunction(inspect.unwrap(value)) or inspect.ismethod(value):
        yield from _parameters(owner, value)


def _parameters(owner, function):
    for position, (name, found) in enumerate(inspect.signature(function).parameters.items()):
        if name != "self":
            at = f" at {position}" * (found.kind != found.KEYWORD_ONLY)
            yield f"{owner} takes {name}{at}"
            starred = found.kind in (found.VAR_POSITIONAL, found.VAR_KEYWORD)
            yield from [f"{owner} takes {name} required"] * (found.default is found.empty and not starred)


def commands(command=None, owner="command cleaner"):
    command = command or get_command(build_app())
    yield f"{owner} exists"
    arguments = [found for found in command.params if found.param_type_name == "argument"]
    for found in command.params:
        if found in arguments:
            spellings = [f"argument {arguments.index(found) + 1}"]
        else:
            spellings = [flag + " VALUE" * (not found.is_flag) for flag in (*found.opts, *found.secondary_opts)]
        for spelling in spellings:
            yield f"{owner} {spelling}"
            if isinstance(found.default, StrEnum):
                yield from (f"{owner} {spelling} {choice}" for choice in type(found.default))
            yield from [f"{owner} {spelling} required"] * found.required
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{owner}.{name}")


def resources():
    for crd in crds():
        owner = f"crd {crd['metadata']['name']}"
        yield f"{owner} {crd['spec']['scope']}"
        yield from (f"{owner} short name {name}" for name in crd["spec"]["names"].get("shortNames", ()))
        for version in crd["spec"]["versions"]:
            yield from _schema(
                f"crd {crd['spec']['names']['kind']}/{version['name']}", version["schema"]["openAPIV3Schema"]
            )


def chart():
    return _schema("chart values", json.loads((ROOT / "deploy/chart/values.schema.json").read_text()))


def _schema(owner, node):
    types = node.get("type", "exists")
    yield from (f"{owner} {name}" for name in (types if isinstance(types, list) else [types]))
    yield from (f"{owner} may be {json.dumps(value)}" for value in node.get("enum", ()))
    if not owner.startswith("chart"):  # A chart supplies its own required values.
        yield from (f"{owner} {name} required" for name in node.get("required", ()))
    for name, child in node.get("properties", {}).items():
        yield from _schema(f"{owner}.{name}", child)
    if "items" in node:
        yield from _schema(f"{owner}[]", node["items"])


def routes(world):
    for rule in create_app(world.cluster, Settings(allow_changes=True)).url_map.iter_rules():
        path = "/".join("*" if step.startswith("<") else step for step in rule.rule.split("/"))
        yield from (f"route {path} {method}" for method in rule.methods - {"HEAD", "OPTIONS"})


def operator(world):
    """Its paths, and the series that it has after a run of each action and one that fails."""
    endpoints = Endpoints()
    endpoints.wait("/readyz", process=world.operator(endpoints.flag))
    world.config_map("a")
    broken = world.selector(evaluate="function evaluate() error('no') end")
    run_now(world, world.cleaner(broken, name=f"{world.name}-broken", action="Scan"))
    run_now(world, world.cleaner(name=f"{world.name}-patch", action="Transform", patch='{"data": {"a": "b"}}'))
    run_now(world, world.cleaner())
    for name in ("runs_total", "last_success_timestamp_seconds", "next_run_timestamp_seconds"):
        wait_for(lambda name=name: endpoints.value(name, cleaner_instance=world.name), name)
    yield from (f"operator {path} GET" for path in ("/metrics", "/healthz", "/readyz") if endpoints.get(path)[0] == 200)
    for family in text_string_to_metric_families(endpoints.get("/metrics")[1]):
        for sample in family.samples:
            if sample.name.startswith("k8s_cleaner_"):
                yield f"operator {sample.name} {family.type}"
                yield from (f"operator {sample.name} label {label}" for label in sample.labels)
