"""What a file format declares. A new format is one new file in this folder, with a `FORMAT`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Annotated, Any, ClassVar, Generic, NoReturn, Self, TypeVar, cast

from pydantic import BeforeValidator, Field

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.fields import FieldGroup, FieldName
from console.flows.host import Control
from console.flows.progress import Progress
from console.flows.records.batches import Batch
from console.flows.records.store import Records
from console.flows.records.values import Record, clipped
from console.flows.templates import Template

T = TypeVar("T")

BLOCK = 1 << 18
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 1_000_000
MAX_RECORD_SIZE = 50_000_000
MAX_DEPTH = 100  # lists, objects or elements within each other


def split_names(given: Any) -> Any:
    """They may be typed as one text, with commas between them."""
    items = given.split(",") if isinstance(given, str) else given
    if not isinstance(items, list):
        return given
    return [str(item).strip() if type(item) in (str, int) else item for item in items]


Names = Annotated[list[FieldName], BeforeValidator(split_names), Field(max_length=MAX_COLUMNS)]


class Unreadable(Exception):
    """A fault in a file. `cause` quotes nothing from the file; `quote` does, and so may `detail`."""

    def __init__(self, cause: str, line: int | None = None, *, quote: object = "", detail: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.quote = str(quote)
        self.member = ""  # if the file is an archive: a slash, and the path within it
        self.detail = detail or (self.quote and f"{cause} It reads: {clipped(self.quote, 200)}")

    def naming(self, file: str) -> StepError:
        return self.error().within(f"“{file}{self.member}”{f', line {self.line}' if self.line else ''}")

    def error(self) -> StepError:
        return StepError(self.cause, detail=self.detail)


Reject = Callable[[Record, Unreadable], None]


def fail(record: Record, fault: Unreadable) -> NoReturn:
    raise fault


class FormatOptions(FieldGroup):
    """Each field that is declared with `setting` becomes a field of the steps that read or write files."""

    prominent: ClassVar[tuple[str, ...]] = ()  # advanced ones that the designer unfolds once the format is known

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Picks its own from a step's values, which are valid already."""
        own = {name: values[name] for name in cls.model_fields if name in values}
        return cast(Self, cls.model_construct(**own))

    def problems(self) -> Iterator[Problem]:
        """Faults that the fields' types don't catch."""
        return iter(())


class ReadOptions(FormatOptions):
    tell: Callable[[str], None] = lambda note: None  # adds a line to the step's report
    reject: Reject = fail  # sets a bad record aside, or fails
    skipped: dict[str, str] = {}  # where the reader puts a first_line and last_line that it passes over

    def start(self, context: Context) -> Self:
        """Called before a step's first file of this format, to set up any state that its files share."""
        return self

    def finish(self, records: Records, context: Context) -> Records:
        """Called after a step's last file, with all its records."""
        return records


class WriteOptions(FormatOptions):
    file_name: str = ""

    @property
    def surroundings(self) -> Sequence[Template]:
        """What is written around the records, and so may state their count or total."""
        return ()

    def start(self, context: Context) -> Self:
        """Called before writing, to work out any expressions."""
        return self

    def check(self, batch: Batch) -> None:
        """Raises RecordError if the format can't hold one of the records."""


@dataclass(frozen=True)
class Passes:
    """The batches of some records, which a writer may go through more than once."""

    records: Records
    control: Control
    progress: Progress | None = None

    def __iter__(self) -> Iterator[Batch]:
        batches = self.records.batches()
        for batch in self.progress.through(batches, self.records.count) if self.progress else batches:
            self.control.check()
            yield batch


def naming_record(batch: Batch, work: Callable[[Batch], T]) -> T:
    """What `work` makes of the batch. If that is a RecordError, it says which record is the first to blame."""
    try:
        return work(batch)
    except RecordError:
        for index in range(len(batch)):
            try:
                work(batch.slice(index, index + 1))
            except RecordError as error:
                raise error.as_step_error().within(batch.place(index)) from None
        raise


R = TypeVar("R", bound=ReadOptions)
W = TypeVar("W", bound=WriteOptions)


@dataclass(frozen=True, kw_only=True)
class Format(Generic[R, W]):
    """Both functions stream. `write` is told every field beforehand, since a table needs them for its header,
    and may go through its batches more than once.
    """

    name: str  # in steps
    label: str
    media_type: str
    read: Callable[[IO[bytes], R], Iterator[Batch]]
    read_options: type[R]
    write: Callable[[Iterable[Batch], Sequence[str], W], Iterator[bytes]]
    write_options: type[W]
    has_ending: bool = True  # its name is an extension too. Otherwise a step must choose it
    extensions: tuple[str, ...] = ()  # besides its name
    reply_types: str = ""  # a pattern for the media types of HTTP replies in it, if not just `media_type`
    is_text: bool = True  # only text can be an HTTP reply, or have the extension of another text format
