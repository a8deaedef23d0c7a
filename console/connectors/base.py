"""What a type of connection is declared with. Its form, validation and API schema all come from the declaration.

    class Tracker(ConnectionType):
        label = "Tracker"
        summary = "Files tickets."
        icon = "ticket"

        type: Literal["tracker"] = "tracker"
        host: Host = setting(Kind.TEXT, "Server", examples=["tracker.example.com"], address=True)
        token: Secret = setting(Kind.TEXT, "Token", "Shown under the field.")

Every field is declared with `setting`, as TEXT, NUMBER, BOOLEAN, CHOICE, TIME_ZONE, NAMES (a list of text), MAPPING (a
dict of text) or GROUP: a nested `Document`, or a union of them with `discriminator="kind"`, whose members are named by
`model_config = ConfigDict(title=…)`.

The work is done by `connect(settings)` and `test(settings)` in the `driver.py` beside the declaration. Every process
imports every declaration, but a driver, with its heavy libraries, is imported only when it is first used.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Protocol, Self

from pydantic import AfterValidator, Field, PrivateAttr, SecretStr, StringConstraints

from console.common.validation import Code, Document, Name
from console.connectors.egress_policy import check_host
from console.connectors.schema import flat_form, secrets_in
from console.connectors.shorthands import Shorthand
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.redaction import Redactor
from console.flows.shared_state import SharedState

# Any SecretStr is stored encrypted and never shown. One that may be left out has the default `SecretStr("")`.
Secret = Annotated[SecretStr, Field(max_length=20_000)]
Host = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=253), AfterValidator(check_host)
]


@dataclass(frozen=True)
class Tested:
    """A Test that passed: a sentence on what it found, and values to store in fields declared with `learnt=True`."""

    message: str
    learnt: Mapping[str, Any] = field(default_factory=dict)


class ConnectionType(Document):
    label: ClassVar[str]  # a class with no label is only a base for others
    summary: ClassVar[str]
    icon: ClassVar[str]
    family: ClassVar[str] = ""  # a step that asks for this takes any type that has it
    has_recipients: ClassVar[bool] = False  # its messages go to email addresses, which a step or an alert rule gives
    reading_may_remove: ClassVar[bool] = False  # some of its servers delete what is read, so nothing is read unasked
    takes_alerts: ClassVar[bool] = False  # although it is not of the messengers' family
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # by label, parts of a document that prefill the form
    shorthands: ClassVar[Sequence[type[Shorthand]]] = ()  # the form offers them in a list, which the next three word
    kind_title: ClassVar[str] = "Kind"
    in_full: ClassVar[str] = "Another"  # the choice that shows every setting
    usual_kind: ClassVar[str] = ""  # what a new connection starts as

    type: str
    code: Code
    name: Name
    max_runs: int | None = setting(
        Kind.NUMBER,
        "Most runs at a time",
        "For a system that bears only so many at once. Further runs wait for their turn. If empty, there is no limit.",
        default=None,
        ge=1,
        le=10_000,
        advanced=True,
    )

    _shared: SharedState = PrivateAttr()

    def sharing(self, state: SharedState) -> Self:
        """A copy that is ready to be opened or tested."""
        ready = self.model_copy()
        ready._shared = state
        return ready

    @property
    def shared(self) -> SharedState:
        """Where a driver keeps what the connection's runs have in common."""
        return self._shared

    def lasting_names(self) -> list[str]:
        """What it has in `shared` that can't be got again. The rest is pruned when it has not changed for a day."""
        return []

    def open(self) -> AbstractContextManager[Any]:
        """Gives the driver that steps use. Worker threads call it, so it makes no query on Tickwell's database."""
        return _driver_of(type(self)).connect(self)

    def test(self) -> Tested:
        """Tries the connection. Like `open`, it fails by raising `self.fault(…)`, or what a guard raises."""
        return _driver_of(type(self)).test(self)

    @classmethod
    def preload(cls) -> None:
        """Works out once, before children are forked, what each of them would otherwise work out again."""
        flat_form(cls)

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        """Sees a document as it was sent, before stored secrets are filled in, to move a secret to its own field."""
        return document

    def fault(self, message: str, *, detail: str = "") -> StepError:
        """An error that is fixed in this connection's settings."""
        redact = self.redactor().redact_sentence
        return StepError(redact(message), detail=redact(detail), connection=self.code)

    def redactor(self) -> Redactor:
        return Redactor(secrets_in(self).values())


class DriverModule(Protocol):
    def connect(self, settings: Any) -> AbstractContextManager[Any]: ...

    def test(self, settings: Any) -> Tested: ...


@cache
def _driver_of(declaration: type) -> DriverModule:
    """The `driver.py` beside the declaration, or beside the nearest base class that has one."""
    folders = [base.__module__.rpartition(".")[0] for base in declaration.__mro__ if issubclass(base, ConnectionType)]
    names = [f"{folder}.driver" for folder in folders]
    return import_module(next(filter(find_spec, names), names[0]))
