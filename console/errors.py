"""The ways in which Tickwell says no. Pages, the API and the commands all show these same sentences."""

from collections.abc import Iterable
from typing import ClassVar, NamedTuple, Self


class Problem(NamedTuple):
    """What is wrong with one field, which is named by its dotted path: `rules.0.expression`."""

    field: str
    message: str


class Refusal(Exception):
    """A request that was turned down, with a sentence that names the cause."""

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
    """The request is sound, but not in the state that things are in."""

    status = 409


class StaleEdit(Refusal):
    """The change was made from a version that is no longer the stored one."""

    status = 412


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422

    @classmethod
    def listing(cls, problems: Iterable[Problem], *, most: int = 3) -> Self:
        """A refusal whose sentence names the first few problems, each with its field."""
        problems = list(problems)
        sentences = [f"{field}: {message}" if field else message for field, message in problems[:most]]
        if len(problems) > most:
            sentences.append(f"And {len(problems) - most} more.")
        return cls(" ".join(sentences), problems)
