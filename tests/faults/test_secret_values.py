"""Tests that a Secret's values stay out of all that a run writes, whoever quotes them."""

import base64
import json
import logging
import re
from contextlib import contextmanager

import pytest

from cleaner.actions.delete import Delete
from cleaner.api.catalog import EVENT
from cleaner.api.names import LAST_APPLIED
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS
from tests.notify.servers import Service
from tests.support.build import by_name, manifest
from tests.support.lua import saying
from tests.support.proxy import reply
from tests.support.world import MINE

KEY = "9f3a71c04be2d85a6c19e0f47b23d8a1"
STORED = base64.b64encode(KEY.encode()).decode()
COPY = json.dumps({"stringData": {"key": KEY}}, separators=(",", ":"))
ADMISSION = "admissionregistration.k8s.io/v1"


def secret(world, name="api", **more):
    return world.create(manifest("Secret", name, **{"labels": MINE, "stringData": {"key": KEY}} | more))


@pytest.fixture
def run(world, caplog):
    """Runs a Cleaner, checks all that it wrote for any six characters of the key, and gives its entries."""
    caplog.set_level(logging.DEBUG, "cleaner")

    def run(selector, run=world.run, **spec):
        with Service() as service:
            world.create(manifest("Secret", "hook", stringData={"WEBHOOK_URL": service.url}))
            hook = {"name": "hook", "type": "Webhook", "notificationRef": {"namespace": world.name, "name": "hook"}}
            world.cleaner(selector, notifications=[hook, {"name": "events", "type": "Event"}], **spec)
            run()
        events = [event for event in objects(world.cluster, EVENT) if world.name in str(event)]
        (message,) = service.requests
        written = f"{world.report().dump()} {world.status()} {events} {message.body} {caplog.text}"
        written = re.sub(r"\w{8}(-\w{4}){3}-\w{12}", "", written)  # A random UID could hold such a piece.
        pieces = [value[start : start + 6] for value in (KEY, STORED) for start in range(len(value) - 5)]
        assert [piece for piece in pieces if piece in written] == []
        return by_name(world.report())

    return run


