"""Tests that a Cleaner's author cannot use the operator to get past its flags."""

from datetime import timedelta

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.catalog import CLEANER, EVENT, REPORT
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.run.restrictions import Restrictions
from cleaner.sandbox.processes import wait_for
from cleaner.store.backup.allowed_places import AllowedPlaces
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.faults.scene import ALWAYS, DELETE
from tests.notify.servers import Service
from tests.support.build import by_name, cleaner_manifest, manifest, pod_spec
from tests.support.installing import install, start_pod
from tests.support.lua import saying
from tests.support.operating import run_now
from tests.support.proxy import before, refuse
from tests.support.world import MINE, RBAC

ACCOUNT_REQUIRED = Restrictions(require_service_account=True)
CONFIG_MAPS = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "delete"]}
ONE = {"status": "success", "data": {"resultType": "scalar", "result": [0, "1"]}}
EVENTS = {"name": "events", "type": "Event"}


@pytest.fixture
def allowed():
    with Service() as service:
        yield service


@pytest.fixture
def other():
    """A server that no flag lists. The test fails if it gets a request."""
    with Service() as service:
        yield service
    assert service.requests == []


def only(*services):
    return Restrictions(hosts=AllowedHosts.parse(service.place for service in services))


def within(*places):
    return Restrictions(places=AllowedPlaces.parse(map(str, places)))


def notification(world, type, name="to", **values):
    world.create(manifest("Secret", name, stringData=values))
    return {"name": name, "type": type, "notificationRef": {"namespace": world.name, "name": name}}


def querying(world, url, **source):
    queries = [{"name": "n", "query": "1"}]
    return world.selector(evaluate=saying("metrics.n"), metricSource={"url": url} | source, metricQueries=queries)


def refusal(world, restrictions, *selectors, notifications=(), run=None, **spec):
    """Checks that the Cleaner does nothing at all, and gives the message of its Ready condition."""
    obj = world.config_map("old")
    world.cleaner(*selectors, notifications=[*notifications, EVENTS], **spec)
    world.run(restrictions=restrictions, **run or {})
    (ready,) = world.status()["conditions"]
    assert (ready["status"], ready["reason"]) == ("False", "InvalidSpec")
    assert world.exists(obj)
    assert world.report() is None
    assert [event for event in objects(world.cluster, EVENT) if world.name in str(event)] == []
    return ready["message"]


def test_scan_without_an_account_cannot_send_a_secrets_token_anywhere(world, other):
    world.create(manifest("Secret", "admin", stringData={"token": "s3cr3t"}))
    selector = querying(world, other.url, secretRef={"namespace": world.name, "name": "admin"})
    hook = notification(world, "Webhook", WEBHOOK_URL=other.url)
    message = refusal(world, ACCOUNT_REQUIRED, selector, notifications=[hook], action="Scan")
    assert message.startswith("spec.serviceAccountRef: is required by the operator's --require-service-account")


@pytest.mark.parametrize("namespace", ["kube-system", "operators-home"])
def test_account_beside_the_operator_or_kubernetes_controllers_is_refused(world, namespace):
    account, run = {"namespace": namespace, "name": "any"}, {"operator_namespace": "operators-home"}
    assert "--require-service-account" in refusal(world, ACCOUNT_REQUIRED, serviceAccountRef=account, run=run)


def test_operators_own_account_is_refused_in_whichever_namespace_it_is(world):
    own = world.account({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}, cluster_wide=True)
    run = {"cluster": connect(Target(str(world.kubeconfig_of(own))))}
    assert "operator's own ServiceAccount" in refusal(world, ACCOUNT_REQUIRED, serviceAccountRef=own, run=run)


def test_secrets_that_the_account_may_not_read_are_not_used_even_to_report_a_failure(world, other):
    hook = notification(world, "Webhook", WEBHOOK_URL=other.url, token="s3cr3t")
    selector = querying(world, other.url, secretRef=hook["notificationRef"])
    world.cleaner(selector, notifications=[hook], serviceAccountRef=world.account(CONFIG_MAPS))
    outcome = world.run(restrictions=ACCOUNT_REQUIRED)
    assert 'cannot get resource "secrets"' in str(outcome.error)
    assert 'cannot get resource "secrets"' in outcome.undelivered[0]


def test_logs_events_and_backups_of_dependents_need_the_accounts_rights(world):
    account = world.account(CONFIG_MAPS | {"resources": ["configmaps", "pods"]})
    world.create(manifest("Pod", "app", labels=MINE, spec=pod_spec()))
    logs = world.selector("Pod", logSource={"tailLines": 1}, evaluate=saying("logs"))
    world.cleaner(logs, name=f"{world.name}-logs", serviceAccountRef=account)
    assert '"pods/log"' in str(world.run(f"{world.name}-logs", restrictions=ACCOUNT_REQUIRED).error)

    world.create(manifest("Secret", "child", owners=[world.config_map("owner")], stringData={"key": "s3cr3t"}))
    (backups := world.folder / "backups").mkdir()
    world.cleaner(serviceAccountRef=account, storeResourcePath=str(backups), notifications=[EVENTS])
    outcome = world.run(restrictions=ACCOUNT_REQUIRED)
    assert by_name(outcome.report)["owner"].code == "BackupFailed"
    assert list(backups.iterdir()) == []
    assert 'cannot create resource "events"' in outcome.undelivered[0]


@pytest.mark.parametrize(
    "url", ["{other.url}", "http://{allowed.place}@{other.place}", "{other.url}\\@{allowed.place}"]
)
def test_metric_source_on_another_host_is_refused(world, allowed, other, url):
    message = refusal(world, only(allowed), querying(world, url.format(allowed=allowed, other=other)))
    assert message.startswith(
        f"spec.resourcePolicySet.resourceSelectors[0].metricSource.url: it leads to {other.place}"
    )
    assert "--allow-host" in message


def test_metric_source_follows_a_redirect_only_to_an_allowed_host(world, allowed, other):
    obj = world.config_map("old")
    world.cleaner(querying(world, allowed.url))
    allowed.usual = (307, "", {"Location": other.url})
    world.run(restrictions=only(allowed))
    assert "redirect" in (message := world.status()["failureMessage"])
    assert "--allow-host" in message
    assert world.exists(obj)
    with Service() as second:
        allowed.usual, second.usual = (307, "", {"Location": second.url}), (200, ONE, {})
        assert by_name(world.run(restrictions=only(allowed, second)).report)["old"].state == "Deleted"


@pytest.mark.parametrize(
    ("type", "key", "value", "more"),
    [
        ("Webhook", "WEBHOOK_URL", "http://{allowed.place}@{other.place}", {}),
        ("Teams", "TEAMS_WEBHOOK_URL", "{other.url}", {}),
        ("Slack", "SLACK_API_URL", "{other.url}", {"SLACK_TOKEN": "t", "SLACK_CHANNEL_ID": "c"}),
        ("Webex", "WEBEX_API_URL", "{other.url}", {"WEBEX_TOKEN": "t", "WEBEX_ROOM_ID": "c"}),
        ("Discord", "DISCORD_API_URL", "{other.url}", {"DISCORD_TOKEN": "t", "DISCORD_CHANNEL_ID": "c"}),
        ("Telegram", "TELEGRAM_API_URL", "{other.url}", {"TELEGRAM_TOKEN": "t", "TELEGRAM_CHAT_ID": "c"}),
        ("SMTP", "SMTP_PORT", "{other.server_port}", {"SMTP_HOST": "127.0.0.1"}),
        ("Apprise", "APPRISE_URL", "json://{allowed.place}, json://{other.place}", {}),
        ("Apprise", "APPRISE_URL", "matrix://ann:pw@{other.place}/#room", {}),
    ],
)
def test_notification_to_another_host_stops_the_whole_cleaner(world, allowed, other, type, key, value, more):
    good = notification(world, "Webhook", "good", WEBHOOK_URL=allowed.url)
    bad = notification(world, type, **{key: value.format(allowed=allowed, other=other)} | more)
    message = refusal(world, only(allowed), notifications=[good, bad])
    assert message.startswith("spec.notifications[1].notificationRef: ")
    assert "--allow-host" in message
    assert "127.0.0.1" not in message
    assert [(request.json["invalid"], request.json["entries"]) for request in allowed.requests] == [(True, [])]


def test_secret_that_is_changed_during_the_run_is_checked_again(world, scene, allowed, other):
    world.config_map("old")
    world.cleaner(notifications=[notification(world, "Webhook", WEBHOOK_URL=allowed.url)])
    change = {"stringData": {"WEBHOOK_URL": other.url}}
    scene.on(DELETE, before(lambda: world.patch(manifest("Secret", "to", namespace=world.name), change)))
    assert "--allow-host" in scene.run(restrictions=only(allowed)).undelivered[0]


@pytest.mark.usefixtures("hurried")
def test_run_waits_while_a_notifications_secret_cannot_be_checked(world, scene, allowed, other):
    scene.wanted(world.config_map("old"))
    world.cleaner(notifications=[notification(world, "Webhook", WEBHOOK_URL=other.url)])
    scene.on(r"GET .*/secrets/to", refuse(503), times=ALWAYS)
    assert scene.run(restrictions=only(allowed)).unfinished


@pytest.mark.parametrize("place", ["ok-evil", "ok/../ok-evil", "ok/link", "ok"])
def test_folder_outside_the_allowed_place_is_refused(world, place):
    inside, outside = world.folder / "ok", world.folder / "ok-evil"
    inside.mkdir()
    outside.mkdir()
    for name in ("link", world.name):
        (inside / name).symlink_to(outside)
    message = refusal(world, within(inside), storeResourcePath=f"{world.folder}/{place}", action="Scan")
    assert message.startswith("spec.storeResourcePath: ")
    assert "--allow-backup-place" in message
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("flag", ["--allow-backup-place", "--allow-host"])
def test_scan_cannot_write_to_a_bucket_of_its_own(world, allowed, other, monkeypatch, flag):
    for name in ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"):
        monkeypatch.setenv(name, other.url)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    restrictions = only(allowed) if flag == "--allow-host" else within("s3://bucket")
    assert flag in refusal(world, restrictions, storeResourcePath="s3://bucket-evil", action="Scan")


