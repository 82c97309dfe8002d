"""Generates the CRDs from the models.

By default the API server drops unknown fields and nulls. A dropped condition would make a Cleaner delete at once. So
every level of the spec preserves what it is given, refuses unknown fields with a CEL rule that applies to every client,
and keeps nulls for the operator to refuse.
"""

from typing import Any

from cleaner.api.cleaner import Cleaner
from cleaner.api.history import HistoryChunk
from cleaner.api.model import Model
from cleaner.api.names import COPY_PREFIX, GROUP, PART_SUFFIX, PREFIX, VERSION
from cleaner.api.namespaced_cleaner import LEFT_OUT, WITH_NAMESPACE, NamespacedCleaner
from cleaner.api.namespaced_report import NamespacedReport
from cleaner.api.objects import Obj
from cleaner.api.report import Report

_KEPT_KEYWORDS = ("type", "description", "enum", "format", "minimum", "maximum", "maxItems", "required")
_COUNTS = ("matched", "pending", "kept")
_MORE_COUNTS = ("eligible", "deleted", "transformed", "failed", "unknown")
_READY = '.status.conditions[?(@.type=="Ready")]'


def crds() -> list[Obj]:
    return [
        _cleaner_crd(Cleaner),
        _report_crd(Report),
        _history_crd(),
        _report_crd(NamespacedReport),
        _cleaner_crd(NamespacedCleaner),
    ]


def structural_schema(model: type[Model]) -> Obj:
    """The model's JSON Schema with references resolved and only the keywords that a CRD may have."""
    schema = model.model_json_schema()
    root = _flatten(schema, schema["$defs"])
    root["properties"] |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    if model is NamespacedCleaner:
        _confine(root["properties"]["spec"])
    return root | {"required": ["spec"]}


def _confine(spec: Obj) -> None:
    """Makes the schema of a Cleaner's spec that of a NamespacedCleaner's."""

    def at(*path: str) -> Obj:
        node = spec
        for step in path:
            node = node["properties"][step]
            node = node.get("items", node)
        return node

    for *parent, name in LEFT_OUT:
        del at(*parent)["properties"][name]
    for path in WITH_NAMESPACE:
        at(*path)["required"] = [name for name in at(*path)["required"] if name != "namespace"]
        at(*path, "namespace")["description"] = "The NamespacedCleaner's own namespace, which is the default."
    spec["properties"]["timeout"]["description"] = "A run stops after this long. Default: 5m."


def _flatten(node: Obj, definitions: Obj) -> Obj:
    if "anyOf" in node:
        (option,) = (option for option in node["anyOf"] if option.get("type") != "null")
        return _flatten(option | {key: value for key, value in node.items() if key != "anyOf"}, definitions)
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    flat = {key: node[key] for key in _KEPT_KEYWORDS if key in node}
    if "const" in node:
        flat["enum"] = [node["const"]]
    if "exclusiveMinimum" in node:
        flat |= {"minimum": node["exclusiveMinimum"], "exclusiveMinimum": True}
    if "items" in node:
        flat["items"] = _flatten(node["items"], definitions)
    if "properties" in node:
        flat["properties"] = {name: _flatten(child, definitions) for name, child in node["properties"].items()}
    elif node["type"] == "object":
        flat["x-kubernetes-preserve-unknown-fields"] = True
    return flat


def _guard(node: Obj) -> None:
    node["nullable"] = True
    if "items" in node:
        _guard(node["items"])
    if "properties" in node:
        _refuse_unknown_fields(node)
        for child in node["properties"].values():
            _guard(child)


