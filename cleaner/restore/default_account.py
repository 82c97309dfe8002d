"""Restores a Namespace's default ServiceAccount, which a controller has always created again before we can."""

from cleaner.actions.fresh import fresh
from cleaner.api.objects import Obj, Ref

_LISTS = ("imagePullSecrets", "secrets")
_AUTOMOUNT = "automountServiceAccountToken"


def is_default_account(ref: Ref) -> bool:
    return (ref.group_kind, ref.name) == (("", "ServiceAccount"), "default")


def is_blank(account: Obj) -> bool:
    return not any(key in account for key in (*_LISTS, _AUTOMOUNT))


def filled_in(live: Obj, copy: Obj) -> Obj:
    """Adds to `live` what only the copy has. Where both have a value, the newer one stays."""
    old, new = fresh(copy), live | {"metadata": dict(live["metadata"])}
    for key in ("labels", "annotations"):
        if values := old["metadata"].get(key, {}) | (live["metadata"].get(key) or {}):
            new["metadata"][key] = values
    for key in _LISTS:
        present = live.get(key) or []
        if added := [item for item in old.get(key) or () if item not in present]:
            new[key] = present + added
    return ({_AUTOMOUNT: old[_AUTOMOUNT]} if _AUTOMOUNT in old else {}) | new
