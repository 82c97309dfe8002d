"""Why an entry has its state: a code for programs, and a sentence for people.

The codes are public, so a released code keeps its name and its state. docs/reference.md is generated from the table.
"""

from datetime import datetime
from typing import Literal, NamedTuple

from cleaner.api.objects import Ref
from cleaner.api.report import KeptBy, State

Code = Literal[
    "Waiting",
    "Changed",
    "Marker",
    "Protected",
    "Dependent",
    "NoBackup",
    "MayBeInUse",
    "Recreated",
    "Unchecked",
    "ListFailed",
    "Entangled",
    "OutOfScope",
    "NewestGone",
    "NotReplaceable",
    "Managed",
    "HelmHooks",
    "HelmBusy",
    "OutsideNamespace",
    "Due",
    "NoChange",
    "Paused",
    "Suspended",
    "OutsideWindow",
    "BlastRadius",
    "Stopped",
    "Postponed",
    "MaybeTransformed",
    "Deleted",
    "WithOwner",
    "AlreadyGone",
    "Transformed",
    "Replaced",
    "Refused",
    "AnswerLost",
    "BackupFailed",
    "Immutable",
    "ReplaceLost",
    "Unfinished",
    "Error",
    "RuleFailed",
]

CODES: dict[Code, tuple[State, str]] = {
    "Waiting": ("Pending", "A condition does not pass yet."),
    "Changed": ("Pending", "The object changed, came into use or went during the run. Its history starts again."),
    "Marker": ("Kept", "A marker on the object or for its Namespace keeps it, or its propagation policy is unknown."),
    "Protected": ("Kept", "Its kind or its namespace is protected."),
    "Dependent": ("Kept", "Deleting it would take a kept or protected object with it."),
    "NoBackup": ("Kept", "The backup that the Cleaner asks for cannot hold it, or something that would go with it."),
    "MayBeInUse": ("Kept", "Nothing names it, but something may well use it."),
    "Recreated": ("Kept", "It has come back as often as maxRecreations allows."),
    "Unchecked": ("Kept", "Its Namespace, or objects that it may contain, cannot be read."),
    "ListFailed": ("Kept", "A list that could show a kept dependent failed in this run. The next run tries again."),
    "Entangled": ("Kept", "Its dependents go too deep, or are shared with too many others, to be checked in this run."),
    "OutOfScope": ("Kept", "Its Namespace was relabelled during the run, and namespaceSelector no longer matches."),
    "NewestGone": ("Kept", "An object that keepNewest spared went during the run. The next run chooses again."),
    "NotReplaceable": ("Kept", "A Transform needs a replace, and the object might not be created again."),
    "Managed": ("Kept", "Argo CD, Flux or Helm manages it, and it must be removed through that tool."),
    "HelmHooks": ("Kept", "The Helm release has delete hooks, and skipHelmHooks is not set."),
    "HelmBusy": ("Kept", "The Helm release is in the middle of an operation, or was changed during the run."),
    "OutsideNamespace": ("Kept", "A NamespacedCleaner selects it, and deleting it would reach outside the namespace."),
    "Due": ("Eligible", "Every condition passes and nothing keeps it. Only entries with this code are acted on."),
    "NoChange": ("Eligible", "The Transform would change nothing."),
    "Paused": ("Eligible", "It is due, but cleaning is paused or in a freeze."),
    "Suspended": ("Eligible", "It is due, but the Cleaner is suspended."),
    "OutsideWindow": ("Eligible", "It is due, but the Cleaner's windows are closed."),
    "BlastRadius": ("Eligible", "It is due, but more objects are due than blastRadiusLimit allows."),
    "Stopped": ("Eligible", "It is due, but the run stopped before it got to it."),
    "Postponed": ("Eligible", "It is due, but requests in its namespace kept failing. The next run tries again."),
    "MaybeTransformed": ("Eligible", "An interrupted attempt at this run may have transformed it already."),
    "Deleted": ("Deleted", "The run deleted it. It may still be terminating."),
    "WithOwner": ("Deleted", "It goes with its owner, its Namespace or another object that the run removed."),
    "AlreadyGone": ("Deleted", "Something else deleted it first."),
    "Transformed": ("Transformed", "The run updated it."),
    "Replaced": ("Transformed", "The run deleted it and created it again with the change."),
    "Refused": ("Failed", "The API server refused the request, or did not answer."),
    "AnswerLost": ("Failed", "The answer to the request was lost, so it may have taken effect."),
    "BackupFailed": ("Failed", "Its backup could not be stored, so it was left alone."),
    "Immutable": ("Failed", "The Transform changes an immutable field, and forceReplace is not set."),
    "ReplaceLost": ("Failed", "A replace deleted it and could not create it again. `cleaner restore` brings it back."),
    "Unfinished": ("Failed", "Only a part of the Helm release was deleted. The next run goes on."),
    "Error": ("Failed", "Something else went wrong, and the reason says what."),
    "RuleFailed": ("Unknown", "The rule or the Transform failed on it, so it is left alone."),
}
# The first sentence of each, for a reason that may quote nothing.
MEANINGS: dict[str | None, str] = {
    code: meaning[0].lower() + meaning[1:].partition(". ")[0].removesuffix(".") for code, (_, meaning) in CODES.items()
}


class Reason(NamedTuple):
    code: Code
    text: str
    until: datetime | None = None  # When it ends by itself, as a keep-until marker does.
    lingers: bool = False  # It is deleted, and may still be there.
    inferred: bool = False  # It is gone, but the answer was lost, so someone else may have deleted it.
    by: KeptBy | None = None  # The marker that keeps it.
    along: Ref | None = None  # The kept object that it would take with it.

    @property
    def state(self) -> State:
        return CODES[self.code][0]

    def passed_on(self, kept: Ref, code: Code, text: str) -> "Reason":
        """The reason of an object that would take `kept` along, where this is the reason of `kept`."""
        by = self.by and KeptBy(marker=self.by.marker, resource=self.by.resource or kept)
        return Reason(code, text, self.until, by=by, along=kept)


def not_acted_on(code: Code, why: str) -> Reason:
    return Reason(code, f"due, but not acted on: {why}")
