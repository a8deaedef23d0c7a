"""What a type of connection is declared with. Its form, validation and API schema all come from the declaration.

    class Tracker(ConnectionType):
        label = "Tracker"
        summary = "Files tickets."
        icon = "ticket"

        type: Literal["tracker"] = "tracker"
        host: Annotated[Host, Mark.ADDRESS] = Field(title="Server", examples=["tracker.example.com"])
        token: Secret = Field(title="Token", description="Shown under the field.")

A field may hold text, a number, a boolean, a `Literal`, a list or dict of text, a nested `Document`, or a union of
those with `Field(discriminator="kind")`, whose members are named by `model_config = ConfigDict(title=…)`.
Every process imports every type, so a type imports its heavy libraries inside `open` and `test`.
"""

import re
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field, SecretStr, StringConstraints

from console.accounts.roles import Role
from console.common.validation import Code, Document, Name
from console.connectors.egress_policy import check_host
from console.connectors.schema import Mark, secrets_in
from console.flows.errors import StepError

__all__ = ["ConnectionType", "Grants", "Host", "LongSecret", "Mark", "Secret", "Tested"]

# Any SecretStr is stored encrypted and never shown. One that may be left out has the default `SecretStr("")`.
Secret = Annotated[SecretStr, Field(max_length=20_000)]
LongSecret = Annotated[Secret, Mark.MULTILINE]
Host = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=253), AfterValidator(check_host)
]


class Grants(Document):
    """Who may use a connection, besides administrators."""

    roles: list[Role] = []
    users: list[str] = []


@dataclass(frozen=True)
class Tested:
    """A Test that passed: a sentence on what it found, and values to store in fields marked `Mark.LEARNT`."""

    message: str
    learnt: Mapping[str, Any] = field(default_factory=dict)


class ConnectionType(Document):
    label: ClassVar[str]  # a class with no label is only a base for others
    summary: ClassVar[str]
    icon: ClassVar[str]
    family: ClassVar[str] = ""  # a step that asks for this takes any type that has it
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # by label, parts of a document that prefill the form

    type: str
    code: Code
    name: Name
    granted_to: Grants = Grants()

    @abstractmethod
    def open(self) -> AbstractContextManager[Any]:
        """Gives the driver that steps use. Worker threads call it, so it makes no query on Tickwell's database."""

    @abstractmethod
    def test(self) -> Tested:
        """Tries the connection. Like `open`, it fails by raising `self.fault(…)`, or what a guard raises."""

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        """Sees a document as it was sent, before stored secrets are filled in, to move a secret to its own field."""
        return document

    def fault(self, message: str, *, detail: str = "") -> StepError:
        """An error that is fixed in this connection's settings."""
        return StepError(self.redact(message), detail=self.redact(detail), connection=self.code)

    def redact(self, text: str) -> str:
        """Takes this connection's secrets out of what a library or another system said."""
        for secret in sorted(secrets_in(self).values(), key=len, reverse=True):
            # A short one is taken out only as a word of its own, or the gaps in other words would spell it.
            text = re.sub(re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)", "•••", text)
        return text
