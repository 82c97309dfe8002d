"""Judges a Helm release: what goes with it, and what keeps it as a whole.

Its parts are its members and its records. Each gets a request of its own, and has dependents of its own.
"""

from collections.abc import Sequence
from dataclasses import replace

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import Meta, Ref
from cleaner.api.text import plain
from cleaner.helm.inventory import Inventory
from cleaner.helm.ownership import FLUX_LABEL
from cleaner.helm.records import revision_named
from cleaner.policy.cascade import Cascade, Fallout
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from cleaner.policy.members import Members
from cleaner.policy.reasons import Reason

NAMES_SHOWN = 10
_STAYS = "; of what Helm installed, this stays behind: "
_AT_REST = ("deployed", "failed", "uninstalled")
_BY_FLUX = Reason("Managed", "Flux manages it, and would install it again; remove its HelmRelease instead")


def in_operation(release: Meta) -> Reason | None:
    if (phase := release.labels.get("status", "deployed")) in _AT_REST:
        return None
    advice = "if no Helm command is at work on it, end that with helm rollback or helm uninstall"
    return Reason("HelmBusy", f"it is in the middle of a Helm operation ({plain(phase, 63)}); {advice}")


def changed_by_helm(record: Meta) -> Reason:
    return Reason("HelmBusy", f"Helm changed it during the run ({_revision(record)}); the next run judges it again")


def record_hold(meta: Meta) -> Reason | None:
    """For a Secret that matched by accident. `helm install --labels` puts its labels on the records alone."""
    if not (revision := revision_named(meta.ref)) or meta.labels.get("owner") != "helm":
        return None
    return Reason(
        "Managed",
        f"it is a record of the Helm release {revision.release}, whose objects would be left without one; "
        "to uninstall the release, select {group: helm.sh, kind: Release}",
    )


def release_hold(spec: CleanerSpec, release: Meta, inventory: Inventory) -> Reason | None:
    contents = inventory.contents
    if inventory.records and _revision(inventory.records[-1]) != _revision(release):
        return changed_by_helm(inventory.records[-1])
    if contents.by_flux or FLUX_LABEL in release.labels:
        return _BY_FLUX
    if contents.namespace != (release.ref.namespace or "default"):
        text = "its records are stored apart from its namespace, as Flux's storageNamespace does"
        return Reason("Managed", f"{text}; remove it with the tool that installed it")
    if contents.delete_hooks and not (spec.delete_options and spec.delete_options.skip_helm_hooks):
        advice = "use helm uninstall, or set deleteOptions.skipHelmHooks to uninstall it without them"
        return Reason("HelmHooks", f"it has delete hooks, which only Helm runs; {advice}")
    return None


def release_fallout(
    cascade: Cascade, members: Members, keeping: Keeping, release: Match, inventory: Inventory, only: Ref | None = None
) -> Fallout:
    """With `only`, it covers just that part, and has no parts if the release has let go of it."""
    contents, records = inventory.contents, inventory.records
    if only:
        contents = replace(contents, listed=tuple(one for one in contents.listed if one.name == only.name))
    if hold := members.unread(contents):
        return Fallout(hold)
    going, staying = members.of(release.meta.ref.name, contents)
    if any(FLUX_LABEL in meta.labels for meta in going):
        return Fallout(_BY_FLUX)
    parts = {meta.ref.key: meta for meta in (*going, *records) if only is None or meta.ref.place == only.place}
    cascade.also_going(meta.ref for meta in parts.values())
    taken, spared = dict(parts), dict[Ref, tuple[Ref, ...]]()
    causes: dict[str, tuple[str, ...]] = dict.fromkeys(parts, ())
    for part in parts.values():
        named = release.namespace_named and part.ref.namespace == release.meta.ref.namespace
        match = Match(release.kind, part, namespace_named=named)
        if why := keeping.reason(match, deleting=True):
            text = f"deleting it would take {part.ref} with it: {why.text}"
            return Fallout(why.passed_on(part.ref, "Dependent", text))
        below = cascade.fallout(match)
        if below.hold:
            return below
        for meta in below.taken:
            taken.setdefault(meta.ref.key, meta)
            causes.setdefault(meta.ref.key, below.causes[meta.ref.key])
        spared |= dict(below.spared)
    surviving = tuple(pair for pair in spared.items() if pair[0].key not in taken)
    left = tuple(meta.ref for meta in staying)
    return Fallout(None, tuple(taken.values()), surviving, causes, parts=tuple(parts.values()), left=left)


def with_what_stays(reason: Reason, left: Sequence[Ref]) -> Reason:
    """Replaces what the reason has said of that so far."""
    if _STAYS in reason.text:
        reason = reason._replace(text=reason.text.partition(_STAYS)[0])
    if not left:
        return reason
    names = ", ".join(map(str, left[:NAMES_SHOWN])) + f" and {len(left) - NAMES_SHOWN:,} more" * (
        len(left) > NAMES_SHOWN
    )
    return reason._replace(text=f"{reason.text}{_STAYS}{names}")


def _revision(meta: Meta) -> str:
    """Of a Release or a record. Every Helm operation changes it, and a marker does not."""
    return f"revision {plain(meta.labels.get('version', ''), 63)}, {plain(meta.labels.get('status', ''), 63)}"
