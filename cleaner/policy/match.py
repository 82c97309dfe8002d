"""A Match is what selection passes to policy for each object."""

from dataclasses import dataclass

from cleaner.api.objects import Kind, Meta, Obj


@dataclass(slots=True)
class Match:
    """An object that matched, or on which the rule failed."""

    kind: Kind
    meta: Meta
    message: str | None = None
    error: str | None = None
    # A selector names the object's namespace, which lifts the protection of system namespaces.
    namespace_named: bool = False
    # The whole object, held only for a script over all matches, a Transform or a backup.
    obj: Obj | None = None
    # What a Transform makes of it.
    wanted: Obj | None = None
    # Who may be using the object, although nothing names it.
    doubt: str | None = None

    @property
    def key(self) -> str:
        return self.meta.ref.key
