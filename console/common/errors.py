"""The errors that users see. Pages, the API and the commands all show these same messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar, NamedTuple, Self, TypeVar

from console.common.field_paths import path_in_words

T = TypeVar("T")


class Problem(NamedTuple):
    """What is wrong with one field, which is named by its dotted path: `rules.0.expression`."""

    field: str
    message: str

    def in_words(self) -> str:
        """For people: “Rule 1, Expression: This is required.”"""
        return f"{path_in_words(self.field)}: {self.message}" if self.field else self.message

    def with_path(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class Refusal(Exception):
    """A request that was turned down, with a sentence that names the cause.

    `detail` is that sentence for people. `str()` is the one for programs, which names fields by their paths.
    """

    status: ClassVar[int]

    def __init__(self, detail: str, problems: Iterable[Problem] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.problems = list(problems)

    @classmethod
    def at(cls, field: str, message: str) -> Self:
        return cls(message, [Problem(field, message)])


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The request is valid, but not in the current state."""

    status = 409


class StaleEdit(Refusal):
    """Optimistic locking: the change was made from a version that is no longer the stored one."""

    status = 412


class TooLarge(Refusal):
    status = 413


class Busy(Refusal):
    status = 429


class Invalid(Refusal):
    status = 422

    @classmethod
    def listing(cls, problems: Iterable[Problem], *, most: int = 3) -> Self:
        """A refusal whose sentence names the first few problems, each with its field."""
        problems = list(problems)
        more = [f"And {len(problems) - most} more."] if len(problems) > most else []
        refusal = cls(" ".join([*map(Problem.with_path, problems[:most]), *more]), problems)
        refusal.detail = " ".join([*map(Problem.in_words, problems[:most]), *more])
        return refusal


def existing(found: T | None, otherwise: str) -> T:
    """What a search found. If it found nothing, raises NotFound with that sentence."""
    if found is None:
        raise NotFound(otherwise)
    return found


@contextmanager
def not_found_at(field: str) -> Iterator[None]:
    """For looking up what a field names. If that is missing, the field is at fault, and not the request's address."""
    try:
        yield
    except NotFound as missing:
        raise Invalid.at(field, missing.detail) from None
