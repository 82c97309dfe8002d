"""The actions that a run can take on an object that is due. Each is one module that follows `protocol.Action`."""

from cleaner.actions.delete import Delete
from cleaner.actions.protocol import Action
from cleaner.actions.transform import Transform
from cleaner.api.cleaner import CleanerSpec

__all__ = ["Action", "action_of"]


def action_of(spec: CleanerSpec) -> Action:
    """Returns the Cleaner's action. For a Scan, it is the one that the Cleaner would take, which its Report shows."""
    return Transform(spec) if spec.transforms else Delete(spec)
