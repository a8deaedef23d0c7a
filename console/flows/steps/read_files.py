from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Literal

from console.common.errors import Problem
from console.common.validation import Code
from console.common.wording import counted
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.expressions.filters.encodings import is_base64
from console.flows.fields import Kind, OnError, setting
from console.flows.formats.base import Reject, Unreadable
from console.flows.formats.columns import ColumnOptions
from console.flows.formats.registry import (
    READ_OPTIONS,
    UNKNOWN,
    AnyFormat,
    ChosenFormat,
    FormatReader,
    emphasis_for,
    format_of,
    layout_problems,
    with_options,
)
from console.flows.formats.tables.options import TableReadOptions
from console.flows.records.batches import Batch, ColumnBatch, Objects, Origins, batched
from console.flows.records.files import File
from console.flows.records.first_read import FirstRead
from console.flows.records.results import Result
from console.flows.records.schemas import Schema, Schemas
from console.flows.records.store import Records
from console.flows.records.values import Record, as_text
from console.flows.step import Category
from console.flows.storage.archives import unzipped
from console.flows.storage.base import SOURCES, Changed, FileEntry
from console.flows.storage.encryption import DecryptWith
from console.flows.storage.fields import Subfolder
from console.flows.storage.file_selection import FileSelection, TakesFiles
from console.flows.storage.wrappings import Wrapping, is_zip, opened
from console.flows.templates import Content, Template

CONTENT = "content"  # what messages call a file that has no name
PER_FILE = ("file", "first_line", "last_line")
_FOR_STORED_FILES = (
    "connection",
    "pattern",
    "if_none",
    "after",
    "archive_folder",
    "ready_file",
    "only_new",
    "error_folder",
)


