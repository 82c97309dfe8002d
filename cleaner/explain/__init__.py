"""Answers "will my object be deleted?" for `cleaner explain` and the dashboard. It writes nothing."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from cleaner.api import names
from cleaner.api.catalog import (
    CLAIM,
    CONTAINER_KINDS,
    CRD,
    NAMESPACE,
    NAMESPACE_KINDS,
    PROJECT,
    RELEASE,
    VOLUME,
    UnknownKind,
)
from cleaner.api.errors import CleanerError
from cleaner.api.namespaced_report import namespace_of
from cleaner.api.objects import Kind, Obj, Ref, meta_of, ref_of
from cleaner.api.resource_selector import ResourceSelector
from cleaner.explain.answer import Explanation, Standing
from cleaner.explain.appliers import Appliers
from cleaner.explain.conclusion import conclude
from cleaner.explain.gone import explain_gone
from cleaner.explain.local import explain_locally
from cleaner.explain.recorded import once_served, past_of
from cleaner.explain.refusals import naming_the_namespace
from cleaner.explain.standing import Inquiry
from cleaner.forecast.cleaners import Question, compares_matches, forecast, reads_users
from cleaner.forecast.entrant import Reports
from cleaner.forecast.future import Future
from cleaner.forecast.lineup import Lineup
from cleaner.forecast.local import local_after
from cleaner.helm.ownership import owning_release
from cleaner.helm.records import history, revision_named
from cleaner.installed import Listed
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.markers import NAMESPACE_RIGHTS, Markers
from cleaner.selection.scope import selects
from cleaner.store.history.items import target

MOST_ANCESTORS = 50
_LAST = ("NoMatch", "Invalid")


def explain(
    cluster: Cluster,
    kind: Kind,
    namespace: str | None,
    name: str,
    now: datetime,
    *,
    operator_namespace: str | None = None,
    reports: Reports | None = None,
    vetted_only: bool = False,
) -> Explanation:
    """`reports` reads a Cleaner's Report, for a caller that caches them. See also `Listed.check_vetted`."""
    ref, notes = Ref(api_version=kind.api_version, kind=kind.kind, namespace=namespace, name=name), list[str]()
    try:
        lineup = Lineup.of_cluster(cluster, operator_namespace, namespace=namespace_of(ref))
    except ApiError as refusal:
        with naming_the_namespace(refusal, namespace_of(ref)):
            local = local_after(refusal, cluster, namespace_of(ref), now)
        return _with_commands(explain_locally(cluster, kind, ref, local), ref)
    source, marked = Future(cluster, keeps=True), False
    cleaners, reports = list(lineup.cleaners.values()), reports or lineup.report
    question = Question(now, operator_namespace=operator_namespace, vetted_only=vetted_only)
    inquiry = Inquiry(source, reports, question)
    selecting = [listed for listed in cleaners if listed.selects(kind.group_kind)]
    try:
        obj = cluster.get(kind, namespace, name)
    except ApiError as error:
        if error.code != 403:
            raise
        standings = [each for listed in selecting if (each := inquiry.reported(listed, ref))]
        concerned = _concerned(cleaners, [ref, *_namespace_of(kind, ref)])
        question = replace(question, asked_for={listed.name for listed in concerned}, reports_only=True)
        found = conclude(ref, standings, forecast(source, concerned, reports, question), concerned)
        found.notes.insert(0, f"this is from the last Reports alone, since the object cannot be read: {error}")
        if not found.cleaners:
            found.outlook, found.answer = "Uncertain", f"{ref} cannot be read, and is in no Report."
            found.sure = False
            found.traces = [trace for trace, _ in reversed(past_of(cluster, ref, now).traces)]
            if last := next((trace for trace in found.traces if trace.deleted), None):
                found.answer += f" Cleaner {last.cleaner} deleted an object of this name."
    else:
        if obj is None:
            return explain_gone(cluster, ref, cleaners, reports, now)
        standings = [inquiry.standing(listed, kind, obj)[0] for listed in selecting]
        about = [ref_of(obj), *_namespace_of(kind, ref)]
        appliers = Appliers(cluster)
        standings += _through_ancestors(cluster, inquiry, cleaners, kind, obj, notes, about, appliers)
        concerned = _concerned(cleaners, about)
        narrow = not any(map(_depends_on_the_rest, concerned)) and all(one.code != "Dependent" for one in standings)
        question = replace(question, asked_for={listed.name for listed in concerned}, about=about, narrow=narrow)
        played = forecast(source, concerned if narrow else cleaners, reports, question)
        marked = any(until is None for _, _, until in Markers((), now).on(meta_of(obj)))
        found = conclude(ref_of(obj), standings, played, concerned, marked=marked)
        found.notes += notes
        if meta_of(obj).terminating:
            finalizers = ", ".join(obj["metadata"].get("finalizers") or ())
            found.outlook, found.delete_after = "Going", None
            found.answer = f"{ref} is already being deleted{f', and waits for {finalizers}' * bool(finalizers)}."
            found.traces = explain_gone(cluster, found.resource, cleaners, reports, now).traces
            return found
        if at_work := appliers.at_work_on(obj):
            found.outlook, found.delete_after = "Going" if at_work[1] else "Uncertain", None
            found.sure = found.sure and found.outlook == "Going"
            found.answer = (
                f"{ref} {'is about to' if at_work[1] else 'may'} go with {at_work[0]}, which is being deleted."
            )
            return found
    if not (lineup.whole or marked) and (kind.namespaced or kind.group_kind == VOLUME.group_kind):
        found.notes += lineup.notes
        found.sure = False
        if found.outlook == "Staying":
            found.outlook = "Uncertain"
            found.answer = f"{ref} is not deleted by the Cleaners that you can read, but a NamespacedCleaner may do so."
    return _with_commands(found, ref)


