import posixpath
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, one_or_more, setting
from console.flows.records.files import File
from console.flows.storage.archives import zipped
from console.flows.storage.encryption import EncryptWith
from console.flows.storage.giving import Destination, GivesWholeFile, IfTaken
from console.flows.storage.wrappings import Wrapping, encrypted
from console.flows.templates import FileOf, Template

MAX_FILES = 100
NOT_ZIP = "End the name in .zip, or in .zip.pgp if keys are chosen to encrypt it with (pgp)."


class Pack(GivesWholeFile):
    title = "Pack files"
    summary = "Puts the files that earlier steps made into one .zip."
    icon = "file-archive"

    type: Literal["pack"]
    files: Annotated[list[FileOf], BeforeValidator(one_or_more)] = setting(
        Kind.FILES, "Files", "The earlier steps whose files go in.", min_length=1, max_length=MAX_FILES
    )
    connection: Destination = None
    path: Template = setting(Kind.TEMPLATE, "File name", "Ends in .zip, or .zip.pgp. Subfolders are made.")
    pgp: EncryptWith = None
    if_exists: IfTaken = "fail"

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if not (self.path.source.strip().endswith("}}") or self._is_zip(self.path.source)):
            yield Problem("path", NOT_ZIP)
        if len(set(self.files)) < len(self.files):
            yield Problem("files", "One step is named twice.")

    def dry_run(self, context: Context) -> None:
        self._make(context)

    def run(self, context: Context) -> None:
        if (archive := self._make(context)) and self.connection:
            self._store_whole(context, archive, len(self._files(context)), "Packed {count} file{s}")

    def _make(self, context: Context) -> File | None:
        if not self._is_zip(path := self._path(context)):
            raise StepError(NOT_ZIP)
        files = self._files(context)
        if len(files) < len(self.files):
            context.say("Steps that made no file were left out." if files else "There was no file to pack.")
        if not (files and self.connection):
            context.count(len(files))
        if not files:
            return None
        name = posixpath.basename(path)
        archive = encrypted(zipped(name, files, context.run.event_time, context.control), name, self.pgp, context)
        context.result.preview = [f"{file.name} ({file.size:,} bytes)" for file in files]
        self._keep(context, archive)
        return archive

    def _files(self, context: Context) -> list[File]:
        return [file for each in self.files if (file := each.file(context))]

    def _is_zip(self, name: str) -> bool:
        return Wrapping.of(name, is_encrypted=bool(self.pgp)).archive == "zip"
