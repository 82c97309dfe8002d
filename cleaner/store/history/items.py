"""Joins a stored record with its batch, into the item that `cleaner history -o json` prints and the archive holds."""

import shlex
from typing import NamedTuple

from cleaner.api.objects import Obj, Ref
from cleaner.policy.freed import Freed
from cleaner.policy.key import CleanerKey
from cleaner.store.history.records import as_ref


class Record(NamedTuple):
    cleaner: CleanerKey
    batch: Obj
    fields: Obj

    @property
    def resource(self) -> Ref:
        return as_ref(self.fields["resource"])

    @property
    def objects(self) -> list[Obj]:
        """The record's own object, and those that went with it."""
        return [self.fields["resource"], *self.fields.get("goesWith", ())]

    @property
    def action(self) -> str:
        return str(self.fields["action"])

    @property
    def uncertain(self) -> bool:
        return bool(self.fields.get("uncertain"))

    @property
    def freed(self) -> Freed:
        return Freed.total(self.fields.get("freedIn", {}).values())

    def item(self, backup: Obj | None) -> Obj:
        batch, fields = self.batch, self.fields
        return {
            "time": batch["time"],
            "cleaner": str(self.cleaner),
            "generation": batch.get("generation"),
            "rule": batch.get("rule"),
            "runTime": batch.get("runTime"),
            "action": fields["action"],
            "uncertain": self.uncertain,
            "resource": fields["resource"],
            "goesWith": fields.get("goesWith", []),
            "goesWithCount": fields.get("goesWithCount", 0),
            "message": fields.get("message"),
            "code": fields.get("code"),
            "reason": fields.get("reason"),
            "actor": batch.get("actor"),
            "serviceAccount": batch.get("serviceAccount"),
            "approvedBy": batch.get("approvedBy"),
            "freed": self.freed.dump(),
            "backup": backup,
        }

    def restore_command(self, place: str | None = None, ref: Ref | None = None) -> str:
        """`place` is for a backup that is not where the Cleaner now says. `ref` is one that went with the object."""
        run = ["--run", self.batch.get("runTime", ""), *(("--from", place) if place else ())]
        named = target(ref or self.resource)
        if self.cleaner.namespace:  # Its own arguments have the namespace.
            named = named[:1]
        return shlex.join(["cleaner", "restore", *self.cleaner.arguments.split(), *run, *named])


def target(ref: Ref) -> list[str]:
    """The arguments that name an object, for our commands and for kubectl."""
    kind = ".".join(filter(None, (ref.kind.lower(), ref.group_kind[0])))
    return [f"{kind}/{ref.name}", *(("-n", ref.namespace) if ref.namespace else ())]
