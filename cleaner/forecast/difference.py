"""Compares two forecasts of the same objects."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from cleaner.api.objects import Ref
from cleaner.forecast.fates import Fate, Forecast
from cleaner.forecast.leftovers import leftovers
from cleaner.installed import Listed
from cleaner.policy.reviewed_rule import rule_digest


class Difference(NamedTuple):
    """None means that the object stays as it is."""

    resource: Ref
    before: Fate | None
    after: Fate | None

    @property
    def fate(self) -> Fate:
        """The new one, if there is one."""
        found = self.after or self.before
        assert found is not None
        return found

    @property
    def sooner(self) -> bool:
        """Whether it goes earlier, or goes where it would have stayed."""
        return self.after is not None and (self.before is None or self.after.at < self.before.at)


def deletions(before: Forecast, after: Forecast) -> list[Difference]:
    return _differences(before.going, after.going)


def transforms(before: Forecast, after: Forecast) -> list[Difference]:
    """Compares when objects are transformed, and not into what."""
    first, second = (
        {f"{one.cleaner} {one.resource.key}": one for one in each.transforms if not one.hold}
        for each in (before, after)
    )
    return _differences(first, second)


def _differences(before: Mapping[str, Fate], after: Mapping[str, Fate]) -> list[Difference]:
    """What will go sooner comes first."""
    found = [
        Difference(fate.resource, before.get(key), after.get(key))
        for key, fate in {**after, **before}.items()
        if _time(before.get(key)) != _time(after.get(key))
    ]
    return sorted(found, key=lambda one: not one.sooner)


def _time(fate: Fate | None) -> datetime | None:
    return fate.at if fate else None


def doubts(old: Listed | None, new: Listed, after: Forecast) -> Iterator[str]:
    """Why applying this Cleaner may change more than the forecasts show."""
    assert new.cleaner is not None
    spec, before = new.cleaner.spec, old.cleaner.spec if old and old.cleaner else None
    if old and (fields := ", ".join(leftovers(old.manifest, new.cleaner))):
        yield f"{new.name} was played without {fields}, which someone set in the cluster and kubectl apply would keep"
    unknown = after.blind.get(new.name) or after.swayed.get(new.name)
    same = before and (rule_digest(before), before.action, before.suspend) == (
        rule_digest(spec),
        spec.action,
        spec.suspend,
    )
    if unknown and not same and spec.action != "Scan" and not spec.suspend:
        yield f"{new.name} may delete or change more than is shown: {unknown}"
