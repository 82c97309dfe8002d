"""Makes up clusters and Cleaners from a seed, for checking the forecast against the runs themselves."""

import json
from datetime import timedelta
from random import Random

from cleaner.api.names import FREEZE, KEEP, KEEP_UNTIL, PREFIX
from cleaner.api.times import format_time
from tests.support.build import claim_spec, cleaner_manifest, manifest, pod_spec

DAYS = 4
SCHEDULES = ["0 3 * * *", "0 */12 * * *", "30 1,9,17 * * *", "0 */8 * * *", "@every 11h"]
WINDOWS = [["08:00-18:00"], ["22:00-04:00"], ["Mon,Wed,Fri,Sun"], ["Tue-Sat 00:00-12:30"]]


class MadeUp:
    """Everything has the label `scene`, and the Cleaners select by it. Owners come before their dependents."""

    def __init__(self, seed, name, now, size=14):
        self.random, self.name, self.now = Random(seed), name, now
        self.home = f"{name}-system"
        freeze = {FREEZE: f"{self.time(0, 40)}/{self.time(41, 70)}"} if self.chance(0.2) else {}
        self.objects = [manifest("Namespace", self.home, annotations=freeze)]
        self.owners = {}
        self.namespaces = [f"{name}-{letter}" for letter in "abc"]
        self.objects += [manifest("Namespace", each, **self.marks(0.15)) for each in self.namespaces]
        for number in range(size):
            self.add_object(f"o{number}")
        self.cleaners = [self.cleaner(f"{name}-{number}") for number in range(self.random.randint(1, 3))]
        if any("patch" in cleaner["spec"] for cleaner in self.cleaners):
            swept = {"kind": "ConfigMap", "labelSelector": f"scene={name},swept=yes"}
            spec = {"schedule": self.random.choice(SCHEDULES), "resourceDeleteConditions": {"occurrences": 1}}
            self.cleaners.append(cleaner_manifest(swept, name=f"{name}-sweep", **spec))

    def chance(self, share):
        return self.random.random() < share

    def hours(self, least=1, most=DAYS * 24):
        return f"{self.random.randint(least, most)}h"

    def time(self, least=-24, most=DAYS * 24):
        """On the hour, so that it often falls exactly on a run."""
        return format_time(self.now.replace(minute=0, second=0) + timedelta(hours=self.random.randint(least, most)))

    def marks(self, kept):
        pick = self.random.choice
        annotations = {"seen": self.time(-60, 0)}
        annotations |= pick([{}, {f"{PREFIX}/ttl": self.hours()}, {f"{PREFIX}/expires": self.time()}])
        if self.chance(kept):
            annotations |= pick([{KEEP: "true"}, {KEEP_UNTIL: self.time()}, {KEEP_UNTIL: self.time()}, {"mine": "y"}])
        if self.chance(0.05):
            annotations[f"{PREFIX}/propagation-policy"] = "Orphan"
        return {"labels": {"scene": self.name, "team": pick("xy")}, "annotations": annotations}

    def add_object(self, name):
        namespace = self.random.choice(self.namespaces)
        near = [obj for obj in self.objects if obj["metadata"].get("namespace") == namespace]
        maps = [obj for obj in near if obj["kind"] == "ConfigMap"]
        kind, fields = "ConfigMap", {}
        if maps and self.chance(0.2):
            volumes = [{"name": "settings", "configMap": {"name": self.random.choice(maps)["metadata"]["name"]}}]
            kind, fields = "PodTemplate", {"template": {"spec": pod_spec(volumes=volumes)}}
        elif self.chance(0.04):
            kind, fields = "PersistentVolumeClaim", {"spec": claim_spec()}
        self.objects.append(manifest(kind, name, namespace=namespace, **self.marks(0.2), **fields))
        self.owners[name] = self.random.sample(near, min(len(near), self.random.choice([0, 0, 0, 1, 1, 2])))

    def selector(self):
        pick, age = self.random.choice, "age(metadata.annotations.seen)"
        kind = pick(["ConfigMap"] * 4 + ["PodTemplate", "Namespace"])
        selector = {"kind": kind, "labelSelector": f"scene={self.name}" + pick(["", "", "", ",team=x", ",swept=yes"])}
        rules = [
            {},
            {"expired": True},
            {"expired": True},
            {"where": f"{age} {pick(['>', '>='])} duration('{self.hours(20, 120)}')"},
            {"where": f"duration('{self.hours(20, 90)}') > {age}"},
            {
                "where": f"{age} > duration('40h') && {age} <= duration('{self.hours(45, 100)}')",
                "expired": self.chance(0.3),
            },
            {"where": "!(metadata.ownerReferences)"},
        ]
        selector |= pick(rules + [{"unused": True}] * 2 * (kind == "ConfigMap"))
        if self.chance(0.15):
            selector["keepNewest"] = {"count": pick([1, 2]), "groupBy": "metadata.labels.team"}
        return selector

    def cleaner(self, name):
        pick = self.random.choice
        conditions = {"occurrences": pick([1, 2, 4]), "duration": pick(["24h", self.hours(1, 50)])}
        conditions |= {"objectAge": self.hours(), "timestamp": self.time()}
        spec = {"schedule": pick(SCHEDULES), "timeZone": pick(["UTC", "Europe/Berlin"])}
        if chosen := self.random.sample(sorted(conditions), pick([0, 1, 1, 2])):
            spec["resourceDeleteConditions"] = {key: conditions[key] for key in chosen}
        optional = {
            "allowProtectedKinds": (0.8, ["Namespace"]),
            "keepAnnotations": (0.3, ["mine"]),
            "blastRadiusLimit": (0.3, {"maxCount": pick([1, 2, 4])}),
            "windows": (
                0.3,
                pick([{"allow": pick(WINDOWS)}, {"deny": [{"from": self.time(0, 30), "until": self.time(31, 70)}]}]),
            ),
            "deleteOptions": (0.15, {"propagationPolicy": pick(["Orphan", "Background"])}),
            "suspend": (0.04, True),
        }
        spec |= {field: value for field, (share, value) in optional.items() if self.chance(share)}
        selectors = [self.selector() for _ in range(pick([1, 1, 2]))]
        if "blastRadiusLimit" in spec and self.chance(0.4):
            spec["blastRadiusLimit"] = {"maxPercentage": pick([20, 50])}
            selectors = [one | {"namespaceSelector": f"scene={self.name}"} for one in selectors]
        if self.chance(0.15):
            spec.pop("deleteOptions", None)
            spec |= {"action": "Transform", "patch": json.dumps({"metadata": {"labels": {"swept": "yes"}}})}
        elif self.chance(0.05):
            spec["action"] = "Scan"
        return cleaner_manifest(*selectors, name=name, **spec)

    def with_owners(self, obj, uid_of):
        """`uid_of` gives the UID of an object that exists by now."""
        references = [
            {"apiVersion": "v1", "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": uid_of(owner)}
            for owner in self.owners.get(obj["metadata"]["name"], ())
        ]
        return obj | {"metadata": obj["metadata"] | ({"ownerReferences": references} if references else {})}


def runs_of(cleaners, after, until):
    """Every scheduled run of these loaded Cleaners, in order."""
    runs = []
    for cleaner in cleaners:
        for time in () if cleaner.spec.suspend else cleaner.schedule.times(after, cleaner.anchor(after)):
            if time > until:
                break
            runs.append((time, cleaner.name))
    return sorted(runs)
