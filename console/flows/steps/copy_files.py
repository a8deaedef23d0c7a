import posixpath
import stat
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, suppress
from datetime import timedelta
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Literal

from console.common.errors import Problem
from console.common.times import EPOCH
from console.common.validation import Code
from console.flows.context import Context
from console.flows.deliveries.effect_log import EffectLog
from console.flows.deliveries.identities import Identified, identity
from console.flows.deliveries.index import Earlier
from console.flows.deliveries.log import unanswered
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.formats.base import Unreadable
from console.flows.records.batches import batched
from console.flows.records.digests import digest
from console.flows.records.files import File
from console.flows.records.schemas import FieldType, Schema, Schemas
from console.flows.records.store import Records
from console.flows.records.values import Record
from console.flows.step import Category
from console.flows.storage.base import CHUNK, STORAGE, Changed, FileEntry, IfExists, Storage
from console.flows.storage.encryption import PGP_ENDING
from console.flows.storage.fields import path_problems
from console.flows.storage.file_selection import FileSelection, TakesFiles
from console.flows.storage.paths import as_name, inside
from console.flows.storage.wrappings import decrypted, encrypted
from console.flows.templates import Template

FIELDS = {"name": "text", "path": "text", "copied_to": "text", "size": "number", "modified_at": "time"}


