from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import model_validator

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.deliveries.log import DeliveryLog
from console.flows.errors import StepError
from console.flows.expressions.watermarks import OWN_NAMES
from console.flows.fields import Kind, OnError, Source, setting
from console.flows.formats.base import BLOCK
from console.flows.formats.registry import (
    ENDINGS,
    WRITE_OPTIONS,
    ChosenFormat,
    emphasis_for,
    format_of,
    layout_problems,
    name_fault,
    with_options,
)
from console.flows.formats.workbook.options import with_source
from console.flows.host import Control
from console.flows.records.store import Records
from console.flows.records.values import Record
from console.flows.step import Category, Step, Takes
from console.flows.storage.base import Storage
from console.flows.storage.fields import FileConnection, path_problems
from console.flows.storage.file_maker import FileMaker
from console.flows.storage.paths import as_name, inside
from console.flows.templates import Template


@with_options(WRITE_OPTIONS, first="columns first_line last_line delimiter encoding line_ending header raw root record")
class WriteFile(Step):
    title = "Write a file"
    summary = "Writes records to a CSV, fixed-width, JSON, Excel or XML file, which appears whole or not at all."
    icon = "file-output"
    group = Category.WRITE
    offers = ("path",)

    type: Literal["write_file"]
    source: Source
    connection: FileConnection
    path: Template = setting(
        Kind.TEMPLATE, "File name", f"Ends in {ENDINGS}, unless a format is chosen. Subfolders are made."
    )
    if_empty: Literal["write", "skip"] = setting(
        Kind.CHOICE,
        "If there are no records",
        "Write a file all the same, or skip it.",
        default="write",
        labels={"write": "Write the file", "skip": "Skip the file"},
    )
    if_exists: Literal["fail", "replace"] = setting(
        Kind.CHOICE,
        "If the file exists",
        "Fail the run, or replace the file.",
        default="fail",
        labels={"fail": "Fail the run", "replace": "Replace the file"},
    )
    format: ChosenFormat = None
    on_error: OnError = None

    _source_of_sheets = model_validator(mode="before")(with_source)

    @property
    def repeatable(self) -> bool:
        return self.if_exists == "replace"

    @property
    def takes(self) -> Takes:
        return "all" if self.if_exists == "replace" or self._other_sheets or self._states_totals else "together"

    @property
    def _other_sheets(self) -> list[str]:
        return [sheet.source for sheet in vars(self)["sheets"] if sheet.source != self.source]

    @property
    def _states_totals(self) -> bool:
        """Whether what stands around the records may count them or add them up."""
        around = (template for options in WRITE_OPTIONS for template in options.of(vars(self)).surroundings)
        uses = (path[:2] for template in around for path in template.uses if path[0] not in (*OWN_NAMES, "row"))
        return any(path != (self.source, "first") for path in uses)

    @classmethod
    def emphasis(cls, data: Mapping[str, Any]) -> Mapping[str, bool]:
        format = format_of(data.get("path", "").strip(), data.get("format"))
        return emphasis_for(format.write_options if format else None, WRITE_OPTIONS)

    def problems(self) -> Iterator[Problem]:
        yield from path_problems(path=self.path)
        if fault := name_fault(self.path.source, self.format):
            yield Problem("path", fault)
        elif format := format_of(self.path.source.strip(), self.format):
            yield from layout_problems(format.write_options, WRITE_OPTIONS, vars(self))

    def dry_run(self, context: Context) -> None:
        """Makes the file and throws it away, so that its faults show."""
        if self._is_skipped(context):
            return
        path = self._path(context)
        maker = FileMaker(context, path, vars(self))
        with maker.whole(self._fitting(context, maker)) as file:
            context.skip("Try writes and sends nothing.")
            context.say(detail=f"It would write “{path}”.")
            context.offer(path=path)
            context.result.preview = maker.preview(file)

    def run(self, context: Context) -> None:
        if self._is_skipped(context):
            return
        records = self._fitting(context, FileMaker(context, self._path(context), vars(self)))
        if self._is_skipped(context, records):
            return
        write = partial(self._write, context)
        for file in (
            write(records, context.control) if self.repeatable else DeliveryLog.of(context).together(records, write)
        ):
            context.offer(path=file["path"])
            context.result.count = file["count"]

    def _write(self, context: Context, records: Records, control: Control) -> Sequence[Record]:
        storage: Storage = context.connect(self.connection)
        path, count = self._path(context), self._count(context, records)
        with FileMaker(context, path, vars(self)).whole(records) as file:
            chunks = iter(partial(file.read, BLOCK), b"")
            storage.write(path, chunks, context.control, if_exists=self.if_exists, publishing=control)
        context.wrote(count, "Wrote {records} to files" if context.in_loop else "Wrote {records} to a file")
        if all(used[0] in OWN_NAMES for used in self.path.uses):
            context.say(f"Wrote “{path}”.")
        else:
            context.say(detail=f"Wrote “{path}”.")
        return [{"path": path, "count": count}]

    def _path(self, context: Context) -> str:
        if not (path := inside(self.path.text(context, as_name))):
            raise StepError("The file's name is empty.")
        return path

    def _count(self, context: Context, own: Records) -> int:
        return own.count + sum(context.source(name).count for name in self._other_sheets)

    def _is_skipped(self, context: Context, own: Records | None = None) -> bool:
        if self.if_empty == "write" or self._count(context, own or context.source(self.source)):
            return False
        context.count(0)
        context.say("There were no records, so no file was written.")
        return True

    def _fitting(self, context: Context, maker: FileMaker) -> Records:
        source = context.source(self.source)
        if self.sets_aside and self._states_totals:
            maker.require_fit(source, "It can't be set aside, since the file's own count or total would then be wrong.")
        elif self.sets_aside:
            return maker.fitting(source)
        return source
