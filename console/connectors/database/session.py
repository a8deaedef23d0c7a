"""An open connection to a database: its statements and transactions, cancelling them, and what its errors mean."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from typing import Any, ClassVar

from console.common import half_characters
from console.connectors.database import addresses, errors
from console.connectors.database.declaration import DatabaseConnection
from console.connectors.database.errors import Diagnosis
from console.flows.errors import RecordError, StepError, UnknownOutcome
from console.flows.host import Control

CONNECT_SECONDS = 10


class Session(ABC):
    causes: ClassVar[dict[Diagnosis, Sequence[Any]]]  # the database's error codes for each cause

    def __init__(self, settings: DatabaseConnection) -> None:
        self.settings = settings
        self.url = addresses.parsed(settings.url)
        self.raw: Any = None  # the library's own connection
        self.errors: tuple[type[Exception], ...] = ()
        self.cancelled = False
        self.is_shared = False  # whether several steps share the open transaction

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def product(self) -> str: ...

    @abstractmethod
    def cancel(self) -> None:
        """Breaks off the running statement. It is called from another thread."""

    @abstractmethod
    def error_codes(self, error: Any) -> Sequence[Any]:
        """The codes to look up in `causes`, the most exact first."""

    def diagnose_other(self, error: Any) -> Diagnosis:
        """For an error whose code is not in `causes`."""
        return errors.OTHER

    def error_text(self, error: Any) -> str:
        return " ".join(str(error).split())

    def cursor(self) -> Any:
        return self.raw.cursor()

    def run(self, sql: str, values: Sequence[Any] = (), cursor: Any = None) -> Any:
        if self.cancelled:
            raise StepError(errors.STOPPED.message)
        cursor = cursor or self.cursor()
        if sql:
            cursor.execute(sql, values)
        return cursor

    def begin(self) -> None:  # noqa: B027 (most databases need nothing)
        """Called at the start of each step's work."""

    def start(self, sql: str) -> None:
        """Starts a transaction with that statement, unless steps share one."""
        if not self.is_shared:
            self.run(sql)

    def let_go(self) -> None:
        """Ends a transaction in which only the catalogue was read, unless steps share it."""
        if not self.is_shared:
            self.raw.rollback()

    def commit(self) -> None:
        self.raw.commit()

    def diagnose(self, error: Any) -> Diagnosis:
        if isinstance(error, UnicodeError):
            return errors.HALF_CHARACTER if half_characters.is_cause_of(error) else errors.BAD_TEXT
        found = (cause for code in self.error_codes(error) for cause, codes in self.causes.items() if code in codes)
        return next(found, None) or self.diagnose_other(error)

    def failure(self, error: Exception, cause: Diagnosis) -> StepError:
        if cause is errors.LOCKED:
            cause = errors.locked(self.settings.lock_wait)
        at_fault = self.settings.code if cause.of_connection else ""
        kind = RecordError if cause.of_record and self.is_shared else StepError  # a loop may set its record aside
        return kind(cause.message, detail=self._detail(cause, error), connection=at_fault)

    def _commit(self, control: Control) -> None:
        with self._committing(control):
            self.commit()

    @contextmanager
    def _committing(self, control: Control) -> Iterator[None]:
        control.before_write()
        try:
            yield
        except self.errors as error:
            if self.diagnose(error) is not errors.LOST:
                raise
            unknown = f"{errors.LOST.message} It is not known whether the changes were saved."
            raise UnknownOutcome.of(self.failure(error, Diagnosis(unknown, of_connection=True))) from None

    @contextmanager
    def _transaction(self, control: Control) -> Iterator[None]:
        """Lets a halt cancel what runs in the block, and undoes whatever the block doesn't commit."""
        if self.is_shared:
            with self._translating_errors():
                yield
            return
        over, starting = Event(), Lock()
        canceller = Thread(target=self._cancel_until, args=[over], daemon=True)

        def cancel() -> None:
            with starting:
                if not (self.cancelled or over.is_set()):
                    self.cancelled = True
                    canceller.start()

        try:
            with self._translating_errors(), control.cancelling(cancel):
                self.begin()
                yield
        except StepError:
            control.check()
            raise
        finally:
            with starting:
                over.set()
            if self.cancelled:
                canceller.join()
                self.cancelled = False
            with suppress(*self.errors):
                self.raw.rollback()

    def _cancel_until(self, over: Event) -> None:
        """Repeats, because a cancellation that arrives just before its statement does nothing."""
        while not over.is_set():
            with suppress(OSError, *self.errors):
                self.cancel()
            over.wait(0.25)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            raise self.failure(error, self.diagnose(error)) from None

    def _detail(self, cause: Diagnosis, error: Exception) -> str:
        said = "" if isinstance(error, UnicodeError) else self.error_text(error)
        said = self.settings.redactor().redact_sentence(said)[:1000].rstrip(".")
        return "" if said in cause.message else f"{cause.message} {errors.quoting(said).message}"
