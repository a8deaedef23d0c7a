import posixpath
import re
from collections.abc import Iterator
from typing import Literal

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.records.files import File
from console.flows.records.values import as_text
from console.flows.storage.encryption import PGP_ENDING, EncryptWith
from console.flows.storage.giving import Destination, GivesWholeFile, IfTaken
from console.flows.storage.wrappings import encrypted
from console.flows.templates import Content, Template

_PGP_START = rb"\s*-----BEGIN PGP |[\x84-\xa8\xc1-\xcb]"
# How a file starts if it is what its name says.
_STARTS = {".zip": rb"PK", ".xlsx": rb"PK", ".gz": rb"\x1f\x8b", ".pgp": _PGP_START, ".gpg": _PGP_START}


class SaveFile(GivesWholeFile):
    title = "Save a file"
    summary = "Stores a download, an earlier step's file or a field's content, just as it is."
    icon = "download"

    type: Literal["save_file"]
    content: Content = setting(Kind.TEMPLATE, "Content", "An earlier step's file, or a field that holds one.")
    connection: Destination = None
    path: Template = setting(Kind.TEMPLATE, "File name", "Subfolders are made.", picker="folder")
    pgp: EncryptWith = None
    if_exists: IfTaken = "fail"

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.content.lacks_braces:
            yield Problem("content", Content.NEEDS_BRACES)

    def dry_run(self, context: Context) -> None:
        self._make(context)

    def run(self, context: Context) -> None:
        file = self._make(context)
        if self.connection:
            self._store_whole(context, file, 1, "Saved {count} file{s}")

    def _make(self, context: Context) -> File:
        name, content = posixpath.basename(self._path(context)), self.content.value(context)
        if content is None or content == "":
            raise StepError("The content is empty, and so there is no file to save.")
        plain = PGP_ENDING.sub("", name) if self.pgp else name
        file = File(plain, content.chunks() if type(content) is File else [as_text(content).encode()])
        ending = posixpath.splitext(plain)[1].lower()
        if not re.match(_STARTS.get(ending, b""), file.part(0, 100)):
            raise StepError(f"The name says {ending}, and the content is no such file. This step converts nothing.")
        self._keep(context, file := encrypted(file, name, self.pgp, context))
        if not self.connection:
            context.count(1)
        return file
