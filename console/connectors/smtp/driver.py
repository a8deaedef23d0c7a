"""The driver of an SMTP connection."""

import random
import re
import smtplib
import socket
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import cache
from html import escape
from threading import Timer

from console.common.wording import counted
from console.connectors.base import Tested
from console.connectors.egress_policy import OffLimits
from console.connectors.http.grants import Grant
from console.connectors.network import DeadlineSocket, Tls, describe_failure, tls_context
from console.connectors.schema import secrets_in
from console.connectors.smtp.declaration import Smtp
from console.connectors.smtp.sessions import room_for_session
from console.connectors.waiting import back_off
from console.connectors.xoauth2 import XOAuth2
from console.flows import messages
from console.flows.errors import StepError, UnknownOutcome
from console.flows.host import Control
from console.flows.messages import UNATTENDED, Messenger, Notification, Sent, header_text
from console.flows.redaction import Redactor

MAX_RECIPIENTS = 500
RETRY_DELAYS = (1, 2, 4, 8, 15)  # seconds, at most, after each temporary refusal. All fit into one attempt of an alert.
CLOSING = 421
TOO_MANY_RECIPIENTS = (452, 552)  # RFC 5321, 4.5.3.1.10
UNKNOWN = "The outcome is unknown: it may have taken the email, so Tickwell did not send it again."

_own_name = cache(socket.getfqdn)


class _Temporary(StepError):
    """A 4xx reply: the server has taken nothing, and asks to be tried again."""