def _refuse_unknown_fields(node: Obj) -> None:
    names = list(node["properties"])
    # In CEL, a field whose name is a reserved word appears under its escaped name.
    known = repr([*names, *(["__namespace__"] if "namespace" in names else [])])
    # A rule cannot see the name of a field that the schema lacks, so the message lists the right ones.
    message = f"unknown field; the fields here are {', '.join(names)}"
    node["x-kubernetes-preserve-unknown-fields"] = True
    # Before 1.33 the server estimates that `dyn(self)` has endless keys, and refuses the CRD for the cost of looping
    # over them. A loop variable gets the estimate of `self`. Counting fields with has() would install too, but takes a
    # null for an unknown field, and so would refuse every write to a stored Cleaner that has one.
    rule = f"[dyn(self)].all(fields, fields.all(k, k in {known}))"
    node["x-kubernetes-validations"] = [{"rule": rule, "message": message}]


def _cleaner_crd(model: type[Cleaner]) -> Obj:
    schema = structural_schema(model)
    spec = schema["properties"]["spec"]
    _guard(spec)
    del spec["nullable"]
    spec["properties"]["action"]["default"] = "Delete"
    _refuse_unknown_fields(schema)
    schema["x-kubernetes-validations"].append(
        {
            "rule": f"!self.metadata.name.matches('{PART_SUFFIX}')",
            "message": "names that end like this are reserved for parts of Reports",
        }
    )
    if model is NamespacedCleaner:
        message = f"names that begin with {COPY_PREFIX} are reserved for copies of Reports"
        rule = {"rule": f"!self.metadata.name.startsWith('{COPY_PREFIX}')", "message": message}
        schema["x-kubernetes-validations"].append(rule)
    columns = [
        _column("Schedule", ".spec.schedule"),
        _column("Action", ".spec.action"),
        *(_column(name.title(), f".status.summary.{name}", "integer") for name in _COUNTS),
        _column("Last Run", ".status.lastRunTime", "date"),
        _column("Ready", f"{_READY}.status"),
        _column("Reason", f"{_READY}.reason"),
        *(_column(name.title(), f".status.summary.{name}", "integer", wide=True) for name in _MORE_COUNTS),
        _column("Next Run", ".status.nextScheduleTime", wide=True),
        _column("Message", f"{_READY}.message", wide=True),
    ]
    if model is NamespacedCleaner:
        columns.append(_column("Waiting", ".status.waitingSince", "date"))
    return _crd(model.__name__, schema, columns, subresources={"status": {}})


def _report_crd(model: type[Report]) -> Obj:
    columns = [
        _column("Action", ".spec.action"),
        *(_column(name.title(), f".spec.summary.{name}", "integer") for name in _COUNTS + _MORE_COUNTS),
        _column("Last Run", ".spec.runTime", "date"),
    ]
    if model is NamespacedReport:
        # kubectl cannot show a date in the future, so the time is a string.
        columns[1:1] = [_column("Next", ".spec.upcoming.what"), _column("At", ".spec.upcoming.at")]
        columns.append(_column("Stale", ".spec.copyOf.stale"))
        columns.append(_column("Backup Of", ".metadata.labels." + f"{PREFIX}/backup-of".replace(".", r"\.")))
    return _crd(model.__name__, structural_schema(model), columns)


def _history_crd() -> Obj:
    summary = ".metadata.annotations." + PREFIX.replace(".", r"\.")
    columns = [
        _column("Cleaner", ".spec.cleaner"),
        *(_column(name.title(), f"{summary}/{name}") for name in ("records", "since", "until")),
    ]
    return _crd("HistoryChunk", structural_schema(HistoryChunk), columns)


def _column(name: str, path: str, kind: str = "string", *, wide: bool = False) -> Obj:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


def _crd(kind: str, schema: Obj, columns: list[Obj], **more: Any) -> Obj:
    singular = kind.lower()
    version = {"name": VERSION, "served": True, "storage": True, "additionalPrinterColumns": columns, **more}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{singular}s.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced" if kind.startswith("Namespaced") else "Cluster",
            "names": {"kind": kind, "listKind": f"{kind}List", "plural": f"{singular}s", "singular": singular},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }
