"""Ready-made Cleaners put to work on what Kubernetes' own controllers and Helm make."""

from datetime import timedelta

from cleaner.library import shelf
from cleaner.sandbox.processes import wait_for
from tests.support.build import manifest, states
from tests.support.workloads import pod_template


def act(world, name, action="Delete"):
    """Runs it in the test's namespace until its grace period is over, and gives the states."""
    spec = shelf.manifest_of(name)["spec"] | {"action": action}
    selectors = [one | {"namespace": world.name} for one in spec.pop("resourcePolicySet")["resourceSelectors"]]
    for selector in selectors:
        selector.pop("namespaceSelector", None)
    own = f"{world.name}-{name}"
    world.cleaner(*selectors, name=own, **spec)
    if "duration" in spec["resourceDeleteConditions"]:
        world.run(own)
    return states(world.run(own, after=timedelta(days=31)).report)


def settings(version):
    return manifest("ConfigMap", "settings", data={"version": str(version)})


def test_old_helm_revisions_leaves_the_newest_and_helm_can_roll_back_to_them(workloads):
    # Past ten, where the order of the names is no longer that of the revisions.
    for version in range(1, 13):
        workloads.release("shop", settings(version))
    workloads.release("blog", manifest("ConfigMap", "blog"))

    assert set(act(workloads, "old-helm-revisions").values()) == {"Deleted"}

    assert workloads.revisions("shop") == {9: "superseded", 10: "superseded", 11: "superseded", 12: "deployed"}
    assert workloads.revisions("blog") == {1: "deployed"}
    workloads.helm("rollback", "shop", "9")
    assert workloads.get(manifest("ConfigMap", "settings", namespace=workloads.name))["data"] == {"version": "9"}


def test_unused_secrets_leaves_helms_own(workloads):
    for version in (1, 2):
        workloads.release("shop", settings(version))
    workloads.create(manifest("Secret", "forgotten"))
    assert act(workloads, "unused-secrets") == {"forgotten": "Deleted"}


def test_finished_jobs_takes_their_pods_and_leaves_running_ones_and_a_cron_jobs_history(workloads):
    workloads.finish(workloads.job("done"))
    workloads.finish(workloads.job("failed"), "Failed")
    staying = [workloads.job("running"), workloads.finish(workloads.start_job(workloads.cron_job("nightly")))]

    assert act(workloads, "finished-jobs") == {"done": "Deleted", "failed": "Deleted"}

    wait_for(lambda: len(workloads.listed("Pod")) == 2, "the Pods to go")
    assert all(workloads.exists(pod) for job in staying for pod in workloads.pods(job))


def test_what_a_rollback_needs_is_not_unused(workloads):
    workloads.config_map("for-rollback")
    workloads.config_map("forgotten")
    volumes = [{"name": "settings", "configMap": {"name": "for-rollback"}}]
    app = workloads.deployment("app", template=pod_template("app", volumes=volumes))
    workloads.patch(app, {"spec": {"template": {"spec": {"volumes": None}}}})
    workloads.roll_out(app, "example.com/new")
    orphaned = workloads.deployment("orphaned", 0)
    (left,) = workloads.dependents(orphaned, "ReplicaSet")
    workloads.plane.kubectl("delete", "deployment/orphaned", "--cascade=orphan", "-n", workloads.name)

    assert act(workloads, "unused-replicasets") == {left["metadata"]["name"]: "Deleted"}
    assert act(workloads, "unused-configmaps") == {"forgotten": "Deleted"}


def test_workloads_lose_their_pods_at_night_and_get_them_back_in_the_morning(workloads):
    app, database = workloads.deployment("app", 2), workloads.stateful_set("db")
    (claim,) = workloads.listed("PersistentVolumeClaim")

    assert act(workloads, "scale-to-zero-at-night", "Transform") == {"app": "Transformed", "db": "Transformed"}
    wait_for(lambda: not workloads.listed("Pod"), "the Pods to go")
    assert act(workloads, "wake-in-the-morning", "Transform") == {"app": "Transformed", "db": "Transformed"}

    workloads.pods(app, 2)
    workloads.pods(database)
    assert workloads.exists(claim)


def test_a_namespace_admin_is_told_that_a_namespace_selector_lists_namespaces(workloads):
    admin = workloads.account({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]})
    done = workloads.cli("scan", "--library", "-n", workloads.name, kubeconfig=workloads.kubeconfig_of(admin))
    (warning,) = [line for line in done.stderr.splitlines() if "scale-to-zero-at-night" in line]
    assert "list Namespaces" in warning
