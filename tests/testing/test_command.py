"""Tests `cleaner test` as users run it: files in, text or JSON and an exit status out."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cleaner.api.documents import to_yaml
from cleaner.api.errors import BadInput
from cleaner.api.names import API_VERSION, KEEP
from cleaner.cli.app import build_app
from tests.support.build import cleaner_manifest, cli, crd_manifest, manifest

APP = build_app("test")
FIRST, SECOND, THIRD = (f"2027-03-0{day}T03:00:00Z" for day in (2, 3, 4))
IDLE = {"group": "apps", "kind": "Deployment", "where": "spec.replicas == `0`"}
GOES, STAYS = {"object": "deploy/idle", "goesAt": THIRD}, {"object": "deploy/idle", "stays": True}
PATCH = {"action": "Transform", "patch": '{"metadata": {"labels": {"idle": "yes"}}}'}


def deployment(name="idle", replicas=0, **more):
    return manifest("Deployment", name, "apps/v1", spec={"replicas": replicas}, **more)


def old(selector=IDLE, **spec):
    usual = {"name": "old", "schedule": "0 3 * * *", "resourceDeleteConditions": {"occurrences": 2}}
    return cleaner_manifest(selector, **usual | spec)


def script(condition):
    return {**IDLE, "evaluate": f"function evaluate() return {{matching = {condition}}} end"}


def write(*expect, using=None, holding=None, **fields):
    Path("cleaners.yaml").write_text(to_yaml(using or [old()]))
    Path("objects.yaml").write_text(to_yaml(holding or [deployment()]))
    test = {"apiVersion": API_VERSION, "kind": "CleanerTest", "cleaners": ["cleaners.yaml"]}
    test |= {"objects": ["objects.yaml"], "now": "2027-03-01T12:00:00Z", "expect": list(expect)}
    Path("test.yaml").write_text(to_yaml([test | fields]))


def invoke(*arguments):
    return CliRunner().invoke(APP, ["test", *arguments], catch_exceptions=False)


def run(*expect, **more):
    write(*expect, **more)
    done = invoke(".", "-o", "json")
    (result,) = json.loads(done.stdout)["items"]
    assert done.exit_code == {"Passed": 0, "Failed": 1, "Invalid": 2}[result["result"]]
    return result


def failure(*expect, **more):
    """The only one, as `code: message`."""
    (found,) = run(*expect, **more)["failures"]
    return f"{found['code']}: {found['message']}"


def passes(*expect, **more):
    return run(*expect, **more)["result"] == "Passed"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_files_of_the_docs_pass_from_another_folder_with_a_broken_kubeconfig_and_other_commands_skip_the_test():
    page = (Path(__file__).parents[2] / "docs/pipeline.md").read_text()
    for text, name in re.findall(r"```yaml\n(# (cleaners/\S+)\n.*?)```", page, re.S):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    done = cli("test", "cleaners", env={"KUBECONFIG": "cleaners/previews.yaml"})
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout in page
    assert cli("validate", "--strict", "-f", "cleaners").returncode == 0
    assert "pr-41" in cli("scan", "-f", "cleaners", "--objects", "cleaners").stdout


@pytest.mark.parametrize("kind", ["Deployment", "deployments", "deploy", "deployment.apps", "deployments.v1.apps"])
def test_kind_is_spelt_as_for_kubectl(kind):
    assert passes({"object": f"{kind}/idle", "goesAt": "2027-03-04T04:00:00+01:00"})


def test_custom_kind_has_the_short_names_of_its_crd():
    crd = crd_manifest("example.com", "Widget")
    crd["spec"]["names"]["shortNames"] = ["wd"]
    assert passes({"object": "wd/one", "stays": True}, holding=[crd, manifest("Widget", "one", "example.com/v1")])


def test_namespace_is_the_default_of_manifests_and_expectations():
    objects = [deployment(), deployment(namespace="prod")]
    expect = GOES, STAYS | {"namespace": "prod"}
    assert passes(*expect, using=[old(IDLE | {"namespace": "shop"})], holding=objects, namespace="shop")


def test_json_has_what_was_expected_and_what_happens():
    (found,) = run(GOES | {"goesAt": SECOND})["failures"]
    assert f'but goes at {THIRD}, by Cleaner old (schedule: "0 3 * * *", occurrences: 2)' in found.pop("message")
    assert found == {
        "code": "WrongTime",
        "location": "test.yaml:9",
        "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "default", "name": "idle"},
        "expected": {"goesAt": SECOND},
        "actual": {"goesAt": THIRD},
    }


def test_object_that_goes_fails_unless_it_is_expected_to():
    assert failure(STAYS).startswith(f"Goes: Deployment default/idle should stay, but goes at {THIRD}")
    assert failure().startswith(f"Goes: Deployment default/idle is not listed, but goes at {THIRD}")


def test_what_goes_with_an_owner_or_a_namespace_must_be_listed():
    objects = [deployment(), manifest("Pod", "web", owners=[deployment()]), manifest("Namespace", "default")]
    pod = {"object": "pod/web", "goesAt": THIRD}
    assert f"web is not listed, but goes at {THIRD} with Deployment default/idle" in failure(GOES, holding=objects)
    assert passes(GOES, pod | {"goesWith": "deploy/idle"}, holding=objects)
    assert failure(GOES, pod | {"goesWith": "ns/default"}, holding=objects).startswith("WrongOwner")
    orphaning = [old(deleteOptions={"propagationPolicy": "Orphan"})]
    assert "leaves it behind" in failure(GOES, pod | {"goesWith": "deploy/idle"}, holding=objects, using=orphaning)

    cleaner = old({"kind": "Namespace", "where": "metadata.name == 'pr'"}, allowProtectedKinds=["Namespace"])
    objects = [manifest("Namespace", "pr"), deployment(namespace="pr")]
    assert "with Namespace pr" in failure({"object": "ns/pr", "goesAt": THIRD}, using=[cleaner], holding=objects)


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"holding": [deployment(replicas=1)]}, "Cleaner old does not match it: where: spec.replicas == `0` is not"),
        ({"using": [old({"kind": "Secret"})]}, "no Cleaner selects its kind"),
        ({"holding": [deployment(annotations={KEEP: "true"})]}, f"Cleaner old keeps it: .*{KEEP}"),
        (
            {"holding": [deployment(), manifest("Pod", "web", owners=[deployment()], annotations={KEEP: "true"})]},
            "keeps it: .*Pod default/web",
        ),
        ({"using": [old(action="Scan")]}, f"would delete it at {THIRD}, but its action is Scan.*playScans: true"),
        ({"using": [old(suspend=True)]}, "suspended"),
        ({"using": [old(blastRadiusLimit={"maxCount": 0})]}, "but blastRadiusLimit"),
        ({"using": [old(resourceDeleteConditions={"reviewedAt": "2027-01-01"})]}, "by reviewedAt.*set now"),
        ({"days": 2}, f"deletes it at {THIRD}, which is after the test ends at 2027-03-03T12:00:00Z .raise days"),
    ],
)
def test_object_that_stays_against_expectation_says_why(given, why):
    assert re.match(f"Stays: Deployment default/idle should go at {THIRD}, but stays: .*{why}", failure(GOES, **given))


def test_scan_is_played_as_its_action_only_when_asked():
    result = run(STAYS, using=[old(action="Scan")])
    assert result["result"] == "Passed"
    assert "stays cannot fail" in result["warnings"][0]
    result = run(GOES, using=[old(action="Scan")], playScans=True)
    assert (result["result"], result["warnings"]) == ("Passed", [])


@pytest.mark.parametrize(
    "spec",
    [{"suspend": True}, {"schedule": "0 0 1 1 *"}, {"resourceDeleteConditions": {"reviewedAt": "2027-01-01"}}],
)
def test_cleaner_that_cannot_act_is_warned_of(spec):
    assert "acts on nothing in this test" in run(STAYS, using=[old(**spec)])["warnings"][0]


def test_owner_reference_without_the_owners_uid_is_warned_of():
    objects = [deployment(metadata={"uid": "1"}), manifest("Pod", "web", owners=[deployment()])]
    assert "does not go with Deployment default/idle" in run(GOES, holding=objects)["warnings"][0]


def test_transform_must_be_expected_at_its_time():
    changed, using = {"object": "deploy/idle", "transformedAt": THIRD}, [old(**PATCH)]
    assert passes(changed, using=using)
    assert failure(using=using).startswith("Transformed: Deployment default/idle is not listed")
    assert failure(STAYS, using=using).startswith("Transformed")
    assert failure(changed | {"transformedAt": SECOND}, using=using).startswith("WrongTime")
    assert failure(changed, using=using, holding=[deployment(replicas=1)]).startswith("NotTransformed")
    assert "so expect transformedAt" in run(GOES, using=using)["failures"][0]["message"]


def test_transforms_of_two_cleaners_and_a_deletion_are_all_expected():
    def patching(name, runs):
        patch = json.dumps({"metadata": {"labels": {name: "yes"}}})
        return old(name=name, action="Transform", patch=patch, resourceDeleteConditions={"occurrences": runs})

    using = [old(), patching("a", 0), patching("b", 1)]
    result = run(GOES | {"transformedAt": [FIRST, SECOND]}, using=using)
    assert result["result"] == "Passed"
    assert not result.get("warnings")
    assert failure(GOES | {"transformedAt": FIRST}, using=using).startswith("WrongTime")


@pytest.mark.parametrize("expect", [[STAYS], []])
@pytest.mark.parametrize("spec", [{}, {"action": "Scan"}, PATCH])
def test_object_on_which_the_rule_fails_does_not_pass_for_staying(spec, expect):
    broken = old(IDLE | {"where": "length(spec.missing) > `0`"}, **spec)
    assert failure(*expect, using=[broken]).startswith("RuleFailed: Deployment default/idle: Cleaner old cannot judge")


@pytest.mark.parametrize(
    "cleaner",
    [
        old(aggregated="function evaluate() error('no') end"),
        old(
            script("false")
            | {"metricSource": {"url": "http://none.invalid"}, "metricQueries": [{"name": "a", "query": "up"}]}
        ),
    ],
)
def test_nothing_passes_when_a_cleaner_cannot_be_played(cleaner):
    assert failure(STAYS, using=[cleaner]).startswith("NotPlayed: nothing was checked: Cleaner old")


def test_object_whose_fate_depends_on_the_order_of_deletes_does_not_pass_for_staying():
    other = deployment("other", annotations={"cleaner.projectsveltos.io/propagation-policy": "Orphan"})
    objects = [deployment(), other, manifest("Pod", "web", owners=[deployment(), other])]
    expect = GOES, GOES | {"object": "deploy/other"}, {"object": "pod/web", "stays": True}
    assert failure(*expect, holding=objects).startswith("Uncertain: Pod default/web")


def test_script_is_tested_unless_its_answer_changes_with_time():
    objects, spared = [deployment(), deployment("spared")], STAYS | {"object": "deploy/spared"}
    assert passes(GOES, spared, using=[old(script("obj.metadata.name == 'idle'"))], holding=objects)
    third = "os.time{year = 2027, month = 3, day = 3}"
    assert "does not match it at first" in failure(STAYS, using=[old(script(f"os.time() > {third}"))])
    assert "matches it at first" in failure(GOES, using=[old(script(f"os.time() < {third}"))])
    at_night = script("os.date('!*t').hour < 6")  # The test starts at noon, and the runs are at 03:00.
    assert "does not match it at first" in failure(STAYS, using=[old(at_night)])


def test_script_that_would_choose_again_after_a_deletion_is_uncertain():
    first_only = "function evaluate() return {resources = {{resource = resources[1]}}} end"
    objects = [deployment(), deployment("next")]
    assert failure(GOES, using=[old(aggregated=first_only)], holding=objects).startswith(
        "Uncertain: Deployment default/next"
    )


@pytest.mark.parametrize(
    "cleaner",
    [
        old(resourceDeleteConditions={"objectAge": "1d", "occurrences": 2}),
        old(IDLE | {"where": "age(metadata.creationTimestamp) > duration('1d')"}),
        old(IDLE | {"where": "metadata.creationTimestamp && age(metadata.creationTimestamp) > duration('1d')"}),
        old(IDLE | {"where": "metadata.creationTimestamp && age(metadata.creationTimestamp) < duration('1d')"}),
        old(IDLE | {"keepNewest": {"count": 1}}),
        old(IDLE | {"expired": True}),
    ],
)
def test_manifest_is_told_to_have_the_creation_time_that_a_rule_needs(cleaner):
    objects = [deployment(annotations={"cleaner.projectsveltos.io/ttl": "1d"})]
    (found,) = run(STAYS, using=[cleaner], holding=objects)["failures"]
    assert (found["code"], found["location"]) == ("NoCreationTimestamp", "objects.yaml:1")


def test_creation_time_is_not_asked_for_where_it_changes_nothing():
    objects = [deployment(annotations={KEEP: "true"}), deployment("busy", 1)]
    assert passes(STAYS, using=[old(resourceDeleteConditions={"objectAge": "1d"})], holding=objects)


@pytest.mark.parametrize(
    ("expect", "given", "error"),
    [
        (
            [GOES | {"object": "deploy/idel"}],
            {},
            "test.yaml:9 expect[0].object: the manifests have no Deployment named idel; did you mean idle?",
        ),
        ([GOES | {"object": "deploymnet/idle"}], {}, "did you mean deployment?"),
        ([GOES | {"object": "idle"}], {}, "is not KIND/NAME"),
        (
            [GOES | {"namespace": "shop"}],
            {},
            "namespace: the manifests have no Deployment named idle in namespace shop; set namespace to default",
        ),
        ([STAYS | {"object": "ns/a", "namespace": "a"}], {"holding": [manifest("Namespace", "a")]}, "remove it"),
        ([GOES, STAYS | {"object": "Deployment/idle"}], {}, "is also expected at test.yaml:9"),
        ([GOES | STAYS], {}, "has both goesAt and stays"),
        ([{"object": "deploy/idle"}], {}, "expects nothing"),
        ([STAYS | {"stays": False}], {}, "test.yaml:10 expect[0].stays: can only be true"),
        ([STAYS | {"stays": "true"}], {}, "must be true or false"),
        ([STAYS | {"goesAt": None}], {}, "expect[0].goesAt: is blank"),
        ([STAYS | {"goesat": THIRD}], {}, "expect[0].goesat: unknown field; did you mean goesAt?"),
        ([STAYS | {"goesWith": "deploy/idle"}], {}, "goesWith needs goesAt"),
        ([GOES | {"goesWith": "deploy/other"}], {}, "expect[0].goesWith: the manifests have no Deployment"),
        ([GOES | {"goesAt": "04/03/2027"}], {}, "is not a time"),
        ([GOES], {"namespace": None}, "namespace: is blank"),
        ([GOES], {"day": 3}, "day: unknown field; did you mean days?"),
        ([GOES], {"now": "9999-01-01"}, "out of range"),
        ([GOES], {"kind": "CleanerTset"}, "test.yaml:2 kind: must be 'CleanerTest'"),
        ([GOES], {"cleaners": []}, "cleaners: is empty"),
        ([GOES], {"objects": ["gone.yaml"]}, "test.yaml:6 objects[0]: there is no gone.yaml"),
        ([], {"objects": ["test.yaml"]}, "objects: holds no manifest"),
        ([GOES], {"objects": [{"kind": "Pod"}]}, "test.yaml:6: object 1 needs apiVersion"),
        ([GOES], {"holding": [deployment(), deployment(replicas=1)]}, "objects.yaml:8 metadata.name"),
        ([], {"holding": [deployment(name, metadata={"uid": "1"}) for name in "ab"]}, "has this UID too"),
        ([GOES], {"using": [old(schedule="nightly")]}, "cleaners.yaml:6 spec.schedule"),
    ],
)
def test_mistake_is_bad_input_that_says_where_and_what(expect, given, error):
    (found,) = run(*expect, **given)["errors"]
    assert error in found


def test_folder_may_hold_templates_but_no_unreadable_test():
    write(GOES)
    Path("chart").mkdir()
    Path("chart/template.yaml").write_text("{{ if .Values.on }}\nkind: Pod\n{{ end }}")
    done = invoke(".", "test.yaml", "chart")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "1 test: 1 passed.")
    assert "there is no test in chart" in done.stderr
    Path("chart/a.yaml").write_text("kind: CleanerTest\nexpect: [")
    done = invoke(".")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (2, "2 tests: 1 invalid, 1 passed.")
    assert invoke("test.yaml", "gone.yaml").exit_code == 2


@pytest.mark.parametrize("path", [".", "cleaners.yaml"])
def test_finding_no_test_is_bad_input(path):
    Path("cleaners.yaml").write_text(to_yaml([old()]))
    with pytest.raises(BadInput, match="there is no test in"):
        invoke(path)
