"""What a step leaves for later steps, under its id."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from console.flows.errors import StepError
from console.flows.records.first_read import FirstRead
from console.flows.records.listings import RecordListing
from console.flows.records.store import Records

MAX_LISTED = 100_000
MAX_LISTED_BYTES = 30_000_000

# The records that a step may give beside its own, as STEP.name, with what pages call them.
SIDES = {"rejected": "set aside", "unmatched": "with no match", "unused": "not used", "per_file": "one for each file"}


class OpenQuestion(NamedTuple):
    """Something that a step took for granted, and that only a person can know. The designer asks it."""

    text: str
    answers: Mapping[str, Mapping[str, Any]]  # by their wording, the step's settings that each comes to


class Result(Struct):
    count: int = 0
    given: Records | None = None
    sides: dict[str, "Result"] = field(default_factory=dict)
    offered: dict[str, Any] = field(default_factory=dict)
    partial: bool = False  # in Try: a run would give records that this lacks
    preview: Sequence[str] = ()  # in Try: the first and last lines of the file that it would write
    questions: Sequence[OpenQuestion] = ()
    first_read: FirstRead | None = None  # what its records' numbers lead back to
    _listing: RecordListing | None = None

    @classmethod
    def of(cls, records: Records, first_read: FirstRead | None = None) -> "Result":
        return cls(records.count, records, first_read=first_read)

    @property
    def records(self) -> Records:
        return self.given or Records()

    def ask(self, question: OpenQuestion) -> None:
        """Of a step's many files, one is enough to ask about."""
        if all(each.answers.keys() != question.answers.keys() for each in self.questions):
            self.questions = [*self.questions, question]

    def side(self, name: str) -> "Result":
        return self.sides.get(name) or Result()

    def part(self, name: str) -> Any:
        """What `STEP.name` stands for in an expression."""
        match name:
            case "count":
                return self.count
            case "first" | "row":
                return next(map(self._with_all_fields, self.records.head(1)), None)
            case "records":
                if self.count > MAX_LISTED or self.records.spilled_bytes > MAX_LISTED_BYTES:
                    raise StepError(
                        f"An expression can list at most {MAX_LISTED:,} records or {MAX_LISTED_BYTES // 10**6} MB. "
                        "Use the step's count, or a Summarize step."
                    )
                self._listing = self._listing or RecordListing(list(self.records))
                return self._listing.items
            case "file" if "file" not in self.offered:
                raise StepError(
                    "The step whose file this needs made none, as when it has no records and skips the file. "
                    "Put this step in an If on that one's count."
                )
        return self.offered.get(name)

    def _with_all_fields(self, record: dict[str, Any]) -> dict[str, Any]:
        """With the fields that only other records have, empty, just as `row` gives them."""
        own = set(map(str.casefold, record))
        return {
            field: record.get(field) for field in self.records.fields if field in record or field.casefold() not in own
        }
