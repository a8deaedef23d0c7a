import posixpath
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Literal

from console.errors import Problem
from console.flows.batches import batched
from console.flows.context import Context
from console.flows.fields import Kind, ask
from console.flows.records import Records
from console.flows.step import Group
from console.flows.storage.base import STORAGE, Changed, Storage
from console.flows.storage.fields import path_problems
from console.flows.storage.intake import Intake, TakesFiles
from console.flows.storage.paths import as_name, inside
from console.flows.templates import Template
from console.flows.values import Record
from console.times import EPOCH
from console.validation import Code

FIELDS = ("name", "path", "copied_to", "size", "modified_at")


class CopyFiles(TakesFiles):
    title = "Copy files"
    summary = "Copies each new or changed file once, even if the copy is deleted later."
    icon = "files"
    group = Group.WRITE

    type: Literal["copy_files"]
    to: Code = ask(Kind.CONNECTION, "Copy to", "A folder, or an SFTP server.", types=[STORAGE])
    folder: Template = ask(Kind.TEMPLATE, "Into folder", "If empty, that connection's top.", default=Template(""))

    @property
    def keeps_memory(self) -> bool:
        return True

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from path_problems(folder=self.folder)

    def run(self, context: Context) -> Records:
        context.count(0)
        return context.collect(batched(self._files(context, copying=True)), FIELDS)

    def trial(self, context: Context) -> Records:
        context.say("Try copies nothing. These are the files that a run would copy.")
        return context.collect(batched(self._files(context, copying=False)), FIELDS)

    def _files(self, context: Context, *, copying: bool) -> Iterator[Record]:
        intake = Intake(self, context, only_new=True)
        target: Storage = context.connect(self.to)
        folder = inside(self.folder.text(context, as_name))
        self._leave_copies_out(intake, target, folder)
        for entry in intake.ready():
            path = posixpath.join(folder, intake.pattern.below_base(entry.path))
            if copying:
                try:
                    with closing(intake.read(entry)) as chunks:
                        target.write(path, chunks, context.control, replace=True)
                except Changed:
                    intake.put_off(entry)
                    continue
                intake.took([entry], at_once=True)
                context.wrote(1, "Copied {count} file{s}")
            modified = EPOCH + timedelta(microseconds=entry.modified_ns // 1000)
            yield dict(zip(FIELDS, [posixpath.basename(path), entry.path, path, entry.size, modified], strict=True))

    def _leave_copies_out(self, intake: Intake, target: Storage, folder: str) -> None:
        """Where the target lies inside the source, copies must not be copied again."""
        folders = [folder]
        if intake.pattern.has_wild_folders and not self.folder.is_fixed:
            # Earlier runs may have filled any folder beside this one.
            folders.append(inside(posixpath.dirname(self.folder.source.partition("{{")[0])))
        for each in folders:
            with suppress(ValueError):
                path = PurePosixPath(target.location, each).relative_to(intake.storage.location)
                intake.leave_out(inside(str(path)), "target")
