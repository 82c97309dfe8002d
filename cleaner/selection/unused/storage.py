"""Reads the references between PVCs, PersistentVolumes and StorageClasses, whose names often come from templates."""

import re
from functools import partial

from cleaner.api.objects import Obj
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import ANY, SECRET
from cleaner.selection.unused.paths import one
from cleaner.selection.unused.readers import Holder, text
from cleaner.selection.unused.words import telling

CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_VARIABLE = re.compile(r"\$\{([^}]*)\}")


def class_of(obj: Obj) -> str:
    return str(one(obj, "metadata.annotations", {}).get(CLASS_ANNOTATION) or one(obj, "spec.storageClassName", ""))


def ephemeral_claim(holder: Holder, volume: Obj) -> None:
    if "ephemeral" in volume:
        holder.names(f"{holder.place.name}-{volume.get('name')}")


def claim_template(holder: Holder, name: str) -> None:
    holder.index.claim_stems.add((holder.place.namespace, f"{name}-{holder.place.name}"))


def unbound_claim(holder: Holder, spec: Obj) -> None:
    if not spec.get("volumeName"):
        holder.index.classes_with_unbound_claims.add(class_of(holder.obj))


def binding_mode(holder: Holder, mode: str) -> None:
    if mode == "WaitForFirstConsumer":
        holder.index.classes_that_bind_late.add(holder.place.name)


def claim_variables(holder: Holder, spec: Obj) -> None:
    annotations = telling(one(holder.obj, "metadata.annotations", {}))
    variables = {f"pvc.annotations['{key}']": value for key, value in annotations.items()}
    variables |= {"pvc.namespace": holder.place.namespace, "pvc.name": holder.place.name}
    variables["pv.name"] = spec.get("volumeName") or f"pvc-{one(holder.obj, 'metadata.uid')}"
    # A PVC with no class may yet get the default one.
    holder.index.claim_variables[class_of(holder.obj) or ANY].append(variables)


def class_parameters(holder: Holder, parameters: Obj) -> None:
    """A CSI class can name a Secret for each PVC, as in `${pvc.name}-key`."""
    templates = {key: value for key, value in parameters.items() if "${" in str(value)}
    text(holder, [value for key, value in parameters.items() if key not in templates])
    for key, name in templates.items():
        if "secret" in key.lower() and "namespace" not in key.lower():
            namespace = parameters.get(f"{key}space") or ANY
            holder.index.later.append(partial(_name_for_each_claim, holder.index, holder.place.name, namespace, name))


def _name_for_each_claim(index: Index, storage_class: str, namespace: str, name: str) -> None:
    for variables in (*index.claim_variables[storage_class], *index.claim_variables[ANY]):
        index.name(SECRET, _filled(namespace, variables), _filled(name, variables))


def _filled(template: str, variables: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda found: variables.get(found[1], ""), template)
