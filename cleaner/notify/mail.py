"""Sends plain-text mail by SMTP.

apprise is not used. It must be told whether the server has TLS, which k8s-cleaner's Secret keys do not say, and it does
not distinguish temporary failures from permanent ones.
"""

import re
import smtplib
import socket
import ssl
from base64 import b64encode
from contextlib import closing, suppress
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime, getaddresses, make_msgid

from cleaner.api.text import counted, plain
from cleaner.notify.attempts import Deadline, Send, Undelivered, persist
from cleaner.notify.message import compose, headline
from cleaner.notify.news import News
from cleaner.notify.post import unreachable
from cleaner.notify.secret import Settings

MAX_BYTES = 100_000
TLS_PORT = 465
_COPIES = ("SMTP_CC", "SMTP_BCC")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def by_mail(news: News, settings: Settings) -> Send:
    mail = _Mail(news, settings)

    def send(deadline: Deadline) -> frozenset[str]:
        persist(lambda: mail.attempt(deadline), deadline)
        return mail.text.named

    return send


class _Mail:
    def __init__(self, news: News, settings: Settings) -> None:
        self._settings = settings
        self._host, port = settings.token("SMTP_HOST"), settings.optional("SMTP_PORT") or "587"
        if not (port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536):
            raise settings.wrong("SMTP_PORT", "is not a port number")
        self._port, self._password = int(port), settings.password("SMTP_PASSWORD")
        settings.check_host("SMTP_HOST", self._host, self._port)
        sender, to = _addresses(settings, "SMTP_SENDER")[0], _addresses(settings, "SMTP_RECIPIENTS")
        copied, hidden = (_addresses(settings, key) if settings.optional(key) else [] for key in _COPIES)
        self._sender = sender.addr_spec
        self._waiting = list(dict.fromkeys(address.addr_spec for address in (*to, *copied, *hidden)))
        self._refused: dict[str, tuple[int, bytes]] = {}

        self._message = message = EmailMessage()
        name = plain(settings.optional("SMTP_IDENTITY")) or sender.display_name
        message["From"], message["To"] = Address(name, sender.username, sender.domain), to
        if copied:
            message["Cc"] = copied
        message["Subject"], message["Date"] = headline(news), format_datetime(news.run_time)
        message["Message-ID"], message["Auto-Submitted"] = make_msgid(domain=sender.domain), "auto-generated"
        self.text = compose(news, lambda text: len(text.encode()) <= MAX_BYTES)
        message.set_content(str(self.text), cte="quoted-printable")

    def attempt(self, deadline: Deadline) -> None:
        """Sends to those who have neither got the mail nor been refused for good."""
        try:
            refused = self._session(deadline)
        except smtplib.SMTPRecipientsRefused as error:
            # On 421 the server hangs up before anybody has the mail, even those it had accepted.
            refused = dict.fromkeys(self._waiting, (421, b"the server is closing")) | error.recipients
        except smtplib.SMTPAuthenticationError as error:
            problem = f"the server refused the login with {error.smtp_code}; check SMTP_PASSWORD"
            raise Undelivered(problem, transient=error.smtp_code < 500) from None
        except smtplib.SMTPResponseException as error:
            problem = f"the server refused: {self._quote(error.smtp_code, error.smtp_error)}"
            raise Undelivered(problem, transient=error.smtp_code < 500) from None
        except (OSError, UnicodeError) as error:
            raise unreachable(error, self._settings) from None
        self._refused = {address: why for address, why in self._refused.items() if why[0] >= 500} | refused
        self._waiting = [address for address, (code, _) in refused.items() if code < 500]
        if self._refused:
            why = self._quote(*next(iter(self._refused.values())))
            problem = f"the server refused {counted(len(self._refused), 'recipient')}: {why}"
            raise Undelivered(problem, transient=bool(self._waiting))

    def _session(self, deadline: Deadline) -> dict[str, tuple[int, bytes]]:
        context, implicit = ssl.create_default_context(), self._port == TLS_PORT
        if not (self._password or implicit):
            # k8s-cleaner sends such mail unencrypted, so a relay's self-signed certificate must not stop it.
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        place = self._host, self._port, socket.gethostname()
        smtp = (
            smtplib.SMTP_SSL(*place, timeout=deadline.timeout(), context=context)
            if implicit
            else smtplib.SMTP(*place, timeout=deadline.timeout())
        )
        with closing(smtp):
            smtp.ehlo_or_helo_if_needed()
            if not implicit and smtp.has_extn("starttls"):
                smtp.starttls(context=context)
                smtp.ehlo()
            elif self._password and not implicit and self._host not in _THIS_MACHINE:
                raise Undelivered("the server offers no STARTTLS, and SMTP_PASSWORD is never sent in the clear")
            if self._password:
                self._log_in(smtp)
            refused = smtp.send_message(self._message, self._sender, self._waiting)
            with suppress(OSError):
                smtp.quit()
            return refused

    def _log_in(self, smtp: smtplib.SMTP) -> None:
        user = self._settings.optional("SMTP_USERNAME") or self._sender
        if not smtp.has_extn("auth"):
            raise Undelivered("the server takes no login; remove SMTP_PASSWORD")
        if (user + self._password).isascii():
            smtp.login(user, self._password)
            return
        # smtplib's own login knows only ASCII.
        code, words = smtp.docmd("AUTH PLAIN", b64encode(f"\0{user}\0{self._password}".encode()).decode())
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, words)

    def _quote(self, code: int, words: bytes | str) -> str:
        return f"{code} {self._settings.quote(words.decode(errors='replace') if isinstance(words, bytes) else words)}"


def _addresses(settings: Settings, key: str) -> list[Address]:
    listed = ",".join(filter(None, map(str.strip, re.split("[,\n]", settings.required(key)))))
    with suppress(ValueError, IndexError, MessageError):
        addresses = [Address(name, addr_spec=address) for name, address in getaddresses([listed])]
        if addresses and listed.isprintable() and all(address.domain for address in addresses):
            return addresses
    raise settings.wrong(key, "is not a list of mail addresses with commas between them")
