"""Sending a message by Slack, Teams, email or HTTP, from a step or from outside any flow.

with connection.open() as messenger:
    messenger.send(Message("The payroll feed failed.", subject="Payroll", to=["ops@example.com"]))
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from console.flows.host import Control

MESSENGER = "messenger"  # the family of connection types whose drivers are each a `Messenger`
LONGEST_SUBJECT = 250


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
    def escape(self, value: str) -> str:
        """The value, written so that it stays text among markup."""
        return value

    def check_recipients(self, to: Sequence[str]) -> None:
        """Raises the StepError that `send` would for these, and contacts nobody."""
        return

    def send(self, message: Notification, control: Control = UNATTENDED) -> Sent:
        """Fails by raising StepError. A message that may have arrived is never sent again."""
