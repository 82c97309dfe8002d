"""A delete or an update that a run made, and the objects that go because of it."""

from dataclasses import dataclass
from functools import cached_property

from tests.soak.checker.record import Life, Request
from tests.soak.checker.run import Run


@dataclass
class Act:
    """`obj` is the object as it was acted on, and `result` what an update made of it.

    `checked` is the earliest that the run's last checks began. Without a `request`, it is an act that the run left out.
    """

    run: Run
    life: Life
    obj: dict
    result: dict | None
    checked: float
    done: float
    request: Request | None = None

    @property
    def removes(self):
        """Taking the last finalizer off a terminating object is a deletion too."""
        if self.result is None:
            return True
        return "deletionTimestamp" in self.obj["metadata"] and not self.result["metadata"].get("finalizers")

    @property
    def cascades(self):
        policy = self.request.body.get("propagationPolicy") if self.request else None
        policy = policy or self.run.spec.get("deleteOptions", {}).get("propagationPolicy")
        return self.removes and (policy != "Orphan" if policy else self.life.resource != "jobs")

    @cached_property
    def takes(self):
        """What the run had to know would go too. It leaves out dependents that came after the run began."""
        record = self.run.record
        if self.life.resource == "namespaces":
            return [life for life in record.within(self.life.name) if life.throughout(self.checked, self.done)]
        if not self.removes:
            return self._claims_scaled_away()
        near, taken = record.within(self.life.namespace), [self.life]
        while self.cascades and (more := [life for life in near if life not in taken and self._goes(life, taken)]):
            taken += more
        return taken[1:]

    def _goes(self, life, taken):
        uids = {owner.uid for owner in taken}
        if not life.throughout(self.run.start, self.done, lambda obj: owners(obj) & uids):
            return False
        return life.throughout(self.checked, self.done, lambda obj: all(map(self._lost, owners(obj) - uids)))

    def _lost(self, uid):
        """Whether another owner was gone before the last checks, or was deleted earlier by this very run."""
        if not (owner := self.run.record.lives.get(uid)):
            return True
        if self.request and owner.removal and owner.removal.run == self.run.id:
            return owner.removal.begun < self.request.begun
        return bool(owner.end) and owner.end.done <= self.checked

    def _claims_scaled_away(self):
        spec = self.obj.get("spec", {})
        if spec.get("persistentVolumeClaimRetentionPolicy", {}).get("whenScaled") != "Delete":
            return []
        names = {
            f"{template['metadata']['name']}-{self.life.name}-{ordinal}"
            for template in spec["volumeClaimTemplates"]
            for ordinal in range(self.result["spec"]["replicas"], spec["replicas"])
        }
        claims = self.run.record.within(self.life.namespace, "persistentvolumeclaims")
        return [claim for claim in claims if claim.name in names and claim.throughout(self.run.start, self.done)]

    @cached_property
    def took(self):
        """Those of `takes` that a controller did go on to remove. A Namespace's contents have no way out."""
        if self.life.resource == "namespaces":
            return self.takes
        return [life for life in self.takes if life.removal and life.removal.by_controller]


def owners(obj):
    return {owner["uid"] for owner in obj["metadata"].get("ownerReferences", ())}
