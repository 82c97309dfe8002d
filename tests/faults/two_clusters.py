"""Two real clusters with a Cleaner of one name and one storeResourcePath. A folder and a bucket must behave alike."""

from datetime import timedelta

import pytest

from cleaner.api.errors import CleanerError
from cleaner.restore import History, restore
from tests.support.build import manifest


def cluster_uid(world):
    return world.get(manifest("Namespace", "kube-system"))["metadata"]["uid"]


def share_a_place(here, there, place):
    name, spec = here.name, {"storeResourcePath": place, "backupRetention": "1d"}
    there.create(manifest("Namespace", name))
    here.cleaner(**spec)
    there.cleaner(here.selector(), name=name, **spec)
    ours, theirs = here.config_map("ours"), there.config_map("theirs", namespace=name)
    there.run(name)
    with pytest.raises(CleanerError, match=f"another cluster.* --from-cluster {cluster_uid(there)}"):
        restore(here.cluster, here.key, there.now)
    here.run(after=timedelta(minutes=1))

    assert [result.ref.name for result in restore(there.cluster, here.key, here.now)] == ["theirs"]
    assert (there.get(ours), here.get(theirs)) == (None, None)

    assert here.run(after=timedelta(days=2)).warnings == []
    assert History(here.cluster, here.key, here.now).restorable() == []
    (result,) = restore(here.cluster, here.key, here.now, made_in=cluster_uid(there))
    assert (result.code, bool(here.get(theirs))) == ("Restored", True)
