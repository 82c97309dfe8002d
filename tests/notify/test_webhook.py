"""Tests the JSON that the Webhook notification type sends."""

from tests.notify.samples import HOSTILE, crowd, entry
from tests.support.build import NOW


def test_document_has_its_published_form_and_no_copy_of_an_object(send, service):
    copies = {"full_resource": "Y29weQ==", "transformed": {"data": "copy"}}
    old = entry("old", days=3, message="@here", reason="seen 2 times", first_occurrence=NOW, occurrences=2, **copies)
    assert send("Webhook", {"WEBHOOK_URL": service.url}, old) is None
    document = service.requests[0].json
    assert len(document.pop("id")) == 32
    assert document.pop("text").startswith("Cleaner test: 1 pending")
    assert document.pop("howToKeep").endswith("cleaner keep configmap/old -n shop --for 10d")
    states = dict.fromkeys(["eligible", "kept", "deleted", "transformed", "failed", "unknown"], 0)
    resource = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "old", "uid": "uid-shop-old"}
    assert document == {
        "version": 1,
        "cleaner": "test",
        "action": "Delete",
        "runTime": "2027-03-02T03:00:00Z",
        "failure": None,
        "summary": {"matched": 1, "pending": 1, **states},
        "entries": [
            {
                "resource": resource,
                "state": "Pending",
                "reason": "seen 2 times",
                "message": "@here",
                "firstOccurrence": "2027-03-02T03:00:00Z",
                "occurrences": 2,
                "deleteAfter": "2027-03-05T03:00:00Z",
                "command": "cleaner keep configmap/old -n shop --for 10d",
            }
        ],
        "omitted": 0,
    }


def test_huge_report_is_cut_from_the_least_urgent_end(send, service):
    entries = [entry("held", "Kept"), *crowd(50_000), entry("due", "Eligible")]
    assert send("Webhook", {"WEBHOOK_URL": service.url}, *entries) is None
    [request] = service.requests
    document = request.json
    assert 990_000 < len(request.body) <= 1_000_000
    assert len(document["entries"]) + document["omitted"] == document["summary"]["matched"] == 50_002
    assert [entry["state"] for entry in document["entries"] if entry["state"] != "Pending"] == ["Eligible"]


def test_text_is_safe_for_a_chat_to_render(send, service):
    send("Webhook", {"WEBHOOK_URL": service.url}, entry("a", message=HOSTILE))
    assert [live for live in ("@everyone", "<!", "*b*", "`") if live in service.requests[0].json["text"]] == []