def _with_commands(found: Explanation, ref: Ref) -> Explanation:
    found.commands = _saving_commands(ref, found.cleaners)
    if ref.group_kind in NAMESPACE_KINDS and any(command.startswith("kubectl") for command in found.commands):
        found.notes.append(NAMESPACE_RIGHTS)
    return found


def explain_unserved(
    cluster: Cluster, word: str, namespace: str | None, name: str, now: datetime
) -> Explanation | None:
    """For a kind that the cluster does not serve, since its CRD may have been deleted. None if it has no record."""
    if (ref := once_served(cluster, word, namespace, name, now)) is None:
        return None
    lineup = Lineup.of_cluster(cluster, None)
    return explain_gone(cluster, ref, list(lineup.cleaners.values()), lineup.report, now)


def _concerned(cleaners: list[Listed], refs: list[Ref]) -> list[Listed]:
    """The valid Cleaners that select one of these kinds, in that namespace."""

    def may_select(selector: ResourceSelector, ref: Ref) -> bool:
        group = selector.group if "group" in selector.model_fields_set else None
        there = selector.namespace_selector or selector.namespace in (None, ref.namespace or ref.name)
        return bool(there) and selects(selector.kind, group, ref.group_kind)

    return [
        listed
        for listed in cleaners
        if listed.cleaner
        and any(
            may_select(one, ref) for one in listed.cleaner.spec.resource_policy_set.resource_selectors for ref in refs
        )
    ]


def _depends_on_the_rest(listed: Listed) -> bool:
    """Whether what all Cleaners do to other objects can change what this one does to the object."""
    cleaner = listed.cleaner
    if cleaner is None or cleaner.spec.action == "Scan" or cleaner.spec.suspend:
        return False
    return bool(cleaner.spec.blast_radius_limit) or compares_matches(cleaner) or reads_users(cleaner)


