from collections.abc import Iterator
from contextlib import closing
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

from console.flows.batches import Batch, Origins, Table
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, ask
from console.flows.formats import UNKNOWN, format_of
from console.flows.formats.base import Reading, Unreadable
from console.flows.formats.choices import ChosenFormat, Delimiter, Encoding
from console.flows.records import Records
from console.flows.spill import IN_MEMORY_BYTES
from console.flows.step import Group
from console.flows.storage.base import Changed, Entry
from console.flows.storage.fields import Subfolder
from console.flows.storage.intake import Intake, TakesFiles
from console.wording import counted


class ReadFiles(TakesFiles):
    title = "Read files"
    summary = "Reads the records in CSV, JSON, Excel or XML files, once each file has stopped changing."
    icon = "file-input"
    group = Group.READ
    offers = ("files",)

    type: Literal["read_files"]
    only_new: bool | None = ask(
        Kind.BOOLEAN,
        "Only new or changed files",
        "Pass over files that a successful run has read. If not set, files that are kept are read by every run.",
        default=None,
    )
    error_folder: Subfolder = ask(
        Kind.TEMPLATE,
        "Folder for unreadable files",
        "They are moved there, and the others are read. If this is empty, such a file fails the run.",
        default="",
    )
    format: ChosenFormat = None
    delimiter: Delimiter = ask(
        Kind.TEXT, "Delimiter", "For CSV. If empty, a comma, semicolon, tab or bar is found.", default="", advanced=True
    )
    encoding: Encoding = "UTF-8"
    sheet: str = ask(Kind.TEXT, "Sheet", "For Excel, if several sheets hold records.", default="", advanced=True)
    header_row: int | None = ask(
        Kind.NUMBER, "Header row", "The line that names the columns.", default=None, ge=1, le=1000, advanced=True
    )
    total_row: Literal["skip", "keep"] | None = ask(
        Kind.CHOICE, "Total row", "What to do with a last row that looks like a total.", default=None, advanced=True
    )
    records: str = ask(
        Kind.TEXT,
        "Records",
        "For JSON, the field that holds the list, such as data.items. For XML, the name of a record's element.",
        default="",
        advanced=True,
    )

    @property
    def keeps_memory(self) -> bool:
        return bool(self.only_new or self.after != "keep" or self.error_folder)

    def run(self, context: Context) -> Records:
        intake = Intake(self, context, only_new=bool(self.only_new))
        if self.error_folder:
            intake.leave_out(self.error_folder, "error")
        taken: list[Entry] = []
        records = context.collect(_spelt_alike(self._batches(context, intake, taken)))
        intake.took(taken)
        context.offer(files=[entry.path for entry in taken])
        if taken:
            context.say(f"Read “{taken[0].path}”." if len(taken) == 1 else f"Read {counted(len(taken), 'file')}.")
        return records

    def _batches(self, context: Context, intake: Intake, taken: list[Entry]) -> Iterator[Batch]:
        for entry in intake.ready():
            # Reading a copy means that no record is given before the file is known to have stayed the same.
            with SpooledTemporaryFile(IN_MEMORY_BYTES) as copy:
                try:
                    for chunk in intake.read(entry, self.format):
                        copy.write(chunk)
                    batches = self._parsed(context, entry.path, copy)
                    yield from _all_or_none(batches) if self.error_folder else batches
                except Changed:
                    intake.put_off(entry)
                except Unreadable as fault:
                    error = fault.naming(entry.path)
                    if not self.error_folder:
                        raise error from None
                    context.say(f"Not read: {error.message}", detail=error.detail and f"Not read: {error.detail}")
                    intake.turn_away(entry, self.error_folder)
                except OSError as error:
                    raise StepError(f"The worker's temporary folder can't hold a file: {error.strerror}.") from None
                else:
                    taken.append(entry)

    def _parsed(self, context: Context, path: str, file: IO[bytes]) -> Iterator[Batch]:
        if not (format := format_of(path, self.format)):
            raise Unreadable(UNKNOWN)
        options = Reading(
            delimiter=self.delimiter,
            encoding=self.encoding,
            sheet=self.sheet,
            header_row=self.header_row,
            total_row=self.total_row,
            records=self.records.strip(),
            tell=lambda note: context.say(f"“{path}”: {note}"),
        )
        file.seek(0)
        for batch in format.read(file, options):
            context.control.check()
            batch.origins = Origins.in_file(path, batch.origins.lines)
            yield batch


def _all_or_none(batches: Iterator[Batch]) -> Iterator[Batch]:
    with closing(Records()) as records:
        for batch in batches:
            records.add(batch)
        yield Table.of_rows(records.fields, [])
        for batch in records.batches():
            batch.origins = batch.origins._replace(numbers=())
            yield batch


def _spelt_alike(batches: Iterator[Batch]) -> Iterator[Batch]:
    """If one file's header says ID and another's says Id, both are the field that came first."""
    spellings: dict[str, str] = {}
    for batch in batches:
        if isinstance(batch, Table):
            columns = {spellings.setdefault(name.casefold(), name): cells for name, cells in batch.columns.items()}
            batch = Table(columns, batch.origins) if len(columns) == len(batch.columns) else batch
        yield batch
