"""Tests the Apprise notification type."""

import logging

import apprise
import pytest

from tests.notify.samples import HOSTILE, crowd, entry


@pytest.fixture
def tell(send):
    return lambda url, *entries, **more: send("Apprise", {"APPRISE_URL": url}, *entries, **more)


def test_message_reaches_the_service_with_nothing_to_act_on(tell, service):
    assert tell(f"json://{service.place}/in", entry("old", days=3, message=HOSTILE)) is None
    [request] = service.requests
    assert (request.json["title"], request.json["type"]) == ("Cleaner test: 1 pending", "info")
    text = request.json["message"]
    assert "shop/old at 2027-03-05T03:00:00Z" in text
    assert "cleaner keep configmap/" in text
    assert [live for live in ("@everyone", "<!", "<at>", "](", "*b*", "_i_", "`") if live in text] == []


def test_message_fits_the_limit_of_the_service_that_the_url_names(tell, service):
    assert tell(f"mmost://{service.place}/token", *crowd()) is None
    [request] = service.requests
    assert len(request.json["text"]) <= 4000
    assert "cleaner keep configmap/" in request.json["text"]


def test_only_the_url_that_failed_is_tried_again(tell, service, start_service):
    other = start_service()
    service.answers = [(500, "", {})]
    assert tell(f"json://{service.place}/a, json://{other.place}/b") is None
    assert (len(service.requests), len(other.requests)) == (2, 1)


def test_url_reaches_neither_status_nor_log(tell, service, caplog):
    caplog.set_level(logging.DEBUG)
    service.usual = (500, "s3cr3t-path", {})
    assert tell(f"json://ann:s3cr3t@{service.place}/s3cr3t-path") == "apprise could not deliver to JSON: HTTP 500"
    assert "HTTP 500" in caplog.text
    assert "s3cr3t" not in caplog.text


def test_redirect_is_not_followed_even_if_the_url_asks(tell, service, start_service):
    elsewhere = start_service()
    service.usual = (307, "", {"Location": elsewhere.url})
    assert "HTTP 307" in tell(f"json://{service.place}/?redirect=yes")
    assert elsewhere.requests == []


def test_certificate_must_be_trusted_by_ssl_cert_file(tell, start_service, tls, trust):
    service = start_service(tls)
    assert tell(f"jsons://{service.place}")
    trust()
    assert tell(f"jsons://{service.place}") is None


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("syslog://", "would act on the machine"),
        ("KDE://", "would act on the machine"),
        ("workflows://{place}/abc/def?Template={folder}/card.json", "remove template"),
        ("mailto://{place}?from=a@example.com&pgppub={folder}/key", "remove pgppub"),
        ("s3cr3t://{place}", "not a URL that apprise can use"),
    ],
)
def test_url_that_is_unknown_or_turns_to_this_machine_is_refused(url, words, tell, service, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(apprise.Apprise, "instantiate", lambda *given, **more: made.append(given))
    problem = tell(url.format(place=service.place, folder=tmp_path))
    assert words in problem
    assert "s3cr3t" not in problem
    assert made == []
