"""A real SMTP server on the loopback address.

with MailServer() as server:
    server.connection, server.emails, server.envelopes
"""

import asyncio
from email import message_from_bytes, policy
from threading import Thread

from aiosmtpd.smtp import SMTP, AuthResult

from tests.support.tls import identity


class MailServer:
    """It refuses every recipient at refused.example, and with a password it takes mail only after a sign-in."""

    def __init__(self, security="starttls", password="mail-pass-2027", **options):
        self.security, self.password, self.options = security, password, options
        self.envelopes, self.sign_ins = [], []
        self.delay, self.verdict = 0, "250 OK"  # after it has taken an email
        self.most_recipients = 500
        self.tokens = set()  # that it takes by XOAUTH2
        self.faults = {}  # by "EHLO", "MAIL", "DATA" or a recipient: the replies to give first, in turn

    @property
    def emails(self):
        return [message_from_bytes(envelope.content, policy=policy.default) for envelope in self.envelopes]

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        tls = identity().context if self.security == "tls" else None
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        listening = self._loop.create_server(self._session, "127.0.0.1", 0, ssl=tls)
        self._server = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        self.connection = {
            "type": "smtp",
            "name": "Mail",
            "host": "127.0.0.1",
            "port": self._server.sockets[0].getsockname()[1],
            "security": self.security,
            "sender": "Tickwell <tickwell@example.com>",
            "certificate": identity().certificate,
        } | ({"username": "tickwell", "password": self.password} if self.password else {})
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self):
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    def _session(self):
        tls = identity().context if self.security == "starttls" else None
        options = {"hostname": "mail.test", "authenticator": self._authenticate, "auth_require_tls": bool(tls)}
        return SMTP(self, tls_context=tls, loop=self._loop, **options, **self.options)

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.sign_ins.append(password := given.password.decode())
        if (given.login, password) == (b"tickwell", self.password):
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 5.7.8 {password!a} is wrong")

    async def auth_XOAUTH2(self, server, arguments):  # noqa: N802
        """As Gmail's guide has it: a refusal first gives its reason, and waits for an empty line."""
        self.sign_ins.append(given := (await server.challenge_auth("")).decode())
        if given in {f"user=tickwell@example.com\1auth=Bearer {token}\1\1" for token in self.tokens}:
            return AuthResult(success=True, auth_data=given)
        await server.challenge_auth('{"status":"401","schemes":"bearer"}')
        return AuthResult(success=False, handled=False, message=f"535 5.7.8 {given!a} is wrong")

    def _fault(self, key):
        return self.faults[key].pop(0) if self.faults.get(key) else None

    async def handle_EHLO(self, server, session, envelope, hostname, responses):  # noqa: N802
        session.host_name = hostname
        return [fault] if (fault := self._fault("EHLO")) else responses

    async def handle_MAIL(self, server, session, envelope, address, options):  # noqa: N802
        envelope.mail_from = address
        return self._fault("MAIL") or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if self.password and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if address.endswith("@refused.example"):
            return "550 5.1.1 No such mailbox"
        if len(envelope.rcpt_tos) == self.most_recipients:
            return "452 4.5.3 Too many recipients"
        if fault := self._fault(address):
            return fault
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if fault := self._fault("DATA"):
            return fault
        self.envelopes.append(envelope)
        await asyncio.sleep(self.delay)
        return self.verdict
