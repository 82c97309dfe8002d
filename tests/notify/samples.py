"""Builds sample Reports for the notification tests."""

from datetime import timedelta

from cleaner.api.objects import Ref
from cleaner.api.report import Entry, ReportSpec, new_report
from cleaner.notify.news import News
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest

HOSTILE = "@everyone <!channel> <@U1> <at>Ann</at> <@all> [x](https://evil.example) ``` *b* _i_ {{DATE(2027)}}"


def entry(name, state="Pending", *, days=None, namespace="shop", kind="ConfigMap", **more):
    ref = Ref(api_version="v1", kind=kind, namespace=namespace, name=name, uid=f"uid-{namespace}-{name}")
    return Entry(resource=ref, state=state, delete_after=days and NOW + timedelta(days=days), **more)


def news(*entries, failure=None, **spec):
    report = new_report("test", ReportSpec(run_time=NOW, resource_info=list(entries)))
    return News(load_cleaner(cleaner_manifest(**spec)), report if entries or not failure else None, failure, NOW)


def crowd(count=5000):
    """With text that grows when it is escaped or encoded."""
    return [entry(f"cm-{number}", days=1, message="<&>@_\U0001f9f9" * 30) for number in range(count)]
