"""Helm's records written by hand, for what real Helm would never write and for tests without a server."""

import gzip
import json
from base64 import b64encode

from cleaner.api.documents import to_yaml
from tests.support.build import manifest

RELEASES = {"group": "helm.sh", "kind": "Release"}
INSTALLED = "2027-03-01T00:00:00.123456789Z"


def record(name, namespace, *objects, version=1, status="deployed", labels=None, packed=None, **more):
    """`more` replaces fields of the release, and `packed` all that Helm would have gzipped."""
    info = {"status": status, "first_deployed": INSTALLED, "last_deployed": INSTALLED} | more.pop("info", {})
    chart = {"metadata": {"name": "shop", "version": "1.0.0"}}
    release = {"name": name, "namespace": namespace, "version": version, "info": info, "chart": chart}
    release |= {"manifest": to_yaml(objects), "config": {"password": "hunter2-hunter2"}} | more
    data = {"release": b64encode(b64encode(packed or gzip.compress(json.dumps(release).encode()))).decode()}
    labels = {"owner": "helm", "name": name, "status": status, "version": str(version)} | (labels or {})
    secret = f"sh.helm.release.v1.{name}.v{version}"
    return manifest("Secret", secret, namespace=namespace, labels=labels, type="helm.sh/release.v1", data=data)


def owned(obj, name, namespace):
    """The object with the marks that Helm gives the members of that release."""
    metadata, marks = obj["metadata"], {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
    labels = metadata.get("labels", {}) | {"app.kubernetes.io/managed-by": "Helm"}
    return obj | {"metadata": metadata | {"labels": labels, "annotations": metadata.get("annotations", {}) | marks}}
