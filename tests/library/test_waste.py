"""Tests how `cleaner scan --library` sums up waste and storage."""

from collections import Counter

from cleaner.api.documents import to_yaml
from cleaner.helm.records import record_labels
from cleaner.kube.manifests import Manifests
from cleaner.library.sweep import sweep
from cleaner.library.waste import tally
from tests.support.build import NOW, claim_spec, cli, manifest

CLAIM, GI = "PersistentVolumeClaim", 1 << 30
EXPIRED = {"janitor/expires": "2020-01-01"}


def heaps(*objects):
    waste = tally(sweep(Manifests(objects), NOW))
    return {(heap.namespace, heap.kind): (len(heap.names), heap.storage) for heap in waste.heaps}


def claim(name, namespace="a", spec=None, **more):
    return manifest(CLAIM, name, namespace=namespace, spec=claim_spec(**spec or {}), **more)


def test_object_that_several_cleaners_find_counts_once():
    assert heaps(claim("twice", annotations=EXPIRED), claim("once")) == {("a", CLAIM): (2, 2 * GI)}


def test_pvc_holds_what_it_was_given_rather_than_what_it_asked_for():
    assert heaps(claim("c", status={"capacity": {"storage": "5Gi"}})) == {("a", CLAIM): (1, 5 * GI)}


def test_each_disk_counts_once_among_its_pvc_namespace_and_volume():
    volume = {"spec": {"capacity": {"storage": "1Gi"}}, "annotations": EXPIRED}
    mounting = {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "mounted"}}]}
    assert heaps(
        manifest("Namespace", "a", annotations=EXPIRED),
        claim("idle", spec={"volumeName": "bound"}),
        claim("mounted"),
        manifest("Pod", "p", namespace="a", spec=mounting),
        manifest("PersistentVolume", "bound", **volume),
        manifest("PersistentVolume", "free", spec={"capacity": {"storage": "3Gi"}}),
    ) == {("a", CLAIM): (1, GI), (None, "Namespace"): (1, GI), (None, "PersistentVolume"): (1, 3 * GI)}


def test_kept_unknown_and_transformed_objects_are_not_waste():
    objects = [
        claim("marked", annotations={"cleaner.projectsveltos.io/keep": "true"}),
        claim("system", namespace="kube-system"),
        manifest("Namespace", "dev", labels={"sleep-at-night": "true"}),
        manifest("Deployment", "d", "apps/v1", namespace="dev", spec={"replicas": 1}),
        manifest("Lease", "odd", "coordination.k8s.io/v1", namespace="dev", annotations={"janitor/ttl": "soon"}),
    ]
    waste = tally(sweep(Manifests(objects), NOW))
    assert (waste.heaps, [entry.resource.name for entry in waste.unknown]) == ([], ["odd"])
    assert waste.kept >= 1


class Counting(Manifests):
    def pages(self, kind, namespace=None, **more):
        what = "Helm's records" if more.get("labels") == record_labels(None) else str(kind)
        self.lists[what, more.get("metadata_only"), more.get("fields", ())] += 1
        return super().pages(kind, namespace, **more)


def test_no_list_is_made_twice():
    source = Counting([claim("c"), manifest("ConfigMap", "c"), manifest("Secret", "s"), manifest("Role", "r")])
    source.lists = Counter()
    sweep(source, NOW)
    assert source.lists["Pod", False, ()] == max(source.lists.values()) == 1


def test_object_created_during_the_sweep_is_left_out_since_its_users_were_listed_earlier():
    times = {"old": "2020-01-01T00:00:00Z", "new": "2999-01-01T00:00:00Z"}
    source = Manifests(claim(name, metadata={"uid": name, "creationTimestamp": time}) for name, time in times.items())
    source.live = True
    assert [heap.names for heap in tally(sweep(source, NOW)).heaps] == [["old"]]


def in_doubt():
    released = {"meta.helm.sh/release-name": "shop"}
    record = manifest("Secret", "sh.helm.release.v1.shop.v1", namespace="a", type="helm.sh/release.v1")
    record["metadata"]["labels"] = {"owner": "helm", "name": "shop", "status": "deployed", "version": "1"}
    doubted = claim("doubted", labels={"argocd.argoproj.io/instance": "shop"})
    return [claim("sure"), doubted, claim("expired", annotations=EXPIRED | released), record]


def test_doubt_is_counted_apart_unless_another_cleaner_is_sure():
    waste = tally(sweep(Manifests(in_doubt()), NOW))
    assert [(sorted(heap.names), heap.storage) for heap in waste.heaps] == [(["expired", "sure"], 2 * GI)]
    assert [(heap.names, heap.storage) for heap in waste.doubts] == [(["doubted"], GI)]
    assert waste.kept == 0


def test_table_shows_doubt_below_the_waste(tmp_path):
    (tmp_path / "dump.yaml").write_text(to_yaml(in_doubt()))
    printed = cli("scan", "--library", "--objects", tmp_path).stdout
    assert "2 wasted objects, holding 2Gi" in printed
    assert f"1 object that may be in use, holding 1Gi of storage.\n  1 {CLAIM} in a: doubted\n" in printed
