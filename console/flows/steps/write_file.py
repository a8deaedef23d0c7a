from collections.abc import Iterator
from typing import Literal

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.expressions.watermarks import OWN_NAMES
from console.flows.fields import Kind, Source, setting
from console.flows.formats.registry import ENDINGS, FORMATS, ChosenFormat, format_to_write, name_fault, with_options
from console.flows.step import Category, Step, Takes
from console.flows.storage.base import Storage
from console.flows.storage.fields import FileConnection, path_problems
from console.flows.storage.paths import as_name, inside
from console.flows.templates import Template


@with_options([format.write_options for format in FORMATS.values()], first="delimiter encoding line_ending header raw")
class WriteFile(Step):
    title = "Write a file"
    summary = "Writes records to a CSV, JSON, Excel or XML file, which appears whole or not at all."
    icon = "file-output"
    group = Category.WRITE
    offers = ("path",)

    type: Literal["write_file"]
    source: Source
    connection: FileConnection
    path: Template = setting(Kind.TEMPLATE, "File name", f"Ends in {ENDINGS}. Subfolders are made.")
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

    @property
    def repeatable(self) -> bool:
        return self.if_exists == "replace"

    @property
    def takes(self) -> Takes:
        return "all" if self.if_exists == "replace" else "together"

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
        options = format.write_options.of(vars(self) | {"file_name": path})
        chunks = format.write(context.batches(self.source), source.fields, options)
        storage.write(path, chunks, context.control, if_exists=self.if_exists)
        context.wrote(source.count, "Wrote {records} to files" if context.in_loop else "Wrote {records} to a file")
        context.offer(path=path)
        if all(used[0] in OWN_NAMES for used in self.path.uses):
            context.say(f"Wrote “{path}”.")
        else:
            context.say(detail=f"Wrote “{path}”.")
