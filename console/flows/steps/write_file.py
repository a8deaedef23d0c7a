import re
from collections.abc import Iterator
from typing import Literal

from pydantic import field_validator

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, Source, setting
from console.flows.formats import delimiter_of, format_to_write, name_fault
from console.flows.formats.base import WriteOptions
from console.flows.formats.choices import LINE_ENDINGS, ChosenFormat, Delimiter, Encoding, LineEnding
from console.flows.step import Category, Step
from console.flows.storage.base import Storage
from console.flows.storage.fields import FileConnection, path_problems
from console.flows.storage.paths import as_name, inside
from console.flows.templates import Template


class WriteFile(Step):
    title = "Write a file"
    summary = "Writes records to a CSV, JSON, Excel or XML file, which appears whole or not at all."
    icon = "file-output"
    group = Category.WRITE
    offers = ("path",)

    type: Literal["write_file"]
    source: Source
    connection: FileConnection
    path: Template = setting(
        Kind.TEMPLATE, "File name", "Ends in .csv, .json, .jsonl, .xlsx or .xml. Subfolders are made."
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
    delimiter: Delimiter = setting(Kind.TEXT, "Delimiter", "For CSV. A comma, if empty.", default="", advanced=True)
    encoding: Encoding = "UTF-8"
    line_ending: LineEnding = setting(
        Kind.CHOICE,
        "Line ending",
        "If not chosen, CRLF for CSV and LF for the others.",
        default=None,
        advanced=True,
        labels={"": "As usual for the format", "crlf": "CRLF (Windows)", "lf": "LF"},
    )
    header: bool = setting(
        Kind.BOOLEAN, "Header", "Put the fields' names in the first row.", default=True, advanced=True
    )
    raw: bool = setting(
        Kind.BOOLEAN,
        "Leave formulas as they are",
        "For CSV that no spreadsheet will open. Otherwise text such as =1+1 gets an apostrophe before it.",
        default=False,
        advanced=True,
    )
    sheet: str = setting(Kind.TEXT, "Sheet", "For Excel, the sheet's name.", default="Records", advanced=True)

    @field_validator("sheet")
    @classmethod
    def _named_as_excel_allows(cls, name: str) -> str:
        if not re.fullmatch(r"(?!')[^\\/?*:\[\]\x00-\x1f]{1,31}(?<!')", name):
            raise ValueError("A sheet's name has 1 to 31 characters, and none of \\ / ? * : [ ].")
        return name

    def problems(self) -> Iterator[Problem]:
        yield from path_problems(path=self.path)
        if fault := name_fault(self.path.source, self.format):
            yield Problem("path", fault)

    def run(self, context: Context) -> None:
        source = context.source(self.source)
        if not source.count and self.if_empty == "skip":
            context.count(0)
            context.say("There were no records, so no file was written.")
            return
        path = inside(self.path.text(context, as_name))
        if not path:
            raise StepError("The file's name is empty.")
        format = format_to_write(path, self.format)
        storage: Storage = context.connect(self.connection)
        chunks = format.write(context.batches(self.source), source.fields, self._options(path))
        storage.write(path, chunks, context.control, if_exists=self.if_exists)
        context.wrote(source.count, "Wrote {records} to files" if context.in_loop else "Wrote {records} to a file")
        context.offer(path=path)
        if all(used[0] in ("run", "params") for used in self.path.uses):
            context.say(f"Wrote “{path}”.")
        else:
            context.say(detail=f"Wrote “{path}”.")

    def _options(self, path: str) -> WriteOptions:
        return WriteOptions(
            delimiter=self.delimiter or delimiter_of(path),
            encoding=self.encoding,
            line_ending=LINE_ENDINGS.get(self.line_ending or "", ""),
            header=self.header,
            raw=self.raw,
            sheet=self.sheet,
        )
