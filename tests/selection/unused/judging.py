"""Asks what `unused` makes of one object among manifests."""

from cleaner.api.objects import ref_of
from cleaner.kube.manifests import Manifests
from cleaner.scan import scan
from cleaner.selection.unused.kinds import GROUPS
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest

USED, DOUBT, WASTE = "in use", "MayBeInUse", "waste"


def entries(kind, objects):
    selector = {"group": GROUPS[kind], "kind": kind, "unused": True}
    protected = ["Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition"]
    cleaner = cleaner_manifest(selector, action="Scan", allowProtectedKinds=protected)
    return scan(load_cleaner(cleaner), Manifests(objects), NOW).report.entries


def entry_of(obj, *others):
    return next((entry for entry in entries(obj["kind"], [obj, *others]) if entry.resource == ref_of(obj)), None)


def standing(entry):
    if entry is None:
        return USED
    return WASTE if entry.state == "Eligible" else DOUBT if entry.code == DOUBT else entry.state


def judged(obj, *others):
    return standing(entry_of(obj, *others))
