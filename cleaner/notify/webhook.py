"""Builds the Webhook notification's JSON. It is a public format: within a version, fields are only ever added."""

import secrets
from itertools import chain

import orjson

from cleaner.api.objects import Obj, Ref
from cleaner.api.report import Entry, summarise
from cleaner.api.text import plain
from cleaner.api.times import format_time
from cleaner.notify.markup import inert
from cleaner.notify.message import Message, compose
from cleaner.notify.news import News
from cleaner.notify.post import Post
from cleaner.notify.postponing import command_for, how_to_postpone
from cleaner.notify.secret import Settings

VERSION = 1
MAX_BYTES = 1_000_000  # Just under what nginx and many others take by default.
TEXT_CHARACTERS = 4000


def webhook(news: News, settings: Settings) -> Post:
    headers = settings.bearer("WEBHOOK_TOKEN") if settings.optional("WEBHOOK_TOKEN") else {}
    text = compose(news, lambda text: len(inert(text, news.link)) <= TEXT_CHARACTERS)
    document, listed = _document(news, text)
    # Some receivers read only the text, and others only the entries.
    return Post(settings.url("WEBHOOK_URL"), document, headers, named=text.named & listed)


def _document(news: News, text: Message) -> tuple[Obj, set[str]]:
    """Also returns the keys of the entries that fit."""
    entries, keys, at_risk = list[Obj](), set[str](), set(map(id, news.at_risk))
    document = {
        "version": VERSION,
        "id": secrets.token_hex(16),
        "cleaner": str(news.key),
        **_present({"cluster": news.origin.cluster, "dashboard": news.link, "owner": news.owner}),
        **_present({"part": news.part if news.part > 1 else None, "invalid": news.invalid or None}),
        "action": news.cleaner.spec.action,
        "runTime": format_time(news.run_time),
        "failure": plain(news.failure, 4000) if news.failure else None,
        "summary": summarise(news.entries).model_dump(exclude={"terminating"}) if news.report else None,
        # Many chats take a webhook's `text` and render it.
        "text": inert(text, news.link),
        **_present({"alsoSelectedBy": None if news.owner else news.report and news.report.spec.also_selected_by}),
        "howToKeep": how_to_postpone(news),
        "entries": entries,
        "omitted": len(news.entries),
    }
    room, urgent = MAX_BYTES - len(orjson.dumps(document)), list(chain(*news.topics.values()))
    listed = set(map(id, urgent))
    for entry in chain(urgent, (entry for entry in news.entries if id(entry) not in listed)):
        command = command_for(news, entry) if id(entry) in at_risk else None
        shown = _entry(entry) | _present({"change": news.changes.get(entry.resource.key), "command": command})
        room -= len(orjson.dumps(shown)) + 1
        if room < 0:
            break
        entries.append(shown)
        keys.add(entry.resource.key)
    return document | {"omitted": len(news.entries) - len(entries)}, keys


def _entry(entry: Entry) -> Obj:
    """Copies fields one by one, so that a backup of the object, or a field added to Entry later, is never sent."""
    return _present(
        {
            "resource": _ref(entry.resource),
            "state": entry.state,
            "code": entry.code,
            "reason": entry.reason,
            "message": entry.message,
            "firstOccurrence": entry.first_occurrence and format_time(entry.first_occurrence),
            "occurrences": entry.occurrences,
            "deleteAfter": entry.delete_after and format_time(entry.delete_after),
            "goesWith": entry.goes_with and _ref(entry.goes_with),
            "deletedBy": entry.deleted_by,
            "assumes": entry.assumes,
            "keptUntil": entry.kept_until and format_time(entry.kept_until),
            "owner": entry.owner,
            "notifiedAt": entry.notified_at and format_time(entry.notified_at),
        }
    )


def _ref(ref: Ref) -> Obj:
    place = {"apiVersion": ref.api_version, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name}
    return _present(place | {"uid": ref.uid})


def _present(fields: Obj) -> Obj:
    return {key: value for key, value in fields.items() if value is not None}
