"""Sending a message by Slack, Teams, email or HTTP, from a step or from outside any flow.

with connection.open() as messenger:
    messenger.send(Notification("The payroll feed failed.", subject="Payroll", to=["ops@example.com"]))
"""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from email.errors import MessageError
from email.headerregistry import Address
from typing import NamedTuple, Protocol

from console.flows.host import Control
from console.flows.message_tables import MessageTable

MESSENGER = "messenger"  # the family of connection types whose drivers are each a `Messenger`
LONGEST_SUBJECT = 250

_MAILBOX = r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*"
_ENTRY = re.compile(r'(?:"[^"\r\n]*"|[^,;\r\n])+')


class Attachment(NamedTuple):
    name: str
    media_type: str
    content: bytes  # in UTF-8, if it is text


@dataclass(frozen=True, slots=True)
class Notification:
    text: str
    subject: str = ""
    to: Sequence[str] = ()  # for email. An item may hold several addresses.
    link: str = ""
    attachments: Sequence[Attachment] = ()  # for email. The others refuse them.
    table: MessageTable | None = None  # after the text, for a messenger that `shows_tables`
    escaped: bool = False  # the text may hold markup, and the values in it went through `Messenger.escape`

    @property
    def overflow(self) -> str:
        """A subject that is too long to be shown whole, as a first paragraph for the text."""
        return f"{self.subject}\n\n" if len(self.subject) > LONGEST_SUBJECT else ""


class Sent(NamedTuple):
    """What became of a message. `detail` may quote values, and `summary` does not."""

    summary: str
    detail: str = ""
    missed: Mapping[str, str] = {}  # the recipients who got nothing, though others did, each with the cause


class Unattended:
    """The control of work outside any run, which nobody halts."""

    def check(self) -> None: ...

    def before_write(self) -> None: ...

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def cancelling(self, cancel: Callable[[], None]) -> AbstractContextManager[None]:
        return nullcontext()


UNATTENDED = Unattended()


class Messenger(Protocol):
    shows_tables: bool = False

    def escape(self, value: str) -> str:
        """The value, written so that it stays text among markup."""
        return value

    def check_recipients(self, to: Sequence[str]) -> None:
        """Raises the StepError that `send` would for these, and contacts nobody."""
        return

    def send(self, message: Notification, control: Control = UNATTENDED) -> Sent:
        """Fails by raising StepError. A message that may have arrived is never sent again."""


def address(text: str) -> Address:
    """Reads `ada@example.com` or `Ada <ada@example.com>`. Raises ValueError."""
    name, _, mailbox = text.strip()[:-1].rpartition("<") if text.strip().endswith(">") else ("", "", text)
    user, _, domain = mailbox.strip().rpartition("@")
    try:
        mailbox = f"{user}@{domain.encode('idna').decode()}"
        if len(mailbox) < 255 and "=?" not in user and "<" not in name and re.fullmatch(_MAILBOX, mailbox, re.ASCII):
            return Address(header_text(name).strip('"'), addr_spec=mailbox)
    except (ValueError, MessageError):
        pass
    raise ValueError("Give an email address, such as reports@example.com.")


def entries(texts: Iterable[str]) -> list[str]:
    """The separate addresses in lists that use commas, semicolons or lines."""
    return [entry.strip() for text in texts for entry in _ENTRY.findall(text) if entry.strip()]


def header_text(text: str) -> str:
    """One line, with no `=?…?=` in it, which would be decoded and could hold a line break."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())
    return line[:LONGEST_SUBJECT].replace("=?", "=\u2060?")
