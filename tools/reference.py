"""Generates the reference pages from the models and the commands."""

import inspect
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from typer.main import get_command

from cleaner.api.cleaner import Cleaner
from cleaner.api.crds import structural_schema
from cleaner.api.namespaced_cleaner import LEFT_OUT, NamespacedCleaner
from cleaner.api.namespaced_report import NamespacedReport
from cleaner.api.objects import Obj
from cleaner.api.report import Report
from cleaner.cli.app import build_app
from cleaner.policy.reasons import CODES

_EVERYWHERE = ("kubeconfig", "context", "help")


def field_reference() -> str:
    cleaner, report = structural_schema(Cleaner)["properties"], structural_schema(Report)["properties"]
    lines = [
        "# Fields",
        "",
        "The resources are in `apps.projectsveltos.io/v1alpha1`. `kubectl explain cleaner.spec` shows",
        "the same text. For completion in an editor, point it at [cleaner.schema.json](cleaner.schema.json):",
        "",
        "    # yaml-language-server: $schema=path/to/docs/cleaner.schema.json",
        *_tables("Cleaner", "spec", cleaner["spec"]),
        *_tables("Cleaner", "status", cleaner["status"]),
        *_tables("Report", "spec", report["spec"]),
        *_namespaced(),
        *_codes(),
    ]
    return "\n".join(lines) + "\n"


def command_reference() -> str:
    root: Any = get_command(build_app())
    lines = [
        "# Commands",
        "",
        "`cleaner` is also installed as `kubectl-cleaner`, so `kubectl cleaner` works. Commands find the cluster as",
        "kubectl does: `--kubeconfig`, `KUBECONFIG`, `--context`. Results go to standard output, progress and logs to",
        "standard error. `cleaner --install-completion` sets up your shell.",
        "",
        "Exit status: 0 done, 1 the run failed or an object could not be handled, 2 bad input.",
        *_commands("cleaner", root),
    ]
    return "\n".join(lines) + "\n"


def _namespaced() -> Iterator[str]:
    fields = structural_schema(NamespacedCleaner)["properties"]["spec"]["properties"]
    left_out = ", ".join(f"`{path[-1]}`" for path in LEFT_OUT)
    yield from ("", "## NamespacedCleaner", "", f"It has a Cleaner's status, and its spec without {left_out}.")
    yield "Every `namespace` in it is optional, and can only be its own. Its editor schema is"
    yield "[namespacedcleaner.schema.json](namespacedcleaner.schema.json). These fields differ:"
    differing = {"properties": {name: fields[name] for name in ("serviceAccountName", "timeout")}}
    yield from _tables("NamespacedCleaner", "spec", differing | {"required": ["serviceAccountName"]})
    own = structural_schema(NamespacedReport)["properties"]["spec"]["properties"]
    shared = structural_schema(Report)["properties"]["spec"]["properties"]
    yield from ("", "## NamespacedReport", "", "It has a Report's fields, and these:")
    yield from _tables("NamespacedReport", "spec", {"properties": {key: own[key] for key in own if key not in shared}})


def _codes() -> Iterator[str]:
    yield from (
        "",
        "## Codes",
        "",
        "Programs should read an entry's `code`, since its `reason` can be reworded.",
    )
    yield "Later releases add codes, so fall back on `state` for an entry with an unknown code or with none."
    yield from ("", "| State | Code | Meaning |", "|---|---|---|")
    yield from (f"| {state} | `{code}` | {meaning} |" for code, (state, meaning) in CODES.items())


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("*", "\\*").replace("<", "&lt;")


def _tables(kind: str, path: str, node: Obj) -> Iterator[str]:
    yield from ("", f"## {kind} `{path}`", "", "| Field | Type | Meaning |", "|---|---|---|")
    for name, field in node["properties"].items():
        required = ", required" * (name in node.get("required", ()))
        yield f"| `{name}` | {_type(field)}{required} | {_cell(field['description'])} |"
    for name, field in node["properties"].items():
        if "properties" in field.get("items", field):
            yield from _tables(kind, f"{path}.{name}{'[]' * ('items' in field)}", field.get("items", field))


def _type(field: Obj) -> str:
    if "items" in field:
        return f"list of {_type(field['items'])}"
    if "enum" in field:
        return " or ".join(f"`{value}`" for value in field["enum"])
    return "time" if field.get("format") == "date-time" else str(field["type"])


def _commands(prefix: str, group: Any) -> Iterator[str]:
    for name, command in sorted(group.commands.items()):
        if hasattr(command, "commands"):
            yield from _commands(f"{prefix} {name}", command)
            continue
        yield from ("", f"## `{prefix} {name}`", "", inspect.cleandoc(command.help))
        if rows := [_row(parameter) for parameter in command.params if parameter.name not in _EVERYWHERE]:
            yield from ("", "| Argument | Meaning |", "|---|---|", *rows)


def _row(parameter: Any) -> str:
    choices = "\\|".join(type(parameter.default)) if isinstance(parameter.default, StrEnum) else None
    value = parameter.metavar or choices or parameter.name.upper()
    if parameter.param_type_name == "argument":
        usage = value if parameter.required or value.startswith("[") else f"[{value}]"
    else:
        usage = ", ".join(sorted(parameter.opts, key=len)) + ("" if parameter.is_flag else f" {value}")
    return f"| `{usage}` | {_cell(parameter.help or '')} |"
