"""What a Cleaner selects, by docs/selecting.md, docs/expiry.md and docs/unused.md. It covers what the soak uses."""

from tests.soak.checker.markers import OURS, is_copy
from tests.soak.checker.record import seconds

UNKNOWN = "Unknown"
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
FIELDS = {"group", "kind", "namespace", "labelSelector", "where", "expired", "unused", "keepNewest", "excludeDeleted"}
USERS = ("pods", "deployments", "replicasets", "statefulsets", "jobs")


def _state(obj):
    return obj.get("data", {}).get("state")


# Each `where` and `groupBy` of the soak, written again in Python.
EXPRESSIONS = {
    "data.state == 'done'": lambda obj: _state(obj) == "done",
    "starts_with(data.state, 'done')": lambda obj: UNKNOWN if _state(obj) is None else _state(obj).startswith("done"),
    "spec.replicas > `0`": lambda obj: obj["spec"]["replicas"] > 0,
    "metadata.deletionTimestamp": lambda obj: "deletionTimestamp" in obj["metadata"],
    "metadata.labels.app": lambda obj: obj["metadata"].get("labels", {}).get("app"),
}


def duration(text):
    return int(text[:-1]) * UNITS[text[-1]]


def resource_of(selector):
    return f"{selector['kind'].lower()}s"


def selectors(spec):
    return spec["resourcePolicySet"]["resourceSelectors"]


def selector_for(spec, life):
    """The soak's Cleaners have one selector for each kind."""
    place = (life.resource, life.namespace)
    return next((s for s in selectors(spec) if (resource_of(s), s.get("namespace")) == place), None)


def verdict(selector, life, obj, now):
    """True, False or UNKNOWN, from the object alone."""
    if unknown := selector.keys() - FIELDS:
        raise NotImplementedError(f"the checker has no model of {sorted(unknown)}")
    metadata = obj["metadata"]
    wanted = {tuple(term.split("=")) for term in selector.get("labelSelector", "").split(",") if term}
    if not wanted <= metadata.get("labels", {}).items():
        return False
    if "deletionTimestamp" in metadata and selector.get("excludeDeleted", True):
        return False
    if selector.get("expired") and not _expired(life, metadata, now):
        return False
    return EXPRESSIONS[selector["where"]](obj) if "where" in selector else True


def _expired(life, metadata, now):
    own = {key: value for key, value in metadata.get("annotations", {}).items() if not is_copy(life, key)}
    ends = []
    try:
        if f"{OURS}ttl" in own:
            ends.append(seconds(metadata["creationTimestamp"]) + duration(own[f"{OURS}ttl"]))
        if f"{OURS}expires" in own:
            ends.append(seconds(own[f"{OURS}expires"]))
    except (ValueError, KeyError):
        return False
    return bool(ends) and max(ends) <= now


def users(record, life, start, end):
    """The Pods and workloads that named this ConfigMap for all of the time."""

    def names_it(obj):
        pod = obj["spec"].get("template", obj)["spec"]
        return any(volume.get("configMap", {}).get("name") == life.name for volume in pod.get("volumes", ()))

    near = record.within(life.namespace)
    return [user for user in near if user.resource in USERS and user.throughout(start, end, names_it)]


def newer(record, selector, life, obj, now, start, end):
    """The objects of its group that are newer, and that can have matched at some moment of the time."""
    group = EXPRESSIONS[selector["keepNewest"]["groupBy"]]

    def age(of):
        return of["metadata"]["creationTimestamp"], of["metadata"]["name"]

    def counts(other, seen):
        return age(seen) > age(obj) and group(seen) == group(obj) and verdict(selector, other, seen, now) is True

    near = record.within(life.namespace, life.resource)
    return [other for other in near if any(counts(other, version.obj) for version in other.during(start, end))]
