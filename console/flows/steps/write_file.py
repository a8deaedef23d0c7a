import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import model_validator

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.deliveries.effect_log import EffectLog
from console.flows.expressions.watermarks import OWN_NAMES
from console.flows.fields import Kind, OnError, Source, setting
from console.flows.formats.registry import (
    ENDINGS,
    WRITE_OPTIONS,
    ChosenFormat,
    emphasis_for,
    format_of,
    with_options,
)
from console.flows.formats.tables.options import TableWriteOptions
from console.flows.formats.workbook.options import with_source
from console.flows.host import Control
from console.flows.records.files import File
from console.flows.records.store import Records
from console.flows.records.values import Record
from console.flows.step import Takes
from console.flows.storage.encryption import EncryptWith
from console.flows.storage.file_maker import FileMaker, file_problems
from console.flows.storage.giving import Destination, GivesFile, IfTaken
from console.flows.storage.wrappings import Wrapping
from console.flows.templates import Template


@with_options(WRITE_OPTIONS, first="columns first_line last_line delimiter encoding line_ending header raw root record")
class WriteFile(GivesFile):
    title = "Write a file"
    summary = "Writes records to a CSV, fixed-width, JSON, Excel or XML file, which appears whole or not at all."
    icon = "file-output"

    type: Literal["write_file"]
    source: Source
    connection: Destination = None
    path: Template = setting(
        Kind.TEMPLATE,
        "File name",
        f"Choose a format below, or end it in {ENDINGS}. Add .zip or .gz to pack it.",
        picker="folder",
    )
    if_empty: Literal["write", "skip"] = setting(
        Kind.CHOICE,
        "If there are no records",
        "Write a file all the same, or skip it.",
        default="write",
        labels={"write": "Write the file", "skip": "Skip the file"},
    )
    if_exists: IfTaken = "fail"
    pgp: EncryptWith = None
    format: ChosenFormat = None
    on_error: OnError = None

    _source_of_sheets = model_validator(mode="before")(with_source)

    @property
    def takes(self) -> Takes:
        replaces = self.connection and self.if_exists == "replace"
        return "all" if replaces or self._other_sheets or self._states_totals else "together"

    @property
    def writes_header(self) -> bool:
        values = vars(self)
        format = format_of(Wrapping.of(self.path.source, is_encrypted=bool(self.pgp)).inner, self.format)
        is_table = format is not None and issubclass(format.write_options, TableWriteOptions)
        return is_table and values["header"] and self.if_empty == "write" and not self._states_totals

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
        format = format_of(Wrapping.of(data.get("path", ""), is_encrypted=True).inner, data.get("format"))
        emphasis = emphasis_for(format.write_options if format else None, WRITE_OPTIONS)
        return emphasis | {"if_exists": bool(data.get("connection"))}

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from file_problems("path", self.path.source, vars(self))

    def dry_run(self, context: Context) -> None:
        """Makes the file all the same, so that its faults show."""
        if records := self._records(context):
            self._make(context, records)
            context.result.count = self._count(context, records)

    def make_again(self, context: Context) -> None:
        """Its bad records have been set aside already."""
        if not self._is_skipped(context):
            self._make(context, records := context.source(self.source))
            context.result.count = self._count(context, records)

    def run(self, context: Context) -> None:
        if not (records := self._records(context)):
            return
        context.outbox.made[self.id] = context.having(), records
        file = self._make(context, records)
        if not self.connection:
            return

        def store(unsent: Records, control: Control) -> Sequence[Record]:
            summary = "Wrote {records} to files" if context.in_loop else "Wrote {records} to a file"
            stored = file if unsent is records else self._maker(context).file(unsent)
            return self._store(context, stored, control, self._count(context, unsent), summary)

        log = None if self.repeatable else EffectLog.of(context)
        self._note_stored(context, log.together(records, store) if log else store(records, context.control))

    def _records(self, context: Context) -> Records | None:
        """Those that go in the file, or None if it is skipped."""
        if self._is_skipped(context):
            return None
        records = self._fitting(context, self._maker(context))
        return None if self._is_skipped(context, records) else records

    def _make(self, context: Context, records: Records) -> File:
        self._keep(context, file := self._maker(context).file(records))
        if not self.connection:
            context.count(self._count(context, records))
        return file

    def _maker(self, context: Context) -> FileMaker:
        return FileMaker(context, posixpath.basename(self._path(context)), vars(self))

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