def test_link_deep_in_an_allowed_folder_leads_neither_a_backup_nor_its_expiry_out(world):
    inside, outside = world.folder / "ok", world.folder / "elsewhere"
    inside.mkdir()
    world.config_map("first")
    world.cleaner(storeResourcePath=str(inside), backupRetention="1h")
    assert world.run(restrictions=within(inside)).failure is None
    (runs,) = inside.rglob("_runs")
    runs.rename(outside)
    runs.symlink_to(outside)
    stored, second = sorted(outside.rglob("*")), world.config_map("second")

    outcome = world.run(restrictions=within(inside), after=timedelta(hours=2))

    assert by_name(outcome.report)["second"].code == "BackupFailed"
    assert world.exists(second)
    assert any("--allow-backup-place" in warning for warning in outcome.warnings)
    assert sorted(outside.rglob("*")) == stored


def test_charts_values_and_author_role_confine_a_team(world, allowed, other):
    restrictions = {"requireServiceAccount": True, "allowHosts": [allowed.place], "allowBackupPlaces": ["/backups"]}
    values = {"restrictions": restrictions, "admission": {"requireRightToImpersonate": True}}
    start_pod(world, install(world, values))
    team, rival = world.account(CONFIG_MAPS | {"resources": ["*"]}), world.account(CONFIG_MAPS, name="rival")
    impersonate = {"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["impersonate"]}
    ann = world.account(impersonate | {"resourceNames": [team["name"]]}, name="ann")
    role = {"apiGroup": RBAC.partition("/")[0], "kind": "ClusterRole", "name": f"cleaner-{world.name}-author"}
    subjects = [{"kind": "ServiceAccount"} | ann]
    world.create(manifest("ClusterRoleBinding", f"{world.name}-author", RBAC, roleRef=role, subjects=subjects))
    author = connect(Target(str(world.kubeconfig_of(ann))))

    def refused(write):
        try:
            write()
        except ApiError as error:
            return str(error)
        return ""

    def edit(name=world.name, **spec):
        return author.patch(CLEANER, None, name, {"spec": spec})

    def ready_says(words):
        return wait_for(lambda: words in world.status().get("failureMessage", ""), words)

    borrowing = cleaner_manifest(world.selector(), name=f"{world.name}-rival", serviceAccountRef=rival)
    wait_for(lambda: "may impersonate" in refused(lambda: author.create(CLEANER, borrowing, dry_run=True)))
    world.create(borrowing)
    assert "may not impersonate" in refused(lambda: edit(f"{world.name}-rival", serviceAccountRef=team))

    old, hook = world.config_map("old"), notification(world, "Webhook", WEBHOOK_URL=other.url)
    cleaner = author.create(CLEANER, cleaner_manifest(world.selector(), name=world.name))
    world.callback(world.remove, cleaner)
    ready_says("--require-service-account")
    edit(serviceAccountRef=team, storeResourcePath=str(world.folder))
    ready_says("--allow-backup-place")
    edit(storeResourcePath=None, notifications=[hook])
    ready_says("--allow-host")
    assert "--allow-host" in run_now(world, cleaner)["failureMessage"]
    assert world.exists(old)

    world.patch(manifest("Secret", "to", namespace=world.name), {"stringData": {"WEBHOOK_URL": allowed.url}})
    assert "failureMessage" not in run_now(world, cleaner)
    assert not world.exists(old)
    assert len(allowed.requests) == 1
    assert "forbidden" in refused(lambda: author.update(REPORT, author.get(REPORT, None, world.name)))
    assert "forbidden" in refused(lambda: author.patch(CLEANER, None, world.name, {}, subresource="status"))


def test_the_dashboard_asks_no_metric_source_that_the_operator_has_not_accepted(world, allowed, other):
    world.config_map("old")
    cleaner, client = (
        world.cleaner(querying(world, other.url), action="Scan"),
        create_app(world.cluster, Settings()).test_client(),
    )
    pages = "/", f"/explain?kind=cm&namespace={world.name}&name=old"
    assert "until an operator has accepted" in [client.get(page).text for page in pages][1]
    world.run(restrictions=only(allowed))
    assert [client.get(page).status_code for page in pages] == [200, 200]
    world.patch(cleaner, {"spec": {"resourcePolicySet": {"resourceSelectors": [querying(world, allowed.url)]}}})
    world.run(restrictions=only(allowed))
    asked = len(allowed.requests)
    client.get(pages[1])
    assert len(allowed.requests) > asked
