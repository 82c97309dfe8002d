"""Works out what else would be deleted with an object, and whether any of that must be kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from cleaner.api.catalog import CLAIM, CONTAINER_KINDS, CRD, ENDPOINTS, NAMESPACE_KINDS, PROJECT, VOLUME, is_release
from cleaner.api.objects import GroupKind, Meta, Ref
from cleaner.policy.anchors import owned_in_doubt
from cleaner.policy.copies import without_copied_labels
from cleaner.policy.followers import FOLLOWER_KINDS
from cleaner.policy.inventories import INVENTORY_KINDS
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from cleaner.policy.propagation import propagation_policy
from cleaner.policy.reasons import Code, Reason
from cleaner.policy.removal import REQUEST, Removal, ScaleDown
from cleaner.policy.ties import Fault, Scope, Survey, Ties

# Dependents are read again by listing their kind, which also finds new ones, unless that would read more than this many
# objects for each of them. Then they are read by name.
LISTED_FOR_EACH = 50
UNKNOWN_CAUSE = ""  # Stands for a cause that nothing in a run can supply.
TOOLS_CHOICE = "?"  # Likewise, for a member that Argo CD or Flux may or may not delete.
NEVER = "never"  # A cause that nothing supplies, in a forecast either.
# Each due object of a chain of owners would walk all the rest. Below this depth, only the top of the chain does.
DEEPEST = 16
# Objects that share dependents walk them again and again, so each namespace may follow only so many references.
STEPS, STEPS_FOR_EACH_OBJECT = 500_000, 100


@dataclass(frozen=True, slots=True)
class Fallout:
    """The effect of deleting one object: `taken` is deleted with it, and `hold` is a reason not to delete it."""

    hold: Reason | None = None
    taken: tuple[Meta, ...] = ()
    # Dependents that survive only through other owners, each with those owners.
    spared: tuple[tuple[Ref, tuple[Ref, ...]], ...] = ()
    # `taken` has all that may go. Each of them surely goes once the objects with these keys have gone.
    causes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    removal: Removal = REQUEST
    read_again: bool = False
    parts: tuple[Meta, ...] = ()  # Of a Helm release: those of `taken` that get a request of their own.
    left: tuple[Ref, ...] = ()  # What Helm installed, and stays behind without a release.


NO_FALLOUT = Fallout()


def _held(code: Code, text: str) -> Fallout:
    return Fallout(Reason(code, text))


_DEEP = _held("Entangled", f"its dependents go more than {DEEPEST} levels deep, so it is left to go with its owner")
_SHARED = _held(
    "Entangled",
    "so many due objects in its namespace share dependents that this run cannot check them all; a later one may",
)


class Cascade:
    def __init__(self, ties: Ties, keeping: Keeping, due: Iterable[Meta]) -> None:
        self.survey, self._keeping, self._ties = ties.survey, keeping, ties
        self._going: set[str] = set()
        refs = [meta.ref for meta in due]
        self._going_by_itself = {ref.key for ref in refs}
        self._steps = Counter[str | None]()
        self._admitted: set[str] = set()  # Judging one of these again is not counted.
        self._spread([*refs, *ties.doomed])

    def fallout(self, match: Match, removal: Removal = REQUEST) -> Fallout:
        root, ties = match.meta.ref, self._ties
        if any(self._stays(owner, root) for owner in removal.unless_owned_by):
            return NO_FALLOUT
        taken: dict[str, Meta] = {}
        causes: dict[str, tuple[str, ...]] = {}
        spared: list[tuple[Ref, tuple[Ref, ...]]] = []
        queue, home = [(root, 0)], root.name if root.group_kind in NAMESPACE_KINDS else root.namespace
        counted = root.key not in self._admitted
        goes_with_owner = match.meta.owners and not self._living_owners(match.meta, root)
        for parent, depth in queue:
            if depth > DEEPEST and goes_with_owner:
                return _DEEP
            collects = parent is not root or removal is not REQUEST or not self._orphans(match.meta)
            if hold := self._unseen(parent, root, collects):
                return hold
            if parent is root and removal.scale_down:
                children = list(self._scaled_away(root, removal.scale_down))
            else:
                children = [(child, () if parent is root else (parent.key,)) for child in ties.contents(parent)]
                # Taking the finalizer off an Application stops what it was doing.
                for child, surely in () if parent is root and removal.already_deleted else ties.members(parent):
                    children.append((child, (TOOLS_CHOICE,) * (not surely) + (parent.key,) * (parent is not root)))
                for child in ties.dependents(parent) if collects else ():
                    if counted and parent is root and root.key not in self._admitted:
                        if self._steps[home] > STEPS + STEPS_FOR_EACH_OBJECT * len(self.survey.objects):
                            return _SHARED
                        self._admitted.add(root.key)
                    self._steps[home] += len(child.owners) * counted
                    if living := self._living_owners(child, parent):
                        spared.append((child.ref, living))
                    else:
                        owners = (found.ref.key for owner in child.owners if (found := ties.find(owner)))
                        children.append((child, (NEVER,) if ties.unresolvable(child) else (parent.key, *owners)))
            for child, needed in children:
                if child.ref.key not in taken and child.ref.key != root.key:
                    taken[child.ref.key], causes[child.ref.key] = child, needed
                    queue.append((child.ref, depth + 1))
        if removal is REQUEST and not (taken or spared or self._holds_others(root)):
            return NO_FALLOUT
        if reason := self._hold(match, removal, taken):
            return Fallout(reason)
        left = tuple(pair for pair in spared if pair[0].key not in taken)
        return Fallout(None, tuple(taken.values()), left, causes, removal)

    def also_going(self, refs: Iterable[Ref]) -> None:
        """These are deleted with an object that is due, though Kubernetes knows of no tie."""
        self._spread(list(refs))

    def scopes(self, root: Ref, fallout: Fallout) -> set[Scope]:
        """The parts of the cluster on which this fallout rests."""
        taken, scopes = [meta.ref for meta in fallout.taken if not is_release(meta.ref)], set[Scope]()
        for ref in (root, *taken):
            if ref.group_kind in NAMESPACE_KINDS:
                scopes.add(Scope(None, ref.name))
            elif ref.group_kind == CRD.group_kind and ref.name in self.survey.defines:
                scopes.add(Scope(self.survey.defines[ref.name], None))
        if fallout.removal.scale_down:
            scopes.add(Scope(CLAIM.group_kind, root.namespace))
        bound = [self._ties.volumes_of(ref) for ref in taken if ref.group_kind == CLAIM.group_kind]
        if not all(bound):
            scopes.add(Scope(VOLUME.group_kind, None))  # A PVC may have been bound since.
        volumes = (volume.ref for some in bound for volume in some)  # The reclaim policy may have changed.
        names: dict[tuple[GroupKind, str | None], set[str]] = defaultdict(set)
        for ref in (*taken, *volumes, *(ref for child, owners in fallout.spared for ref in (child, *owners))):
            names[ref.group_kind, ref.namespace].add(ref.name)
        for ref in (root, *taken):
            if inventory := self.survey.inventories.get(ref.key):
                # The list may have grown, and a member that the tool spared may have lost the reason.
                for group, name_of_kind, home, name in (ref.place, *inventory.listed):
                    names[(group, name_of_kind), home or None].add(name)
        for (kind, namespace), known in names.items():
            if scopes.isdisjoint({Scope(None, namespace), Scope(kind, None), Scope(kind, namespace)}):
                by_name = self._ties.count(kind, namespace) > LISTED_FOR_EACH * len(known)
                # Only the Endpoints of its own name go with a Service, so a list would find nothing new.
                by_name |= kind == ENDPOINTS.group_kind and len(known) == 1
                scopes.update(Scope(kind, namespace, name) for name in (known if by_name else [None]))
        return scopes

    def update(self, scopes: Iterable[Scope], fresh: Survey) -> None:
        """What was going stays so, since that can only keep more."""
        self._ties.replace(scopes, fresh)
        metas = fresh.objects.values()
        ownerless = (meta.ref for meta in metas if meta.owners and not self._living_owners(meta, meta.ref))
        self._spread([*ownerless, *self._ties.gone_or_going(metas)])

    def _hold(self, match: Match, removal: Removal, taken: Mapping[str, Meta]) -> Reason | None:
        root, named, holds = match.meta.ref, match.namespace_named, self._keeping.holds
        itself = removal is not REQUEST and (taken or not removal.scale_down)
        if itself and (
            why := holds(match.meta, deleting=True, namespace_named=named, kind_allowed=removal.already_deleted)
        ):
            return why._replace(text=f"{removal.doing} is a deletion: {why.text}")
        # Whoever deleted it has chosen that its dependents go too, unless they asked for Orphan.
        chosen = removal.already_deleted and not removal.orphaning
        claims = {
            (ref.namespace, ref.name)
            for ref in (root, *(meta.ref for meta in taken.values()))
            if ref.group_kind == CLAIM.group_kind
        }
        going = {root.place, *(meta.ref.place for meta in taken.values())}
        for key, child in taken.items():
            if child.copied_labels and any(ref and ref.place in going for ref in (child.follows, *child.owners)):
                child = without_copied_labels(child)  # The labels of their source are judged, and those are newer.
            allowed = chosen or self.survey.volumes.get(key) in claims or self.survey.ephemeral.get(key) in self._going
            inside = named and child.ref.namespace == root.namespace
            source = self._ties.find(child.owners[0]) if child.copied else None
            if why := holds(child, deleting=True, namespace_named=inside, kind_allowed=allowed, source=source):
                text = f"{removal.doing} would take {child.ref} with it: {why.text}"
                return why.passed_on(child.ref, "Dependent", text)
        return owned_in_doubt(match.meta, taken.values(), self._going_by_itself) if match.as_unused else None

    def _orphans(self, meta: Meta) -> bool:
        if meta.ref.group_kind == PROJECT.group_kind:
            return False  # OpenShift may not hand the policy on to the Namespace.
        return propagation_policy(self._keeping.spec, meta) == "Orphan"

    def _scaled_away(self, root: Ref, scale: ScaleDown) -> Iterator[tuple[Meta, tuple[str, ...]]]:
        """A PVC that is left from an earlier scale-down goes only if its Pod is still there, which can change."""
        for claim in self._ties.claims_named_after(root):
            if (found := scale.claim_names.fullmatch(claim.ref.name)) and int(found[1]) not in scale.after:
                yield claim, () if int(found[1]) in scale.before else (UNKNOWN_CAUSE,)

    def _unseen(self, parent: Ref, root: Ref, collects: bool) -> Fallout | None:
        """Holds `root` if something that goes with `parent` may be missing from the survey."""
        if fault := self._hiding_fault(parent, collects):
            return _held("ListFailed", f"kept for this run, since it may have a kept dependent: {fault.cause}")
        if self.survey.unchecked and self._holds_others(parent):
            subject = "it" if parent is root else f"{parent}, which would go with it,"
            kinds = ", ".join(self.survey.unchecked)
            return _held("Unchecked", f"{subject} may hold kept objects of kinds that cannot be listed: {kinds}")
        if parent.group_kind == CRD.group_kind and parent.name in self.survey.unserved:
            advice = "serve one to have it checked"
            return _held("Unchecked", f"{parent} serves no version, so it may hold kept objects; {advice}")
        return None

    def _holds_others(self, ref: Ref) -> bool:
        """Whether objects of any kind can go with it, though they name no owner."""
        unread = ref.group_kind in INVENTORY_KINDS and ref.key not in self.survey.objects
        return unread or ref.group_kind in CONTAINER_KINDS or ref.key in self.survey.inventories

    def _hiding_fault(self, parent: Ref, collects: bool) -> Fault | None:
        """Returns a failed list that could hide something deleted with `parent`. Any kind of object can be an owner."""
        for fault in self.survey.faults:
            if self._holds_others(parent) or (collects and (fault.namespaced or not parent.namespace)):
                return fault
            if parent.group_kind == CLAIM.group_kind and fault.what == VOLUME.kind:
                return fault
            if fault.what == FOLLOWER_KINDS.get(parent.group_kind):
                return fault
        return None

    def _spread(self, queue: list[Ref]) -> None:
        """Marks everything that is deleted when these are. An Orphan delete counts too, since it removes an owner."""
        for ref in queue:
            if ref.key not in self._going:
                self._going.add(ref.key)
                queue += (child.ref for child in self._ties.contents(ref))
                queue += (child.ref for child, _ in self._ties.members(ref))
                queue += (child.ref for child in self._ties.dependents(ref) if not self._living_owners(child, ref))

    def _stays(self, owner: Ref, dependent: Ref) -> bool:
        """The garbage collector goes by the kind, namespace and name as well as the UID."""
        found = self._ties.find(owner)
        if found is None or found.ref.key in self._going:
            return False
        same = (found.ref.group_kind, found.ref.name) == (owner.group_kind, owner.name)
        return same and found.ref.namespace in (None, dependent.namespace)

    def _living_owners(self, child: Meta, parent: Ref) -> tuple[Ref, ...]:
        found = (self._ties.find(owner) for owner in child.owners if self._stays(owner, child.ref))
        return tuple(meta.ref for meta in found if meta and meta.ref.key != parent.key)
