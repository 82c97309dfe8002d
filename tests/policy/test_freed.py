"""What a Pod or a PVC holds."""

import pytest

from cleaner.policy.freed import Freed, held_by
from tests.support.build import claim_spec, manifest


def container(cpu, **more):
    return {"resources": {"requests": {"cpu": cpu, "memory": "1Mi"}}} | more


def pod(phase="Running", metadata=None, **spec):
    return manifest("Pod", "p", spec=spec, status={"phase": phase}, metadata=metadata or {})


@pytest.mark.parametrize(
    ("obj", "held"),
    [
        (pod(containers=[container("250m"), container("1"), {}]), (1250, 2 << 20, 0)),
        (pod("Succeeded", containers=[container("1")]), (0, 0, 0)),
        (pod(containers=[container("1")], metadata={"deletionTimestamp": "2027-01-01T00:00:00Z"}), (0, 0, 0)),
        (pod(containers=[container("1")], initContainers=[container("3")]), (3000, 1 << 20, 0)),
        (pod(containers=[container("1")], initContainers=[container("2", restartPolicy="Always")]), (3000, 2 << 20, 0)),
        (pod(containers=[container("1")], overhead={"cpu": "10m"}, **container("4")), (4010, 1 << 20, 0)),
        (manifest("PersistentVolumeClaim", "c", spec=claim_spec()), (0, 0, 1 << 30)),
        (
            manifest("PersistentVolumeClaim", "c", spec=claim_spec(), status={"capacity": {"storage": "2Gi"}}),
            (0, 0, 2 << 30),
        ),
    ],
)
def test_held_by(obj, held):
    assert held_by(obj) == Freed(*held)
