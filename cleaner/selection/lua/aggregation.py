"""Runs `aggregatedSelection`, a script that sees all matches at once and chooses among them."""

from dataclasses import replace

from cleaner.api.errors import CleanerError
from cleaner.api.objects import TOO_DEEP
from cleaner.policy.match import Match
from cleaner.selection.holding import Holding
from cleaner.selection.lua.script import Script
from cleaner.selection.lua.script_output import OutputFilter
from cleaner.selection.rule import Reading


def aggregate(script: str, matches: list[Match], reading: Reading) -> list[Match]:
    """An object that is too deep to judge is Unknown, and so is whatever the script chooses in its namespace."""
    deep = [match for match in matches if match.too_deep]
    chosen = _choose(script, [match for match in matches if not match.too_deep], reading)
    if not deep:
        return chosen
    # The selectors may or may not match those objects, so a choice elsewhere must hold both ways.
    either_way = {match.key for match in _choose(script, matches, reading)}
    homes = {match.meta.ref.namespace: match.meta.ref for match in deep}
    for number, match in enumerate(chosen):
        near = homes.get(match.meta.ref.namespace) or homes.get(None)
        if near or match.key not in either_way:
            error = f"aggregatedSelection: the choice may depend on {near or deep[0].meta.ref}, which {TOO_DEEP}"
            chosen[number] = replace(match, message=None, error=error)
    return chosen + deep


def _choose(script: str, matches: list[Match], reading: Reading) -> list[Match]:
    """The script only names objects. Whatever else it changes in them is dropped."""
    objects = [match.obj for match in matches if match.obj]
    given = {match.meta.ref.place: match for match in matches}
    output_filter = OutputFilter(objects, script)
    chosen: dict[str, Match] = {}
    for item in Script("aggregatedSelection", script, reading).once(objects, output_filter):
        api_version, kind, namespace, name, uid, message = (part or "" for part in item)
        match = given.get((api_version.rpartition("/")[0], kind, namespace, name))
        if match is None or uid not in ("", match.meta.ref.uid):
            named = output_filter(f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}")
            raise CleanerError(
                f"aggregatedSelection: the script returned an object that it was not given, {named}; "
                "return items of resources, with their apiVersion, kind and metadata"
            )
        chosen.setdefault(match.key, replace(match, message=output_filter(message) if message else match.message))
        if message and (holding := Holding.of(reading)):
            holding.hold_choice(chosen[match.key])
    return list(chosen.values())
