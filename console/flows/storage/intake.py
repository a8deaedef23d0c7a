"""Which files a step takes, what it remembers of them, and what becomes of them when the run has succeeded."""

import glob
import posixpath
import stat
import zlib
from collections.abc import Collection, Generator, Iterator
from contextlib import suppress
from typing import Literal

from console.errors import Problem
from console.flows.batches import BATCH_SIZE
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, ask
from console.flows.step import RememberingStep
from console.flows.storage.base import Changed, Entry, Storage
from console.flows.storage.fields import FileConnection, Subfolder, path_problems
from console.flows.storage.pattern import Pattern, as_literal
from console.flows.storage.settling import settle
from console.flows.templates import Template
from console.wording import counted

FORGOTTEN = ""
NO_MATCH = "No file matches the pattern."
MOST_NAMED = 10


class TakesFiles(RememberingStep):
    gives_records = True

    connection: FileConnection
    pattern: Template = ask(Kind.TEMPLATE, "Files", "Such as *.csv or orders/*.xlsx. Use **/*.csv for all subfolders.")
    after: Literal["keep", "archive", "delete"] = ask(
        Kind.CHOICE, "Afterwards", "What happens to each file once the whole run has succeeded.", default="keep"
    )
    archive_folder: Subfolder = ask(
        Kind.TEXT, "Archive folder", "Where archived files go, in the same connection.", default="archive"
    )

    def problems(self) -> Iterator[Problem]:
        yield from path_problems(pattern=self.pattern)


class Intake:
    """One step's files in one run. Memory holds a fingerprint under each file's path.

    A fingerprint is the size, the modification time, the change time and a checksum. They are stored, so the way in
    which they are made must not change.
    """

    def __init__(self, step: TakesFiles, context: Context, *, only_new: bool) -> None:
        self.storage: Storage = context.connect(step.connection)
        self.pattern = Pattern(step.pattern.text(context, as_literal))
        self._step = step
        self._context = context
        self._only_new = only_new
        self._may_mark = context.limit is None and context.memory.writable
        self._own_folders: set[str] = set()
        self._checksums: dict[Entry, int] = {}
        self._recalled: dict[str, str] = {}
        self._moves: dict[Entry, str | None] = {}  # the folder that each file goes to, or None to delete it
        if step.after == "archive":
            self.leave_out(step.archive_folder, "archive")
        if self._may_mark:
            context.at_end(self._tidy)

    def leave_out(self, folder: str, noun: str) -> None:
        """The step puts files in this folder, so it must never take any from there."""
        if self.pattern.base.casefold() == folder.casefold():
            raise StepError(f"The {noun} folder is where the files are taken from. Choose another.")
        self._own_folders.add(folder)

    def ready(self) -> list[Entry]:
        """The files to take: new, if that is asked, and no longer changing."""
        found = self._find()
        files = [entry for entry in found if stat.S_ISREG(entry.mode) and _is_text(entry.path)]
        if odd := len(found) - len(files):
            self._context.say(f"Passed over {counted(odd, 'name')}: links, and names that aren't UTF-8, are not taken.")
        new = self._new(files)
        if known := len(files) - len(new):
            self._context.say(f"Passed over {counted(known, 'file')} that an earlier run took.")
        if not found:
            self._context.say(NO_MATCH, detail=self._what_is_there() if self._context.limit else "")
        ready, changing = settle(new, self._find, self.storage, self._context.control)
        for entry in changing:
            self.put_off(entry)
        return ready

    def read(self, entry: Entry) -> Generator[bytes]:
        checksum = 0
        for chunk in self.storage.read(entry, self._context.control):
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
        self._checksums[entry] = checksum

    def put_off(self, entry: Entry) -> None:
        self._context.say(f"“{entry.path}” was still changing, and is left for the next run.")

    def took(self, entries: Collection[Entry], *, at_once: bool = False) -> None:
        if self._only_new:
            self._remember({entry.path: self._fingerprint(entry) for entry in entries}, at_once=at_once)
        if self._step.after != "keep":
            folder = self._step.archive_folder if self._step.after == "archive" else None
            self._moves.update(dict.fromkeys(entries, folder))

    def turn_away(self, entry: Entry, folder: str) -> None:
        self._moves[entry] = folder
        del self._checksums[entry]

    def _find(self) -> list[Entry]:
        return self.pattern.find(self.storage, self._context.control, leaving_out=self._own_folders)

    def _what_is_there(self) -> str:
        """For Try, since the pattern is typed without a sight of the folder."""
        found = Pattern(posixpath.join(glob.escape(self.pattern.base), "*")).find(self.storage, self._context.control)
        names = ", ".join(f"“{entry.path}”" for entry in found[:MOST_NAMED] if _is_text(entry.path))
        return f"{NO_MATCH} The folder holds {counted(len(found), 'file')}{names and ', such as '}{names}."

    def _new(self, files: list[Entry]) -> list[Entry]:
        if not self._only_new and self._step.after == "keep":
            return files
        for start in range(0, len(files), BATCH_SIZE):
            paths = [entry.path for entry in files[start : start + BATCH_SIZE]]
            self._recalled |= self._context.memory.recall(self._step.memory_name, paths)
        known = {entry for entry in files if self._is_known(entry)}
        self.took([entry for entry in files if entry in known and entry in self._checksums])
        return [entry for entry in files if entry not in known]

    def _is_known(self, entry: Entry) -> bool:
        """A copy can preserve both size and time, so the content decides when in doubt, and before any deleting."""
        remembered = self._recalled.get(entry.path, FORGOTTEN).split()
        if remembered[:2] != [str(entry.size), str(entry.modified_ns)]:
            return False
        if remembered[2] == str(entry.changed_ns) and self._step.after == "keep":
            return True
        with suppress(Changed):
            for _ in self.read(entry):
                pass
        return remembered[3] == str(self._checksums.get(entry))

    def _fingerprint(self, entry: Entry) -> str:
        return f"{entry.size} {entry.modified_ns} {entry.changed_ns} {self._checksums[entry]}"

    def _remember(self, fingerprints: dict[str, str], *, at_once: bool = False) -> None:
        if fingerprints and self._may_mark:
            self._context.memory.remember(self._step.memory_name, fingerprints, at_once=at_once)

    def _tidy(self) -> None:
        """The records have been delivered, so a file that won't move fails nothing. It is remembered instead."""
        notes = {}
        for entry, folder in self._moves.items():
            self._context.control.before_write()
            try:
                if folder is None:
                    self.storage.delete(entry)
                else:
                    self.storage.move(entry, posixpath.join(folder, self.pattern.below_base(entry.path)))
            except Changed:
                self._context.say(f"“{entry.path}” changed after it was taken, so it was left where it is.")
            except StepError as error:
                self._context.say(f"“{entry.path}” stays where it is until a later run can remove it. {error.message}")
                if entry in self._checksums:
                    notes[entry.path] = self._fingerprint(entry)
            else:
                if self._recalled.get(entry.path) and not self._only_new:
                    notes[entry.path] = FORGOTTEN
        self._remember(notes)


def _is_text(path: str) -> bool:
    return path.isascii() or path == path.encode(errors="replace").decode()
