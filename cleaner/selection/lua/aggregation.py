"""Runs `aggregatedSelection`, a script that sees all matches at once and chooses among them."""

from dataclasses import replace

from cleaner.api.errors import CleanerError
from cleaner.policy.match import Match
from cleaner.selection.lua.script import Script
from cleaner.selection.lua.script_output import OutputFilter
from cleaner.selection.rule import Reading


def aggregate(script: str, matches: list[Match], reading: Reading) -> list[Match]:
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
    return list(chosen.values())
