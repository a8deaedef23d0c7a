from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any, NamedTuple, Self

from django.db import models

from console.accounts.granting import Resource
from console.common.errors import Invalid
from console.common.validation import parse
from console.connections.encryption import WrongKey, decrypt
from console.connections.shared_state import StoredState
from console.connectors.base import ConnectionType
from console.connectors.egress_policy import OffLimits
from console.connectors.registry import all_types
from console.connectors.schema import updated
from console.fields import EncryptedField, JSONTextField
from console.flows.errors import StepError
from console.flows.shared_state import SharedState
from console.runtimes import Runtime

Declaration = type[ConnectionType]


class Connection(Resource):
    """The settings and secrets for reaching another system, and who may use them."""

    type = models.CharField(max_length=20)
    settings = JSONTextField(default=dict)
    secrets = EncryptedField(blank=True)

    runtime: Runtime | None = None  # set on a copy that `on` made
    reserved_for: Runtime | None = None  # set on a copy that `withheld` made

    def __str__(self) -> str:
        return f"{self.code} on {self.runtime}" if self.runtime else self.code

    def save(self, **kwargs: Any) -> None:
        if self.runtime:
            raise TypeError("Saving a runtime's copy would overwrite the connection's main settings.")
        super().save(**kwargs)

    def on(self, runtime: Runtime, own: "RuntimeSettings | None") -> Self:
        """A copy with the runtime's own settings and secrets, or with none. It keeps nothing of the main ones."""
        placed = copy(self)
        placed.runtime = runtime
        placed.settings, placed.secrets = (own.settings, own.secrets) if own else ({}, "")
        return placed

    def withheld(self, runtime: Runtime, holder: Runtime) -> Self:
        """A copy with no settings, since the main ones are reserved for `holder`."""
        placed = self.on(runtime, None)
        placed.reserved_for = holder
        return placed

    def require_settings(self) -> None:
        if self.runtime and self.reserved_for:
            raise Invalid(
                f"The runtime “{self.reserved_for.name}” needs approval, and uses the main settings of the connection "
                f"“{self.name}”, so “{self.runtime.name}” may not. An administrator can give one of them its own."
            )
        if self.runtime and self.lacks_settings:
            raise _no_settings(self.name, self.runtime)

    @property
    def lacks_settings(self) -> bool:
        return bool(self.runtime and not (self.settings or self.secrets))

    @property
    def declaration(self) -> Declaration:
        return all_types()[self.type]

    def document(self) -> dict[str, Any]:
        """All but the secrets, in the shape that is saved."""
        return self._ungranted() | {"granted_to": self.granted_to()}

    def configured(self) -> ConnectionType:
        self.require_settings()
        return parse(self.declaration, updated(self._ungranted(), decrypt(self.secrets)))

    @contextmanager
    def open(self, shared: SharedState | None = None) -> Iterator[Any]:
        """Gives the driver that steps use. With `shared`, it makes no query of its own on Tickwell's database."""
        with ExitStack() as stack:
            with self.taking_blame():
                driver = stack.enter_context(self.configured().sharing(shared or StoredState()).open())
            yield driver

    @contextmanager
    def taking_blame(self) -> Iterator[None]:
        """Whatever goes wrong in the block is a StepError that points to this connection."""
        try:
            yield
        except Invalid as refusal:
            raise StepError(refusal.detail, connection=self.code) from None
        except (OffLimits, WrongKey) as error:
            raise StepError(str(error), connection=self.code) from None
        except StepError as error:
            error.connection = self.code
            raise

    def _ungranted(self) -> dict[str, Any]:
        return {"code": self.code, "name": self.name, "type": self.type, **self.settings}


class RuntimeSettings(models.Model):
    """The settings and secrets that take the place of a connection's main ones on one runtime."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="runtime_settings")
    runtime = models.ForeignKey(Runtime, models.CASCADE, related_name="connection_settings")
    settings = JSONTextField(default=dict)
    secrets = EncryptedField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["connection", "runtime"], name="one_set_of_settings_per_runtime")
        ]

    def __str__(self) -> str:
        return f"{self.connection} on {self.runtime}"


class Verdict(NamedTuple):
    """The result of testing a connection."""

    ok: bool
    message: str


def _no_settings(name: str, runtime: Runtime) -> Invalid:
    return Invalid(
        f"The connection “{name}” has no settings for the runtime “{runtime.name}”, which uses only its own. "
        "An administrator can add them on the connection's page."
    )
