"""What a file holds: its first lines, its header and its columns. A child finds out, with the readers of a run."""

from array import array
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import islice
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from django.core.cache import cache
from pydantic import Field

from console import children
from console.common.errors import Invalid
from console.common.validation import Document
from console.common.wording import quoted
from console.flows.dry_run import LIMIT
from console.flows.errors import StepError
from console.flows.formats import workbook
from console.flows.formats.base import Unreadable
from console.flows.formats.csv import Delimiter
from console.flows.formats.registry import AnyFormat, format_of
from console.flows.formats.tables.cells import Row, filled
from console.flows.formats.tables.header import without_header
from console.flows.formats.tables.options import NO_HEADER, SkipOrKeep, TableReadOptions
from console.flows.formats.text import Encoding
from console.flows.host import Halted
from console.flows.parameters import FileValue
from console.flows.records.files import File
from console.flows.records.values import as_text, clipped, is_empty
from console.flows.uploads import fetched
from console.isolation.tasks import ChildLost, Parent, Task
from console.uploads import store
from console.uploads.models import Upload
from schedules.gallery.from_file import readings

FORMATS = ("csv", "xlsx")
MAX_COLUMNS = 300
MAX_CELLS = 400_000  # that are looked at, so that a wide file is no slower than a long one
LINES_SHOWN = 30
EXAMPLES = 3
TIMEOUT_SECONDS = 45
CACHE_SECONDS = 900


class FileLayout(Document):
    """The options of `read_files`. Those that are not given are found in each file afresh."""

    sheet: str = ""
    header_row: int | None = Field(None, ge=NO_HEADER, le=1000, description="0 if the file has no header.")
    delimiter: Delimiter = ""
    encoding: Encoding = "UTF-8"
    quotes: Literal["enclose", "text"] | None = None
    total_row: SkipOrKeep | None = None
    notes: SkipOrKeep | None = None
    merged_cells: Literal["repeat", "first"] | None = None
    error_cells: Literal["bad", "empty"] = "bad"


class FileColumn(NamedTuple):
    name: str
    examples: list[str]
    typing: readings.Typing
    codes: Sequence[int]  # for each row, a number that stands for its value, and 0 for none


@dataclass
class Profile:
    options: dict[str, Any]  # for the step
    sheets: list[str] = field(default_factory=list)
    sheet: str = ""  # the one that is read
    lines: dict[int, list[str]] = field(default_factory=dict)  # the first that hold anything, by number
    header_line: int | None = None
    columns: list[FileColumn] = field(default_factory=list)
    rows: int = 0
    is_partial: bool = False
    notes: list[str] = field(default_factory=list)
    fault: str = ""


def format_for(name: str) -> AnyFormat:
    format = format_of(name)
    if not format or format.name not in FORMATS:
        advice = "In Excel, save it as .xlsx or .csv. For other kinds of file, start from a template."
        raise Invalid.at("file", f"{quoted(name)} is not a workbook or a CSV file. {advice}")
    return format


def of(upload: Upload, layout: FileLayout) -> Profile:
    """The page is redrawn at each choice, so it is cached. Call it outside any transaction."""
    key = "profile:" + sha256(f"{upload.value}{layout.model_dump_json()}".encode()).hexdigest()
    if (profile := cache.get(key)) is None:
        task = Task(_in_child, [upload.value, layout], served=SimpleNamespace(chunk=partial(store.chunk, upload)))
        try:
            cache.set(key, profile := children.run_for_page(task, TIMEOUT_SECONDS), CACHE_SECONDS)
        except (Halted, ChildLost, MemoryError):
            return Profile({}, fault="It is too large to look at here. Start from a copy that has only its first rows.")
        except StepError as error:
            return Profile({}, fault=error.message)
    return profile  # type: ignore[no-any-return]


def _in_child(parent: Parent, value: FileValue, layout: FileLayout) -> Profile:
    return read(fetched(value, partial(parent.call, "chunk")), layout)


def read(file: File, layout: FileLayout) -> Profile:
    format = format_for(file.name)
    given = layout.model_dump(exclude_defaults=True)
    profile = Profile({name: value for name, value in given.items() if name in format.read_options.model_fields})
    try:
        if format is workbook.FORMAT:
            profile.sheets, with_records = workbook.sheets_of(file.rewound())
            profile.sheet = layout.sheet or with_records[0]
            # Where only one holds records, it is found in later files whatever it is called there.
            profile.options["sheet"] = "" if with_records == [profile.sheet] else profile.sheet
        if layout.header_row == NO_HEADER:
            with suppress(Unreadable):  # all that is wanted is how wide it is
                next(format.read(file.rewound(), _options(format, profile)), None)
            width = max(map(len, profile.lines.values()), default=1)
            profile.options |= without_header(width)
            profile.notes.clear()
        _read_columns(file, format, profile)
    except Unreadable as fault:
        profile.fault = f"Line {fault.line}: " * bool(fault.line) + (fault.detail or fault.cause)
    return profile


def _options(format: AnyFormat, profile: Profile) -> TableReadOptions:
    def see_top(rows: Sequence[Row], lines: Sequence[int]) -> None:
        top = islice(((line, row) for row, line in zip(rows, lines, strict=True) if filled(row)), LINES_SHOWN)
        profile.lines = {
            line: [clipped(as_text(cell), 200) for cell in row[: filled(row)[-1] + 1]] for line, row in top
        }

    callbacks = {"see_top": see_top, "see_header": partial(setattr, profile, "header_line")}
    return format.read_options.model_validate(profile.options | callbacks | {"tell": profile.notes.append})  # type: ignore[no-any-return]


def _read_columns(file: File, format: AnyFormat, profile: Profile) -> None:
    values: dict[str, list[Any]] = {}
    for batch in format.read(file.rewound(), _options(format, profile)):
        if len(batch.fields) > MAX_COLUMNS:
            raise Unreadable(f"It has more than {MAX_COLUMNS} columns. Start from a blank integration instead.")
        for name in batch.fields:
            values.setdefault(name, [None] * profile.rows).extend(batch.column(name))
        profile.rows += len(batch)
        if profile.rows >= LIMIT or profile.rows * len(values) >= MAX_CELLS:
            profile.is_partial = True
            break
    if not values:
        raise Unreadable("It holds no table.")
    typings = readings.propose(
        {name: [each for each in column if not _is_blank(each)] for name, column in values.items()}
    )
    profile.columns = [_column(name, column, typings[name]) for name, column in values.items()]


def _is_blank(value: Any) -> bool:
    return is_empty(value.strip() if type(value) is str else value)


def _column(name: str, values: Sequence[Any], typing: readings.Typing) -> FileColumn:
    numbers: dict[Any, int] = {}
    codes = array("I", (0 if _is_blank(value) else numbers.setdefault(value, len(numbers) + 1) for value in values))
    return FileColumn(name, [clipped(as_text(value), 40) for value in islice(numbers, EXAMPLES)], typing, codes)