@with_options(
    READ_OPTIONS,
    first="delimiter quotes encoding sheet header_row columns skip_first skip_last total_row notes decimal "
    "different_columns merged_cells error_cells record records",
)
class ReadFiles(TakesFiles):
    title = "Read files"
    summary = "Reads the records in CSV, fixed-width, JSON, Excel or XML files, once each file has stopped changing."
    icon = "file-input"
    group = Category.READ
    rejects_own_rows = True
    offers = ("files", "first_line", "last_line")
    sides = ("per_file",)

    type: Literal["read_files"]
    connection: Code | None = setting(  # type: ignore[assignment]
        Kind.CONNECTION, "Connection", "Where the files are.", types=SOURCES, default=None, labels={"": "Choose…"}
    )
    pattern: Template = setting(
        Kind.TEMPLATE,
        "Files",
        "Such as *.csv, *.zip or orders/*.xlsx. Use **/*.csv for all subfolders.",
        default=Template(""),
        picker="files",
    )
    content: Content = setting(
        Kind.TEMPLATE,
        "Or read this content",
        "In place of a connection's files: an uploaded file, an earlier step's file, or a field that holds one.",
        default=Content(""),
    )
    pgp: DecryptWith = None
    members: Template = setting(
        Kind.TEMPLATE,
        "Files inside a .zip",
        "Such as *.csv. If empty, all of them.",
        default=Template(""),
        advanced=True,
    )
    only_new: bool | None = setting(
        Kind.BOOLEAN,
        "Only new or changed files",
        "Pass over files that a successful run has read. If not set, files that are kept are read by every run.",
        default=None,
    )
    error_folder: Subfolder = setting(
        Kind.TEMPLATE,
        "Folder for unreadable files",
        "They are moved there, and the others are read. If this is empty, such a file fails the run.",
        default="",
    )
    on_error: OnError = None
    format: ChosenFormat = None

    @property
    def keeps_memory(self) -> bool:
        return bool(self.only_new or self.after != "keep" or self.error_folder)

    @classmethod
    def emphasis(cls, data: Mapping[str, Any]) -> Mapping[str, bool]:
        format = _named_format(data.get("pattern", ""), data.get("members", ""), data.get("format"))
        emphasis = emphasis_for(format.read_options if format else None, READ_OPTIONS)
        emphasis |= dict.fromkeys(_FOR_STORED_FILES if data.get("content") else (), False)
        emphasis |= {"content": False} if data.get("connection") and data.get("pattern") else {}
        return emphasis | ({"members": True} if ".zip" in data.get("pattern", "").lower() else {})

    @property
    def _format(self) -> AnyFormat | None:
        return _named_format(self.pattern.source, self.members.source, self.format)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.content:
            given = (name for name in _FOR_STORED_FILES if vars(self)[name] != type(self).model_fields[name].default)
            yield from (Problem(name, "This is for a connection's files. Clear it, or the content.") for name in given)
            if not (self._format or any(path[1:] == ("file",) or path[0] == "params" for path in self.content.uses)):
                yield Problem("format", "This is required.")
            if self.content.lacks_braces:
                yield Problem("content", Content.NEEDS_BRACES)
        else:
            yield from (
                Problem(name, "This is required.") for name in ("connection", "pattern") if not vars(self)[name]
            )
        if format := self._format:
            yield from layout_problems(format.read_options, READ_OPTIONS, vars(self))
        else:
            yield from TableReadOptions.of(vars(self)).problems()

    def output_schema(self, earlier: Schemas) -> Schema:
        """Columns that are named here are all that a table gives. Other formats ignore them."""
        format = self._format
        columns = list(filter(None, ColumnOptions.of(vars(self)).column_names))
        is_table = format and issubclass(format.read_options, ColumnOptions)
        are_distinct = len(set(map(str.casefold, columns))) == len(columns)
        return Schema.of(columns) if columns and is_table and are_distinct else super().output_schema(earlier)

    def schemas(self, earlier: Schemas) -> dict[str, Schema]:
        return super().schemas(earlier) | {f"{self.id}.per_file": Schema.of(PER_FILE)}

    def run(self, context: Context) -> Records:
        reader = FormatReader(context, vars(self))
        if self.content:
            records = reader.finish(context.collect(self._with_same_columns(self._of_content(context, reader))))
            self._offer_skipped(context, reader.skipped)
            context.offer(files=list(reader.skipped))
            return records
        selection = FileSelection(self, context, only_new=bool(self.only_new))
        if self.error_folder:
            selection.leave_out(self.error_folder, "error")
        taken: list[FileEntry] = []
        batches = self._with_same_columns(self._batches(context, selection, taken, reader))
        records = reader.finish(context.collect(batches))
        selection.require_some(len(taken))
        paths = {entry.path for entry in taken}
        own = (path for path in reader.skipped if paths & {path, *map(str, PurePosixPath(path).parents)})
        self._offer_skipped(context, {path: reader.skipped[path] for path in own})
        selection.mark_taken(taken)
        context.offer(files=[entry.path for entry in taken])
        if taken:
            context.say(f"Read “{taken[0].path}”." if len(taken) == 1 else f"Read {counted(len(taken), 'file')}.")
        return records

    def _offer_skipped(self, context: Context, files: Mapping[str, Mapping[str, str]]) -> None:
        """One file's trailer says nothing of another's records, so with several a flow must go by `per_file`."""
        if context.flow.mentions(f"{self.id}.per_file"):
            rows = (dict.fromkeys(PER_FILE) | {"file": path, **lines} for path, lines in files.items())
            listed = context.collect(batched(rows), PER_FILE)
            context.result.sides["per_file"] = Result.of(listed, FirstRead(listed))
        used = {path[:2] for path in context.flow.all_uses}
        for part, option in [("first_line", "skip_first"), ("last_line", "skip_last")]:
            lines = {file.get(part) for file in files.values()}
            if (self.id, part) in used and not vars(self)[option]:
                raise StepError(f"A later step uses this one's {part}, but no line is skipped. Set {option}.")
            if (self.id, part) in used and len(lines) > 1:
                raise StepError(
                    f"A later step uses this one's {part}, but it read {len(files):,} files, in which that differs. "
                    f"Take each file's own from the records of “{self.id}.per_file”."
                )
            context.offer(**{part: lines.pop() if len(lines) == 1 else None})

    def _with_same_columns(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Fails if files' columns differ. A missing one would be empty, and so spoil sums or erase values."""
        first: ColumnBatch | None = None
        must_match = TableReadOptions.of(vars(self)).different_columns == "fail"
        for batch in _with_one_spelling(batches):
            if isinstance(batch, ColumnBatch) and batch and must_match:
                first = first or batch
                if odd := sorted(first.columns.keys() ^ batch.columns.keys()):
                    files = [first.origins.files[0], batch.origins.files[0]]
                    has, lacks = files if odd[0] in first.columns else reversed(files)
                    raise StepError(
                        f"“{has}” has the column “{odd[0]}”, which “{lacks}” lacks. If that is right, set different "
                        "columns to Leave empty, under More options."
                    )
            yield batch

    def _batches(
        self, context: Context, selection: FileSelection, taken: list[FileEntry], reader: FormatReader
    ) -> Iterator[Batch]:
        for entry in selection.ready():
            try:
                # Reading a copy means that no record is given before the file is known to have stayed the same.
                file = selection.copy_of(entry, self.format, partial(opened, pgp=self.pgp, context=context))
                yield from self._read(context, entry.path, file, reader)
            except Changed:
                selection.defer(entry)
            except Unreadable as fault:
                error = fault.naming(entry.path)
                if not self.error_folder:
                    raise error from None
                context.say(f"Not read: {error.message}", detail=error.detail and f"Not read: {error.detail}")
                selection.quarantine(entry, self.error_folder)
            else:
                taken.append(entry)

    def _of_content(self, context: Context, reader: FormatReader) -> Iterator[Batch]:
        file = _as_file(self.content.value(context))
        try:
            yield from self._read(context, file.name, opened(file, self.pgp, context), reader)
        except Unreadable as fault:
            raise fault.naming(file.name) from None
        if any(path[0] == "params" for path in self.content.uses) and file.name != CONTENT:
            context.say(f"Read “{file.name}”.")

    def _read(self, context: Context, path: str, file: File, reader: FormatReader) -> Iterator[Batch]:
        """A file that may go to the error folder gives no record, good or bad, until all of it has been read."""
        held, refs = context.spill() if self.error_folder and self.sets_aside else None, []

        def set_aside(path: str, record: Record, line: int, error: StepError) -> None:
            context.reject(Objects([record], Origins.in_file(path, [line])), 0, error)

        def reject(path: str, record: Record, fault: Unreadable) -> None:
            if not self.sets_aside:
                raise fault
            if held:
                refs.append(held.put((path, record, fault.line, fault.error())))
            else:
                set_aside(path, record, fault.line or 0, fault.error())

        def of_all_parts() -> Iterator[Batch]:
            members = self.members.text(context).strip()
            if not is_zip(file, self.format, members):
                yield from self._parsed(context, path, file, reader, partial(reject, path))
                return
            for member in unzipped(file, members, context.control):
                within = f"/{member.name}"
                try:
                    yield from self._parsed(context, path + within, member, reader, partial(reject, path + within))
                except Unreadable as fault:
                    fault.member = within
                    raise

        yield from _all_or_none(of_all_parts()) if self.error_folder else of_all_parts()
        if held:
            for ref in refs:
                set_aside(*held.get(ref))
            held.close()

    def _parsed(self, context: Context, path: str, file: File, reader: FormatReader, reject: Reject) -> Iterator[Batch]:
        if not (format := format_of(file.name, self.format)):
            advice = ", or leave the file out with members" * (".zip/" in path.lower())
            raise Unreadable(f"{UNKNOWN} Choose the format{advice}.")
        # The place in a workbook, or in one member of a .zip, says little about how much is left.
        count, size, stream = 0, file.size, file.rewound()
        is_gauged = format.is_text and ".zip/" not in path.lower()
        for batch in reader.read(
            format, stream, path, tell=lambda note: context.say(f"“{path}”: {note}"), reject=reject
        ):
            context.control.check()
            batch.origins = Origins.in_file(path, batch.origins.lines)
            count += len(batch)
            if is_gauged:
                context.progress.reach(stream.tell(), size)
            yield batch
        if not count:
            context.say(f"“{path}” gave no records." if size else f"“{path}” is empty.")


def _as_file(content: Any) -> File:
    if type(content) is File:
        content.name = content.name or CONTENT
        return content
    if content is None:
        raise StepError("The content is an empty value, and so there is no file to read.")
    text = as_text(content).removeprefix("\ufeff")
    if is_base64(text):
        raise StepError("The content is in base64. Add | from_base64 to it.")
    # The mark overrules any encoding that the step or the text names, as this has been decoded already.
    return File(CONTENT, [text.encode("ascii" if text.isascii() else "utf-8-sig")])


def _named_format(pattern: str, members: str, chosen: str | None) -> AnyFormat | None:
    """As far as the step itself tells."""
    return format_of(members.strip() or Wrapping.of(pattern, is_encrypted=True).inner, chosen)


def _all_or_none(batches: Iterator[Batch]) -> Iterator[Batch]:
    with closing(Records()) as records:
        for batch in batches:
            records.add(batch)
        yield ColumnBatch.of_rows(records.fields, [])
        for batch in records.batches():
            batch.origins = batch.origins._replace(numbers=())
            yield batch


def _with_one_spelling(batches: Iterator[Batch]) -> Iterator[Batch]:
    """If one file's header says ID and another's says Id, both are the field that came first."""
    spellings: dict[str, str] = {}
    for batch in batches:
        if isinstance(batch, ColumnBatch):
            own = {spellings.setdefault(name.casefold(), name): name for name in batch.fields}
            if len(own) == len(batch.fields) and own.keys() != batch.columns.keys():
                batch = ColumnBatch({field: batch.columns[name] for field, name in own.items()}, batch.origins)
        yield batch
