"""Tests the SMTP notification type."""

from contextlib import ExitStack

import pytest

from cleaner.notify import mail
from tests.notify.samples import crowd, entry
from tests.notify.servers import MailServer

SENDER, ANN, BOB = "cleaner@example.com", "ann@example.com", "bob@example.com"


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(**more):
            server = MailServer(**more)
            server.start()
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def mail_to(send):
    def mail_to(server, *entries, **values):
        place = {"SMTP_HOST": "127.0.0.1", "SMTP_PORT": str(server.port)}
        return send("SMTP", place | {"SMTP_SENDER": SENDER, "SMTP_RECIPIENTS": f"{ANN}, {BOB},"} | values, *entries)

    return mail_to


def test_mail_needs_neither_password_nor_tls(start, mail_to):
    server = start()
    old = entry("old", days=3, message="größer <b>\r\nBcc: x@example.com")
    assert mail_to(server, old, SMTP_BCC="audit@example.com", SMTP_IDENTITY="Größe, Ops") is None
    [envelope] = server.mails
    message = envelope.message
    assert (envelope.mail_from, envelope.rcpt_tos) == (SENDER, [ANN, BOB, "audit@example.com"])
    assert (message["To"], message["Subject"]) == (f"{ANN}, {BOB}", "Cleaner test: 1 pending")
    assert message["From"].addresses[0].display_name == "Größe, Ops"
    assert b"audit" not in envelope.content
    assert message.get_content_type() == "text/plain"
    assert "shop/old at 2027-03-05T03:00:00Z (größer <b>  Bcc: x@example.com)" in message.get_content()


def test_copies_are_named_in_the_mail_and_each_address_gets_it_once(start, mail_to):
    server = start()
    assert mail_to(server, SMTP_CC=f"Ops <ops@example.com>, {BOB}", SMTP_BCC="audit@example.com") is None
    [envelope] = server.mails
    assert envelope.rcpt_tos == [ANN, BOB, "ops@example.com", "audit@example.com"]
    assert envelope.message["Cc"] == f"Ops <ops@example.com>, {BOB}"


def test_large_report_fits_in_size_and_line_length(start, mail_to):
    server = start()
    assert mail_to(server, *crowd()) is None
    content = server.mails[0].content
    assert len(content) < 400_000
    assert max(map(len, content.splitlines())) <= 998


def test_without_a_password_any_certificate_is_better_than_none(start, mail_to, tls):
    server = start(tls_context=tls)
    assert mail_to(server) is None
    assert server.mails[0].encrypted


@pytest.mark.parametrize(
    ("values", "login"),
    [
        ({"SMTP_PASSWORD": "pass word\n"}, (SENDER, "pass word")),
        ({"SMTP_PASSWORD": "pässword", "SMTP_USERNAME": "apikey"}, ("apikey", "pässword")),
    ],
)
def test_login_follows_starttls(values, login, start, mail_to, tls, trust):
    server = start(login=login, tls_context=tls, require_starttls=True, auth_required=True)
    trust()
    assert mail_to(server, **values) is None
    assert server.logins == [login]
    assert server.mails[0].encrypted


def test_port_465_starts_with_tls(start, mail_to, tls, trust, monkeypatch):
    server = start(login=(SENDER, "s3cr3t"), ssl_context=tls, auth_require_tls=False)
    monkeypatch.setattr(mail, "TLS_PORT", server.port)
    trust()
    assert mail_to(server, SMTP_PASSWORD="s3cr3t") is None
    assert server.mails[0].encrypted


def test_password_does_not_go_to_an_untrusted_server(start, mail_to, tls):
    server = start(tls_context=tls)
    assert "certificate is not trusted" in mail_to(server, SMTP_PASSWORD="s3cr3t")
    assert server.logins == server.mails == []


def test_password_goes_in_the_clear_only_to_this_machine(start, mail_to, monkeypatch):
    server = start(login=(SENDER, "s3cr3t"), auth_require_tls=False)
    assert mail_to(server, SMTP_PASSWORD="s3cr3t") is None
    monkeypatch.setattr(mail, "_THIS_MACHINE", ())
    assert "no STARTTLS" in mail_to(server, SMTP_PASSWORD="s3cr3t")
    assert len(server.logins) == 1


def test_wrong_password_is_named_by_its_key(start, mail_to):
    server = start(auth_require_tls=False)
    assert mail_to(server, SMTP_PASSWORD="s3cr3t") == "the server refused the login with 535; check SMTP_PASSWORD"


@pytest.mark.parametrize(("refusal", "mails"), [("451 later", [[ANN], [BOB]]), ("421 closing", [[ANN, BOB]])])
def test_transient_refusal_is_retried_and_everyone_gets_one_mail(refusal, mails, start, mail_to):
    server = start()
    server.refusals[BOB] = [refusal]
    assert mail_to(server) is None
    assert [envelope.rcpt_tos for envelope in server.mails] == mails


def test_unknown_recipient_is_a_failure_that_does_not_stop_the_others(start, mail_to):
    server = start()
    server.refusals[ANN] = [f"550 no mailbox {ANN}"]
    assert mail_to(server) == "the server refused 1 recipient: 550 no mailbox <redacted>"
    assert [envelope.rcpt_tos for envelope in server.mails] == [[BOB]]


@pytest.mark.parametrize(
    ("key", "value"),
    [("SMTP_PORT", "smtp"), ("SMTP_SENDER", "nobody"), ("SMTP_RECIPIENTS", " "), ("SMTP_BCC", "a@\r\nDATA")],
)
def test_bad_value_is_refused_by_its_key(key, value, start, mail_to):
    server = start()
    assert key in mail_to(server, **{key: value})
    assert server.mails == []