class Mailer(Messenger):
    """Each message has a session of its own, so none is left to go stale while other steps run."""

    shows_tables = True

    def __init__(self, settings: Smtp, *, testing: bool = False) -> None:
        self.settings = settings
        self.port = settings.port or {"starttls": 587, "tls": 465, "none": 25}[settings.security]
        self.address = f"{settings.host}:{self.port}"
        self.server = f"“{settings.name}” ({self.address})"
        self.sender = messages.address(settings.sender)
        self._password = password = settings.password.get_secret_value()
        self._plain = _base64(f"\0{settings.username}\0{password}")
        self._redactor = Redactor([password, _base64(password), self._plain] if password else [])
        self._tls = Tls(settings.certificate)
        self._user = settings.username or self.sender.addr_spec
        self._oauth = None
        if isinstance(settings.auth, Grant):
            self._redactor.add(*secrets_in(settings).values())
            self._oauth = XOAuth2(settings, settings.auth, self._redactor, self._tls, testing=testing)
        self._socket = DeadlineSocket()
        self._sending_data = False

    def check_recipients(self, to: Sequence[str]) -> None:
        _recipients(to)

    def send(self, message: Notification, control: Control = UNATTENDED) -> Sent:
        recipients = _recipients(message.to)
        content = _compose(message, self.sender, recipients)
        waiting = {recipient.addr_spec: "" for recipient in recipients}  # each with why it has no email yet
        refused: dict[str, str] = {}
        try:
            self._deliver(content, waiting, refused, control)
        except StepError as error:
            if isinstance(error, UnknownOutcome) or len(waiting) + len(refused) == len(recipients):
                raise
            waiting = dict.fromkeys(waiting, error.detail or error.message)
        if not (missed := refused | waiting):
            return Sent(f"Sent an email to {counted(len(recipients), 'recipient')}")
        causes = ", ".join(f"{to} ({cause})" for to, cause in missed.items())
        if len(missed) == len(recipients):
            cause = f"{self.server} refused every recipient, so the email was not sent."
            raise StepError(cause, detail=f"{cause} It refused {causes}.")
        reached = len(recipients) - len(missed)
        summary = f"Sent an email to {reached} of {len(recipients)} recipients; the server refused"
        return Sent(f"{summary} {len(missed)}", f"{summary} {causes}", missed)

    def describe(self) -> str:
        with self._session(UNATTENDED) as smtp:
            self._mail_from(smtp, 0)
            smtp.rset()
        how = "without encryption" if self.settings.security == "none" else "with encryption"
        who = f", and signed in as {self._user}" if self._password or self._oauth else ""
        return f"Connected to {self.server} {how}{who}. It accepts {self.sender.addr_spec} as sender. Nothing was sent."

    def _deliver(self, content: bytes, waiting: dict[str, str], refused: dict[str, str], control: Control) -> None:
        """Takes recipients off `waiting` as they get the email or are refused for good."""
        delays = (most * random.uniform(0.5, 1) for most in RETRY_DELAYS)  # jitter, so that runs don't return together
        while waiting:
            try:
                sent_some = self._send_once(content, waiting, refused, control)
                if waiting and not sent_some and not back_off(delays, control):
                    return
            except _Temporary:
                if not back_off(delays, control):
                    raise

    def _send_once(self, content: bytes, waiting: dict[str, str], refused: dict[str, str], control: Control) -> bool:
        """One session, for as many recipients as the server takes. Returns whether it took any."""
        taken: list[str] = []
        room = room_for_session(self.settings.shared, self.address, self.settings.timeout, control)
        with room, self._session(control) as smtp:
            self._mail_from(smtp, len(content))
            for to in list(waiting):
                code, said = smtp.rcpt(to)
                if code == CLOSING or code < 200:
                    self._expect((code, said), "broke off the session")
                if code < 300:
                    taken.append(to)
                elif taken and code in TOO_MANY_RECIPIENTS:
                    break
                elif 400 <= code < 500:
                    waiting[to] = self._quote(code, said)
                else:
                    refused[to] = self._quote(code, said)
                    del waiting[to]
            if taken:
                control.before_write()
                self._sending_data = True
                self._expect(smtp.data(content), "refused the email")
        for to in taken:
            del waiting[to]
        return bool(taken)

    @contextmanager
    def _session(self, control: Control) -> Iterator[smtplib.SMTP]:
        seconds, self._sending_data = self.settings.timeout, False
        timer = Timer(seconds, self._socket.cut)  # smtplib's own timeout starts afresh with each byte
        try:
            with self._socket.within(seconds, control), closing(smtplib.SMTP(local_hostname=_own_name())) as smtp:
                timer.start()
                self._greet(smtp)
                if self._oauth:
                    self._sign_in_with_token(smtp, self._oauth, control)
                elif self._password:
                    self._sign_in(smtp)
                yield smtp
                with suppress(OSError):
                    smtp.putcmd("QUIT")
        except OffLimits as error:
            raise self.settings.fault(str(error)) from None
        except OSError as error:
            if isinstance(error, smtplib.SMTPResponseException) and not self._socket.expired:
                raise self._refusal("refused the email", error.smtp_code, error.smtp_error) from None
            cause = describe_failure(TimeoutError() if self._socket.expired else error, self.server, seconds)
            if self._sending_data:
                raise UnknownOutcome(f"{cause} {UNKNOWN}") from None
            raise StepError(cause, connection=self.settings.code) from None
        finally:
            timer.cancel()

    def _greet(self, smtp: smtplib.SMTP) -> None:
        smtp.sock = self._socket.dial(self.settings.host, self.port)
        if self.settings.security == "tls":
            self._encrypt(smtp)
        self._expect(smtp.getreply(), "did not answer as a mail server does", of_connection=True)
        self._hello(smtp)
        if self.settings.security == "starttls":
            if not smtp.has_extn("starttls"):
                cause = f"{self.server} does not offer STARTTLS, so nothing was sent. Check the port and encryption."
                raise StepError(cause, connection=self.settings.code)
            self._expect(smtp.docmd("STARTTLS"), "would not start encryption", of_connection=True)
            self._encrypt(smtp)
            self._hello(smtp)

    def _hello(self, smtp: smtplib.SMTP) -> None:
        answer = smtp.ehlo()
        self._expect(smtp.helo() if answer[0] >= 500 else answer, "refused the session", of_connection=True)

    def _encrypt(self, smtp: smtplib.SMTP) -> None:
        """In place of smtplib's own, whose handshake could not be cut."""
        assert smtp.sock
        if smtp.file:
            smtp.file.close()  # whatever came unencrypted and is still unread goes with it
        context = tls_context("smtp", self._tls)
        smtp.sock, smtp.file = self._socket.secure(smtp.sock, context, self.settings.host), None

    def _sign_in(self, smtp: smtplib.SMTP) -> None:
        methods = self._offered(smtp, {"PLAIN", "LOGIN"}, "a password")
        # smtplib's own login takes only ASCII, and tries a wrong password once for each method, which locks accounts.
        lines = ["AUTH LOGIN", _base64(self.settings.username), _base64(self._password)]
        for line in [f"AUTH PLAIN {self._plain}"] if "PLAIN" in methods else lines:
            if (answer := smtp.docmd(line))[0] != 334:
                break
        self._expect(
            answer, f"did not accept the user name {self.settings.username} with this password", of_connection=True
        )

    def _sign_in_with_token(self, smtp: smtplib.SMTP, oauth: XOAuth2, control: Control) -> None:
        self._offered(smtp, {"XOAUTH2"}, "OAuth")
        answers = []

        def is_rejected(response: str) -> bool:
            # A token is longer than a command may be, so it has a line of its own.
            answers.append(smtp.docmd("AUTH XOAUTH2"))
            for line in (response, ""):  # Gmail gives its reason first, and waits for an empty line
                if answers[-1][0] == 334:
                    answers.append(smtp.docmd(line))
            return answers[-1][0] == 535

        oauth.sign_in(self._user, is_rejected, control)
        refusal = f"did not accept the token for {self._user}. Check the scope, and that the app may send as this user"
        self._expect(answers[-1], refusal, of_connection=True)

    def _offered(self, smtp: smtplib.SMTP, wanted: set[str], way: str) -> set[str]:
        if not (methods := wanted & set(smtp.esmtp_features.get("auth", "").upper().split())):
            cause = f"{self.server} does not offer signing in with {way}. Check the port, encryption and sign-in."
            raise StepError(cause, connection=self.settings.code)
        return methods

    def _mail_from(self, smtp: smtplib.SMTP, size: int) -> None:
        answer = smtp.mail(self.sender.addr_spec, [f"SIZE={size}"] if size and smtp.has_extn("size") else [])
        if answer[0] == 552:
            raise self._refusal(f"refused the email as too large, at {size / 1e6:,.1f} MB", *answer)
        self._expect(answer, f"did not accept {self.sender.addr_spec} as sender", of_connection=True)

    def _expect(self, answer: tuple[int, bytes], otherwise: str, *, of_connection: bool = False) -> None:
        if not 200 <= answer[0] < 300:
            if self._socket.expired:
                raise TimeoutError
            raise self._refusal(otherwise, *answer, of_connection=of_connection)

    def _refusal(self, what: str, code: int, said: bytes | str, *, of_connection: bool = False) -> StepError:
        temporary = 400 <= code < 500
        cause = f"{self.server} can't take email for now ({code})." if temporary else f"{self.server} {what}."
        detail = f"{cause} It said: {self._quote(code, said)}"
        if temporary:
            return _Temporary(cause, detail=detail)
        return StepError(cause, detail=detail, connection=self.settings.code if of_connection else "")

    def _quote(self, code: int, said: bytes | str) -> str:
        text = said if isinstance(said, str) else said.decode(errors="replace")
        return self._redactor.quote(f"{code} {text}" if code > 0 else text, 300)


