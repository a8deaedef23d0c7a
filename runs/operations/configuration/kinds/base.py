"""What each kind of file provides: how it is written, how it differs from what is stored, and what applies it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, ClassVar, Literal, NamedTuple

from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit import differences
from console.common import yamlfiles
from console.common.errors import Conflict
from console.common.validation import parse_code
from console.runtimes import Runtime

Data = dict[str, Any]

MAX_LINES = 50
LONGEST_VALUE = 200


class ApplyStage(IntEnum):
    """What is referred to comes before what refers to it."""

    RESOURCES = auto()
    DRAFTS = auto()
    VERSIONS = auto()
    SCHEDULES = auto()
    RULES = auto()


class ApplyStep(NamedTuple):
    """A call of the operation that the pages and the API use."""

    stage: ApplyStage
    path: str
    call: Callable[[], object]


@dataclass
class FileDifference:
    action: Literal["add", "change"]
    lines: list[str] = field(default_factory=list)


class FileKind(ABC):
    """One is made for each export or apply, so it may keep what it has read."""

    folder: ClassVar[str]
    max_bytes: ClassVar[int] = yamlfiles.MAX_BYTES

    def __init__(
        self, runtime: Runtime, by: User | None, *, accepted: bool = False, activated: set[str] | None = None
    ) -> None:
        """`by` is None only on the command line. The kinds of one apply share the codes that are to be `activated`."""
        self.activated = set() if activated is None else activated
        self.runtime, self.by, self.accepted = runtime, by, accepted
        self.notes: list[str] = []

    @abstractmethod
    def exported(self) -> Iterator[tuple[str, str]]:
        """Each file's name, without its ending, and its text."""

    @abstractmethod
    def difference(self, document: Data) -> FileDifference | None:
        """None if applying it would change nothing. It writes nothing, and takes no lock."""

    @abstractmethod
    def steps(self, documents: dict[str, Data], by: User) -> Iterator[ApplyStep]:
        """For the documents that differ, by path."""

    def identify(self, documents: dict[str, Data], stems: dict[str, str]) -> Iterator[tuple[str, str, str]]:
        """Completes each document with what it is known by. Gives the path, field and message of each fault."""
        first: dict[str, str] = {}
        for path, document in documents.items():
            code = document["code"] = document.get("code") or stems[path]
            if (other := first.setdefault(str(code).strip().lower(), path)) != path:
                yield path, "code", f"{other} has this code too. Keep one of the two files."

    def may(self, ability: Ability) -> bool:
        return self.by is None or self.by.may(ability)

    def require_accepted(self, loss: str) -> None:
        if not self.accepted:
            raise Conflict(f"{loss} {AGREE}")


AGREE = "To agree to that, give --accept-losses (in the API, accept_losses)."


def code_of(document: Data) -> str:
    return parse_code(document["code"])


def filled(document: Data) -> Data:
    return {name: value for name, value in document.items() if value is not None}


def between(before: Data | None, after: Data) -> FileDifference | None:
    if before is None:
        return FileDifference("add")
    return FileDifference("change", lines(before, after)) if before != after else None


def lines(before: Data, after: Data) -> list[str]:
    """As the audit trail words a change."""
    changes = {name: {"before": before.get(name), "after": after.get(name)} for name in before | after}
    return capped([f"{label}: {_short(old)} → {_short(new)}" for label, old, new in differences.lines(changes)])


def capped(lines: list[str]) -> list[str]:
    return lines[:MAX_LINES] + [f"and {len(lines) - MAX_LINES:,} more"] * (len(lines) > MAX_LINES)


def _short(value: Any) -> str:
    text = differences.as_line(value).replace("\n", "⏎")
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"
