"""The actions that a run can take on an object that is due. Each is one module that follows `protocol.Action`."""

from cleaner.actions.delete import Delete
from cleaner.actions.protocol import Action
from cleaner.actions.transform import Transform
from cleaner.actions.uninstall import Uninstall
from cleaner.api.catalog import RELEASE
from cleaner.api.cleaner import CleanerSpec

__all__ = ["Action", "action_of"]


def action_of(spec: CleanerSpec) -> Action:
    """Returns the Cleaner's action. For a Scan, it is the one that the Cleaner would take, which its Report shows."""
    if spec.transforms:
        return Transform(spec)
    selectors = spec.resource_policy_set.resource_selectors
    return Uninstall(spec) if any((one.group, one.kind) == RELEASE.group_kind for one in selectors) else Delete(spec)