def connect(settings: Smtp) -> nullcontext[Mailer]:
    return nullcontext(Mailer(settings))


def test(settings: Smtp) -> Tested:
    return Tested(Mailer(settings, testing=True).describe())


def _compose(message: Notification, sender: Address, recipients: list[Address]) -> bytes:
    """An email in which every value stays text."""
    email = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    email["From"], email["To"] = sender, recipients
    email["Subject"] = header_text(message.subject or message.text.strip().partition("\n")[0])
    email["Date"], email["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=sender.domain)
    email["Auto-Submitted"] = "auto-generated"  # so that no out-of-office reply comes back
    text, table = message.overflow + message.text, message.table
    email.set_content("\n\n".join(filter(None, [text, table.text() if table else "", message.link])))
    if table:
        before, after = (f"<p>{'<br>'.join(escape(each).splitlines())}</p>" for each in (text, message.link))
        email.add_alternative(f'<div style="font-family:sans-serif">{before}{table.html()}{after}</div>', "html")
    for name, media_type, content in message.attachments:
        filename = re.sub(r"[/\\]", "_", header_text(name))
        charset = {"charset": "utf-8"} if media_type.startswith("text/") else {}
        email.add_attachment(content, *media_type.split("/"), filename=filename, params=charset)
    return email.as_bytes()


def _recipients(to: Sequence[str]) -> list[Address]:
    entries = messages.entries(to)
    if not 0 < len(entries) <= MAX_RECIPIENTS:
        raise StepError(f"An email needs from 1 to {MAX_RECIPIENTS} recipients, and this one has {len(entries):,}.")
    found: dict[str, Address] = {}
    for entry in entries:
        try:
            address = messages.address(entry)
        except ValueError:
            cause = "A recipient is not an email address, so the email was not sent."
            raise StepError(cause, detail=f"{cause} It reads: {entry[:200]}") from None
        found.setdefault(address.addr_spec.lower(), address)
    return list(found.values())


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()
