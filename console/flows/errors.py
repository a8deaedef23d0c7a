"""The errors with which a step fails."""

from enum import StrEnum
from typing import NamedTuple, Self

from console.common.half_characters import spelt_out


class Fate(StrEnum):
    """What is known of a record that a step rejects."""

    REFUSED = "refused"  # the record is at fault
    NOT_ARRIVED = "not_arrived"  # sending it again does no harm, and may well work
    UNKNOWN = "unknown"  # it may have arrived


class MissingRow(NamedTuple):
    """The row that a table lacks. Its key is record values, so it is shown only where a `detail` is."""

    table: str
    key: tuple[str, ...]


class StepError(Exception):
    """Why a step, or the connection that it uses, can't go on.

    `message` names the cause for everyone who sees the run, so it quotes no record value. `detail` says the same with
    the values, for those who may see them. Neither ever holds a secret.
    """

    def __init__(
        self, message: str, *, detail: str = "", connection: str = "", missing: MissingRow | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.detail: str = spelt_out(detail)
        self.connection = connection  # its code, when the connection's settings are where to fix this
        self.missing = missing  # when adding that row is how to fix this

    def within(self, place: str) -> Self:
        """The same fault, saying where it lies: a record, a field, a turn of a loop."""
        detail = self.detail and f"{place}: {self.detail}"
        return type(self)(f"{place}: {self.message}", detail=detail, connection=self.connection, missing=self.missing)

    @classmethod
    def of(cls, error: "StepError") -> Self:
        """The same words, as a fault of this kind."""
        return cls(error.message, detail=error.detail, connection=error.connection, missing=error.missing)

    @classmethod
    def after(cls, cause: "StepError", sentence: str) -> Self:
        """What follows from another fault, whose words come first."""
        message = f"{cause.message} {sentence}"
        return cls(message, detail=cause.detail and f"{cause.detail} {sentence}", connection=cause.connection)

    def as_step_error(self) -> "StepError":
        """The same words, as a fault for which no record can be set aside."""
        return StepError(self.message, detail=self.detail, missing=self.missing)


class RecordError(StepError):
    """A fault in one record, which `on_error: set_aside` may put aside so that the others go on."""


class UnknownOutcome(StepError):
    """What was sent may have arrived, and is not safe to repeat."""


class MissingField(StepError):
    """No record has this field. It is probably misspelt, so setting records aside would not help."""


class MissingPart(RecordError):
    """An object within one record lacks this field."""


class Stopped(BaseException):
    """Ends the run early, as a success. Not an Exception, so that it passes through the steps around it."""

    def __init__(self, summary: str) -> None:
        self.summary = summary


class TurnEnded(BaseException):
    """Ends a loop's turn, whose record has been set aside. Not an Exception, for the same reason."""
