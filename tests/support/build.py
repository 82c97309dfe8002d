"""Builds manifests for tests, and scans them without a cluster."""

import subprocess
import sys
from datetime import UTC, datetime

from cleaner.api.names import API_VERSION
from cleaner.kube.manifests import Manifests
from cleaner.scan import scan
from cleaner.validation import load_cleaner

NOW = datetime(2027, 3, 2, 3, 0, tzinfo=UTC)
NEVER = "0 0 29 2 *"
CLEANER_COMMAND = [sys.executable, "-m", "cleaner"]


def manifest(kind, name, api_version="v1", *, namespace=None, labels=None, annotations=None, owners=(), **fields):
    """`owners` are objects. A `metadata` among the fields is merged in."""
    references = [
        {
            "apiVersion": o["apiVersion"],
            "kind": o["kind"],
            "name": o["metadata"]["name"],
            "uid": o["metadata"].get("uid"),
        }
        for o in owners
    ]
    given = {"namespace": namespace, "labels": labels, "annotations": annotations, "ownerReferences": references}
    metadata = {"name": name} | {key: value for key, value in given.items() if value} | fields.pop("metadata", {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def cleaner_manifest(*selectors, name="test", aggregated=None, **spec):
    policy = {"resourceSelectors": list(selectors) or [{"kind": "ConfigMap"}]}
    policy |= {"aggregatedSelection": aggregated} if aggregated else {}
    spec = {"schedule": NEVER, "action": "Delete", "resourcePolicySet": policy} | spec
    return manifest("Cleaner", name, API_VERSION, spec=spec)


def pod_spec(**more):
    return {"containers": [{"name": "main", "image": "example.com/app"}]} | more


def claim_spec(**more):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}} | more


def crd_manifest(group, kind, *, scope="Namespaced", schema=None):
    schema = schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    plural = f"{kind.lower()}s"
    versions = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
    return manifest("CustomResourceDefinition", f"{plural}.{group}", "apiextensions.k8s.io/v1", spec=spec)


def scan_objects(cleaner, objects, now=NOW, **more):
    """The entries by name."""
    return by_name(scan(load_cleaner(cleaner), Manifests(objects), now, **more).report)


def by_name(report):
    return {entry.resource.name: entry for entry in report.entries}


def states(report):
    return {entry.resource.name: entry.state for entry in report.entries}


def cli(*arguments, stdin="", **more):
    command = [*CLEANER_COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False, **more)