def _through_ancestors(
    cluster: Cluster,
    inquiry: Inquiry,
    cleaners: list[Listed],
    kind: Kind,
    obj: Obj,
    notes: list[str],
    about: list[Ref],
    appliers: Appliers,
) -> Iterator[Standing]:
    """Checks the object's owners, Namespace and CRD, since deleting one of them can delete the object too.

    `about` gets each one that exists.
    """
    deleting = [listed for listed in cleaners if listed.action and listed.action.removes]
    uninstalling = [listed for listed in deleting if listed.selects(RELEASE.group_kind)]
    key, queue, seen = ref_of(obj).key, [*_parents(kind, obj), *appliers.of(obj, notes)], {ref_of(obj).place}
    if kind is RELEASE and deleting:  # A HelmRelease lists its records.
        for record in history(cluster, ref_of(obj).namespace, ref_of(obj).name)[-1:]:
            queue += appliers.of(record, notes)
    for ref in queue:
        selecting = [listed for listed in deleting if listed.selects(ref.group_kind)]
        container = ref.group_kind in CONTAINER_KINDS
        # A container has no owner worth a request, but it may be a member of a release.
        worth_reading = (selecting or uninstalling) if container or ref.group_kind == RELEASE.group_kind else deleting
        if ref.place in seen or len(seen) > MOST_ANCESTORS or not worth_reading:
            continue
        seen.add(ref.place)
        try:
            parent_kind = cluster.kind(*ref.group_kind)
            parent = cluster.get(parent_kind, ref.namespace, ref.name)
        except UnknownKind as error:
            notes += [] if container else [f"it could also go with {ref}, which cannot be read: {error}"]
            continue
        except CleanerError as error:
            notes.append(f"it could also go with {ref}, which cannot be read: {error}")
            continue
        if parent is None or ref.uid not in (None, ref_of(parent).uid):
            continue
        queue += [*_parents(parent_kind, parent), *appliers.of(parent, notes)]
        about += [ref_of(parent)] if all(known.place != ref_of(parent).place for known in about) else []
        for listed in selecting:
            standing, fallout = inquiry.standing(listed, parent_kind, parent)
            itself = ref_of(parent).key == key  # A Project and its Namespace have one UID.
            spared = standing.open and not itself and all(meta.ref.key != key for meta in fallout.taken)
            if spared and not standing.saw_all:
                standing.state, standing.code = "Unchecked", None
                standing.reason = f"{ref} matches, and may take it along"
            if standing.state not in _LAST and not (spared and standing.saw_all):
                standing.through = ref_of(parent)
                yield standing


def _parents(kind: Kind, obj: Obj) -> Iterator[Ref]:
    meta = meta_of(obj)
    yield from meta.owners
    if release := owning_release(obj) or (
        (record := revision_named(meta.ref)) and (meta.ref.namespace, record.release)
    ):
        yield Ref(api_version=RELEASE.api_version, kind=RELEASE.kind, namespace=release[0], name=release[1])
    yield from _namespace_of(kind, meta.ref)
    if "." in kind.group:
        yield Ref(api_version=CRD.api_version, kind=CRD.kind, name=f"{kind.plural}.{kind.group}")
    if kind.group_kind == VOLUME.group_kind and (claim := (obj.get("spec") or {}).get("claimRef")):
        yield Ref(api_version="v1", kind=CLAIM.kind, namespace=claim.get("namespace"), name=claim.get("name", ""))


def _namespace_of(kind: Kind, ref: Ref) -> Iterator[Ref]:
    if namespace := (ref.name if kind.group_kind in NAMESPACE_KINDS else ref.namespace):
        homes = (each for each in (NAMESPACE, PROJECT) if each.group_kind != kind.group_kind)
        yield from (Ref(api_version=each.api_version, kind=each.kind, name=namespace) for each in homes)


def _saving_commands(ref: Ref, standings: list[Standing]) -> list[str]:
    """A keep marker does not stop a Transform."""
    threats = {
        standing.transforms for standing in standings if standing.open or standing.uncertain or standing.delete_after
    }
    commands = [["cleaner", "keep", *target(ref)]] if False in threats else []
    commands += [["kubectl", "annotate", "--overwrite", *target(ref), f"{names.IGNORE}=true"]] * (True in threats)
    return list(map(shlex.join, commands))
