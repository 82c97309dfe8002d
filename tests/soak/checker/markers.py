"""The markers and protections of docs/safety.md that the soak uses."""

from tests.soak.checker.record import seconds

OURS = "cleaner.projectsveltos.io/"
PROTECTED = {"namespaces": "Namespace", "persistentvolumeclaims": "PersistentVolumeClaim"}


def _not_false(value, now):
    return value != "false"


def _not_yet(value, now):
    try:
        return now < seconds(value.upper())
    except ValueError:
        return True


IGNORE = {
    f"{OURS}ignore": _not_false,
    f"{OURS}ignore-until": _not_yet,
    "kustomize.toolkit.fluxcd.io/reconcile": lambda value, now: value == "disabled",
}
KEEP = {
    f"{OURS}keep": _not_false,
    f"{OURS}keep-until": _not_yet,
    "helm.sh/resource-policy": lambda value, now: value == "keep",
    "argocd.argoproj.io/sync-options": lambda value, now: "delete=false" in value.split(","),
}


def marked(run, obj, *, removing=True, inherited=False, skip=()):
    """Whether a marker holds it. With `inherited`, `obj` is a Namespace, and the question is about its contents."""
    metadata = obj["metadata"]
    annotations = [item for item in metadata.get("annotations", {}).items() if item[0] not in skip]
    table = IGNORE | KEEP if removing else IGNORE
    for key, value in (*annotations, *metadata.get("labels", {}).items()):
        if removing and key in run.spec.get("keepAnnotations", ()):
            return True
        if key in table and (key.startswith(OURS) or not inherited) and table[key](value.strip().lower(), run.now):
            return True
    return False


def is_copy(life, key):
    """Whether the Deployment controller put this annotation there."""
    return life.resource == "replicasets" and life.first_annotated[key].request.by_controller


def stale_copies(record, life, obj, start, end):
    """The keys of its copied annotations that its Deployment may have lost."""
    owners = [record.lives.get(owner["uid"]) for owner in obj["metadata"].get("ownerReferences", ())]

    def still_there(item):
        return any(
            owner and owner.throughout(start, end, lambda seen: item in seen["metadata"].get("annotations", {}).items())
            for owner in owners
        )

    annotations = obj["metadata"].get("annotations", {}).items()
    return [item[0] for item in annotations if is_copy(life, item[0]) and not still_there(item)]


def protected(run, life):
    return life.resource in PROTECTED and PROTECTED[life.resource] not in run.spec.get("allowProtectedKinds", ())