@contextmanager
def quoting_policy(world, resource, operation, quote, probe, **more):
    """A real ValidatingAdmissionPolicy, which refuses `operation` in the test's namespace and quotes `quote`."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource], "operations": [operation]}
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "matchConditions": [{"name": "mine", "expression": "request.name == 'api'"}],
        "validations": [{"expression": "false", "messageExpression": f"'it holds ' + {quote}"}],
    }
    binding = {"policyName": world.name, "validationActions": ["Deny"]} | more
    binding["matchResources"] = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": world.name}}}
    spec |= {"paramKind": {"apiVersion": "v1", "kind": "Secret"}} if more else {}
    world.create(manifest("ValidatingAdmissionPolicy", world.name, ADMISSION, spec=spec))
    world.create(manifest("ValidatingAdmissionPolicyBinding", world.name, ADMISSION, spec=binding))

    def quotes():
        return STORED[:20] in world.plane.kubectl(*probe, "-n", world.name, "--dry-run=server", check=False).stderr

    wait_for(quotes, "the policy")
    yield


def test_policy_that_quotes_a_secret_in_refusing_its_delete_is_only_named(world, run):
    secret(world)
    with quoting_policy(world, "secrets", "DELETE", "oldObject.data.key", ["delete", "secret", "api"]):
        entry = run(world.selector("Secret"))["api"]
    assert entry.code == "Refused"
    assert "422" in entry.reason
    assert f"ValidatingAdmissionPolicy '{world.name}'" in entry.reason


def test_policy_that_quotes_a_secret_which_goes_with_its_owner_is_only_named(world, run):
    secret(world, "child", owners=[world.config_map("api")])
    param = {"name": "child", "namespace": world.name, "parameterNotFoundAction": "Allow"}
    with quoting_policy(world, "configmaps", "DELETE", "params.data.key", ["delete", "cm", "api"], paramRef=param):
        entry = run(world.selector())["api"]
    assert f"ValidatingAdmissionPolicy '{world.name}'" in entry.reason


def test_policy_that_quotes_a_secret_in_refusing_its_replace_is_only_named(world, run):
    old = secret(world)
    probe = ["create", "secret", "generic", "api", f"--from-literal=key={KEY}"]
    with quoting_policy(world, "secrets", "CREATE", "object.data.key", probe):
        entry = run(world.selector("Secret"), action="Transform", patch='{"type": "a.b/c"}', forceReplace=True)["api"]
    assert f"ValidatingAdmissionPolicy '{world.name}'" in entry.reason
    assert world.exists(old)


@pytest.mark.parametrize("code", [400, 404, 409, 429, 500])
@pytest.mark.usefixtures("hurried")
def test_webhook_is_only_named_whichever_code_and_fields_it_chooses(world, scene, run, code):
    secret(world)
    status = {
        "message": f'admission webhook "guard.example.com" denied the request: admission webhook "{KEY}" denied',
        "reason": KEY,
        "details": {"causes": [{"field": f"data[{KEY}]", "message": f"{KEY} is immutable"}]},
    }
    scene.on(r"DELETE .*/secrets/", reply(code, status), times=ALWAYS)
    reason = run(world.selector("Secret"), scene.run)["api"].reason
    assert str(code) in reason
    assert 'admission webhook "guard.example.com" denied the request' in reason


def test_server_that_quotes_what_a_transform_made_of_a_value_names_only_the_field(world, run):
    secret(world)
    script = "function transform() obj.metadata.labels[obj.data.key] = 'x' return {resource = obj} end"
    assert "(metadata.labels)" in run(world.selector("Secret"), action="Transform", transform=script)["api"].reason


def test_missing_right_is_still_explained(world, run):
    secret(world)
    rules = {"apiGroups": [""], "resources": ["secrets", "events"], "verbs": ["get", "list", "create"]}
    entry = run(world.selector("Secret"), serviceAccountRef=world.account(rules))["api"]
    assert entry.reason.endswith(f'cannot delete resource "secrets" in API group "" in the namespace "{world.name}"')


def test_script_that_cuts_a_hex_key_shows_none_of_it(world, run):
    secret(world, annotations={LAST_APPLIED: COPY})
    script = saying(f"'applied: ' .. obj.metadata.annotations['{LAST_APPLIED}']:sub(1, 48)")
    assert run(world.selector("Secret", evaluate=script), action="Scan")["api"].message.startswith("applied: ")


@pytest.mark.parametrize(
    ("selector", "spec", "code"),
    [
        ({"expired": True, "ttlFrom": [LAST_APPLIED]}, {}, "RuleFailed"),
        ({"where": "age(data.key) > `0`"}, {}, "RuleFailed"),
        ({"where": f"data.key == '{STORED}'"}, {"action": "Scan"}, "Due"),
        ({}, {"keepAnnotations": ["kapp.k14s.io/original"]}, "Marker"),
        ({}, {"action": "Transform", "patch": '[{"op": "test", "path": "/data/key", "value": "a"}]'}, "RuleFailed"),
    ],
)
def test_rule_or_marker_that_quotes_a_secret_shows_no_value(world, run, selector, spec, code):
    secret(world, annotations={LAST_APPLIED: COPY, "kapp.k14s.io/original": COPY, "janitor/ttl": "1s"})
    assert run(world.selector("Secret", **selector), **spec)["api"].code == code


def test_keep_annotations_cannot_be_used_to_read_a_dependent(world, run):
    secret(world, "child", owners=[world.config_map("api")], annotations={"kapp.k14s.io/original": COPY})
    assert "kapp.k14s.io/original" in run(world.selector(), keepAnnotations=["kapp.k14s.io/original"])["api"].reason


@pytest.mark.parametrize("error", [KeyError(KEY), ApiError(400, f"new code quotes {KEY[3:20]}")])
def test_action_that_forgets_about_secrets_shows_no_value(world, run, monkeypatch, error):
    def apply(*_):
        raise error

    secret(world)
    monkeypatch.setattr(Delete, "apply", apply)
    assert run(world.selector("Secret"), storeResourcePath=str(world.folder))["api"].state == "Failed"
