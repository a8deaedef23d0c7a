"""A real IMAP server on loopback ports. Import `dovecot` and `account` into a conftest to use it."""

import grp
import os
import pwd
import signal
import socket
import ssl
from contextlib import contextmanager, suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from secrets import token_hex

import pytest
from imapclient import IMAPClient

from tests.support.servers import Server, free_port, program
from tests.support.tls import identity
from tests.support.web import WebServer

PASSWORD = "zebra-größe"
SENDER = "ada@partner.example"
VERIFIED = "mx.example.com; dkim=pass header.d=partner.example; dmarc=pass header.from=partner.example"


class Dovecot(Server):
    """Every user name has an empty mailbox. `tokens` has the user of each OAuth token that is valid."""

    ending = signal.SIGTERM

    def __init__(self, options=""):
        super().__init__()
        self.program, self.options = program("dovecot", "/usr/sbin"), options
        self.tls_port, self.tokens, self.introspection = free_port(), {}, WebServer()

    def prepare(self):
        self.introspection.__enter__().on("*", self._introspect)
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        folder = self.folder
        os.chown(folder, user.pw_uid, user.pw_gid)
        (folder / "tls.pem").write_text(identity().certificate + identity().key)
        (folder / "oauth.conf").write_text(
            f"introspection_mode = post\nintrospection_url = {self.introspection.url}/\n"
            "username_attribute = user\nactive_attribute = active\nactive_value = true\n"
        )
        (folder / "dovecot.conf").write_text(f"""
            protocols = imap
            listen = 127.0.0.1
            base_dir = {folder}/run
            state_dir = {folder}/state
            log_path = /dev/stderr
            default_login_user = {user.pw_name}
            default_internal_user = {user.pw_name}
            default_internal_group = {grp.getgrgid(user.pw_gid).gr_name}
            first_valid_uid = 1
            mail_location = maildir:~/mail
            mail_fsync = never
            ssl_cert = <{folder}/tls.pem
            ssl_key = <{folder}/tls.pem
            auth_mechanisms = plain xoauth2
            auth_failure_delay = 0
            passdb {{
              driver = oauth2
              mechanisms = xoauth2
              args = {folder}/oauth.conf
            }}
            passdb {{
              driver = static
              mechanisms = plain
              args = password={PASSWORD} nodelay=y
            }}
            userdb {{
              driver = static
              args = uid={user.pw_uid} gid={user.pw_gid} home={folder}/%u allow_all_users=yes
            }}
            service anvil {{
              chroot =
              unix_listener anvil-auth-penalty {{
                mode = 0
              }}
            }}
            service imap-login {{
              chroot =
              service_count = 0
              inet_listener imap {{
                port = {self.port}
              }}
              inet_listener imaps {{
                port = {self.tls_port}
              }}
            }}
            {self.options}
        """)

    def launch(self):
        self.process = self.spawn(self.program, "-F", "-c", self.folder / "dovecot.conf")

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 5) as link:
            return link.recv(4) == b"* OK"
        return False

    def __exit__(self, *_):
        super().__exit__()
        self.introspection.__exit__()

    def _introspect(self, request):
        user = self.tokens.get(request.form["token"])
        return {"active": "true" if user else "false", "user": user or ""}


def letter(files, sender=SENDER, verdicts=(VERIFIED,)):
    """A message with these attachments, as a receiving server leaves it."""
    message = EmailMessage(policy.SMTP)
    for verdict in verdicts:
        message["Authentication-Results"] = verdict
    message.set_raw("From", sender)
    message.set_content("Please find attached.")
    for name, content in files.items() if isinstance(files, dict) else files:
        content = content.encode() if isinstance(content, str) else content
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


class Account:
    def __init__(self, server, user=""):
        self.server, self.user = server, user or f"{token_hex(6)}@example.com"

    def connection(self, **changes):
        where = {"host": "127.0.0.1", "port": self.server.tls_port, "certificate": identity().certificate}
        return {"type": "imap", **where, "username": self.user, "password": PASSWORD, "senders": [SENDER]} | changes

    @contextmanager
    def client(self):
        trust = ssl.create_default_context(cadata=identity().certificate)
        with IMAPClient("127.0.0.1", self.server.tls_port, ssl_context=trust, timeout=30) as client:
            client.plain_login(self.user, PASSWORD)
            yield client

    def deliver(self, *messages, folder="INBOX"):
        with self.client() as client:
            for message in messages:
                client.append(folder, bytes(message))

    def put(self, name, content):
        self.deliver(letter({name: content}))

    def files(self):
        """Every attachment, under its mail folder's name unless it is in the inbox."""
        found = {}
        with self.client() as client:
            for folder in [name for flags, _, name in client.list_folders() if b"\\Noselect" not in flags]:
                client.select_folder(folder, readonly=True)
                for fetched in client.fetch(client.search(), ["BODY.PEEK[]"]).values():
                    for part in message_from_bytes(fetched[b"BODY[]"], policy=policy.default).iter_attachments():
                        path = f"{folder}/{part.get_filename()}".removeprefix("INBOX/")
                        found[path] = part.get_payload(decode=True)
        return found


@pytest.fixture(scope="session")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def account(dovecot):
    return Account(dovecot)