def _record(copied_to: str, path: str, size: int, modified_ns: int) -> Record:
    modified = EPOCH + timedelta(microseconds=modified_ns // 1000)
    return dict(zip(FIELDS, [posixpath.basename(copied_to), path, copied_to, size, modified], strict=True))


class CopyFiles(TakesFiles):
    title = "Copy files"
    summary = "Copies each new or changed file once, even if the copy is deleted later."
    icon = "files"
    group = Category.WRITE

    type: Literal["copy_files"]
    to: Code = setting(Kind.CONNECTION, "Copy to", "A folder, an SFTP server or a bucket.", types=[STORAGE])
    folder: Template = setting(
        Kind.TEMPLATE, "Into folder", "If empty, that connection's top.", default=Template(""), picker="folder"
    )
    if_exists: IfExists = setting(
        Kind.CHOICE,
        "If the name is taken",
        "Fail the run, replace that file, or number the new one. A kept file's own earlier copy is always replaced.",
        default="fail",
        labels={"fail": "Fail the run", "replace": "Replace that file", "keep_both": "Keep both"},
    )
    pgp: Code | None = setting(
        Kind.CONNECTION,
        "PGP keys",
        "To encrypt or decrypt each file.",
        types=["pgp"],
        default=None,
        labels={"": "None"},
    )
    pgp_action: Literal["encrypt", "decrypt"] | None = setting(
        Kind.CHOICE,
        "With those keys",
        "Encrypting adds .pgp to the name, and decrypting takes it off.",
        default=None,
        labels={"": "Choose…", "encrypt": "Encrypt and sign", "decrypt": "Decrypt and verify"},
    )

    @classmethod
    def emphasis(cls, data: Mapping[str, Any]) -> Mapping[str, bool]:
        return {"pgp_action": bool(data.get("pgp"))}

    @property
    def keeps_memory(self) -> bool:
        return True

    @property
    def target(self) -> str:
        return f"{super().target} {self.to}"

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from path_problems(folder=self.folder)
        if bool(self.pgp) != bool(self.pgp_action):
            yield Problem("pgp_action" if self.pgp else "pgp", "This is required.")

    def output_schema(self, earlier: Schemas) -> Schema:
        return Schema({name: FieldType(kind) for name, kind in FIELDS.items()})

    def run(self, context: Context) -> Records:
        context.count(0)
        return self._collect(context, copying=True)

    def dry_run(self, context: Context) -> Records:
        context.say("Try copies nothing. These are the files that a run would copy.")
        return self._collect(context, copying=False)

    def _collect(self, context: Context, *, copying: bool) -> Records:
        selection = FileSelection(self, context, only_new=True)
        try:
            records = context.collect(batched(self._files(context, selection, copying=copying)), FIELDS)
        finally:
            context.outbox.flush()  # a loop's next turn goes by the memory
        selection.require_some(records.count)
        return records

    def _files(self, context: Context, selection: FileSelection, *, copying: bool) -> Iterator[Record]:
        target: Storage = context.connect(self.to)
        folder = inside(self.folder.text(context, as_name))
        self._leave_copies_out(selection, target, folder)
        log, unknown = EffectLog.of(context), None
        for entry in selection.ready():
            path = self._renamed(posixpath.join(folder, selection.pattern.below_base(entry.path)))
            try:
                if not copying:
                    self._if_taken(context, selection, entry, target, path)
                    size = entry.size if selection.storage.tells_sizes else sum(map(len, selection.read(entry)))
                    yield _record(path, entry.path, size, entry.modified_ns)
                elif isinstance(copy := self._copy(context, log, selection, entry, path), Earlier):
                    log.pass_over([unknown := copy])
                elif copy:
                    selection.mark_taken([entry], at_once=True)
                    yield _record(copy, entry.path, selection.size(entry), entry.modified_ns)
            except Changed:
                selection.defer(entry)
        context.outbox.flush()
        selection.confirm_kept()
        if unknown:
            raise unanswered(unknown)
        for earlier in () if context.in_loop else log.not_met():  # the later steps of its run may have missed them
            for reply in log.reply(earlier):
                log.pass_over([earlier])
                yield _record(*reply["file"])

    def _copy(
        self, context: Context, log: EffectLog, selection: FileSelection, entry: FileEntry, path: str
    ) -> str | Earlier | None:
        """Returns the path of the copy, or else the earlier try that may have made one. None if that try holds back
        another turn of the loop, to which the file then belongs.

        The last copy's outcome shares a commit with this one's intent, unless that may be long in coming.
        """
        target: Storage = context.connect(self.to)
        if self.pgp or entry.size > CHUNK or not (selection.storage.is_local and target.is_local):
            context.outbox.flush()
        # The folder may be named after the run or the day, so it counts as it was typed. Only where nothing is
        # remembered may a loop's turns copy one file to several.
        where = path if context.in_loop and not context.memory.writable else [self.folder.source, self.pgp_action]
        known_as = identity(digest([entry.path, where]), digest([entry.size, entry.modified_ns]))
        [earlier] = log.recall(Identified([known_as]))
        if not earlier and context.in_loop and log.is_unknown(known_as):
            return None
        if earlier and not earlier.is_unknown:
            checksum = selection.checksum(entry)
            [reply] = log.reply(earlier) or [{"checksum": checksum, "file": [path]}]  # a person said that it arrived
            if reply["checksum"] == checksum:
                log.pass_over([earlier])
                return str(reply["file"][0])
        if_exists = self._if_taken(context, selection, entry, target, path)
        unknown = earlier if earlier and earlier.is_unknown else None
        if unknown and not (if_exists == "replace" and target.find(path)):  # else it may have been collected
            return unknown
        with (
            log.effect(unknown, what=f"“{entry.path}”") as effect,
            closing(self._chunks(context, selection, entry)) as chunks,
        ):
            effect.add([known_as])
            path = target.write(path, chunks, context.control, if_exists=if_exists, publishing=effect)
            file = [path, entry.path, selection.size(entry), entry.modified_ns]
            effect.reply = [{"file": file, "checksum": selection.checksum(entry)}]
        context.wrote(1, "Copied {count} file{s}")
        return path

    def _renamed(self, path: str) -> str:
        if self.pgp_action == "decrypt":
            return inside(PGP_ENDING.sub("", path)) or path
        return f"{path}.pgp" if self.pgp_action else path

    def _chunks(self, context: Context, selection: FileSelection, entry: FileEntry) -> Generator[bytes]:
        """With PGP the whole copy is made first, so that nothing unverified reaches the target."""
        if self.pgp_action == "encrypt":
            file = encrypted(File(entry.path, selection.read(entry)), self._renamed(entry.path), self.pgp, context)
        elif self.pgp_action == "decrypt":
            try:
                file = selection.copy_of(entry, None, partial(decrypted, pgp=self.pgp, context=context))
            except Unreadable as fault:
                raise fault.naming(entry.path) from None
        else:
            return selection.read(entry)
        return file.chunks()

    def _if_taken(
        self, context: Context, selection: FileSelection, entry: FileEntry, target: Storage, path: str
    ) -> IfExists:
        """What to do if the target's name is taken. It is decided before the file is read, and so in Try too."""
        there = None if self.if_exists == "replace" else target.find(path)
        if not there or stat.S_ISDIR(there.mode):
            return self.if_exists
        if stat.S_ISREG(there.mode) and not self.pgp and self._is_own_copy(context, selection, entry, target, there):
            return "replace"
        if self.if_exists == "keep_both":
            return "keep_both"
        fault = (
            f"is already in “{target.name}”, and may not have been collected, so the new one was not copied. "
            "Remove it, or set “If the name is taken” (if_exists) to replace or keep_both."
        )
        raise StepError(f"A file of the same name as “{entry.path}” {fault}", detail=f"“{path}” {fault}")

    def _is_own_copy(
        self, context: Context, selection: FileSelection, entry: FileEntry, target: Storage, there: FileEntry
    ) -> bool:
        """Whether it is the last copy of a file that is kept, or a copy of this very file that was never remembered."""
        last = selection.last_taken(entry)
        if there.size not in (entry.size, last and last.size):
            return False
        is_kept = self.after == "keep" and (not last or last.is_kept)
        if context.limit:  # Try reads nothing of the target, which may remove what is read
            return is_kept or not last
        try:
            checksum = target.checksum(there, context.control)
        except (Changed, StepError):
            return False
        if target.holds(there):
            target.move(there, there.path, context.control)
        if last and (there.size, checksum) == (last.size, last.checksum):
            return is_kept
        return there.size == entry.size and checksum == selection.storage.checksum(entry, context.control)

    def _leave_copies_out(self, selection: FileSelection, target: Storage, folder: str) -> None:
        """Where the target lies inside the source, copies must not be copied again."""
        folders = [folder]
        if selection.pattern.has_wild_folders and not self.folder.is_fixed:
            # Earlier runs may have filled any folder beside this one.
            folders.append(inside(posixpath.dirname(self.folder.source.partition("{{")[0])))
        for each in folders:
            with suppress(ValueError):
                path = PurePosixPath(target.location, each).relative_to(selection.storage.location)
                selection.leave_out(inside(str(path)), "target")
