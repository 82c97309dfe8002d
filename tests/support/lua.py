"""Short ways to run a Lua script over manifests."""

from cleaner.kube.manifests import Manifests
from cleaner.selection.lua import transform
from cleaner.selection.rule import Reading
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, manifest, scan_objects


def function(body, name="evaluate"):
    """The body starts on line 2."""
    return f"function {name}()\n{body}\nend"


def saying(expression):
    return function(f"return {{matching = true, message = tostring({expression})}}")


def config_maps(*names):
    return [manifest("ConfigMap", name, namespace="shop") for name in names]


def judged(script, objects=None, **selector):
    objects = objects or config_maps("a")
    selector = {"kind": objects[0]["kind"], "evaluate": script} | selector
    return scan_objects(cleaner_manifest(selector, action="Scan"), objects)


def said(expression, objects=None, **selector):
    (entry,) = judged(saying(expression), objects, **selector).values()
    assert entry.state != "Unknown", entry.reason
    return entry.message


def failure(body, objects=None):
    (entry,) = judged(function(body), objects).values()
    assert entry.state == "Unknown"
    return entry.reason


def transformed(body, *objects):
    """(resource, message, error) for each."""
    reading = Reading(load_cleaner(cleaner_manifest()), Manifests([]), Manifests([]), NOW)
    with reading.cleanup:
        return transform(function(body, "transform"), list(objects), reading)
