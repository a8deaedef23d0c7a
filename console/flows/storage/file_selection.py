"""Which files a step takes: those that match, are whole, and were not taken by an earlier run."""

import glob
import posixpath
import random
import stat
import zlib
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import suppress
from itertools import filterfalse
from typing import Literal, NamedTuple, Self

from console.common.errors import Problem
from console.common.wording import counted
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.formats.base import Unreadable
from console.flows.host import DOUBTS
from console.flows.records.files import File
from console.flows.records.portions import BATCH_SIZE
from console.flows.step import RememberingStep
from console.flows.storage.base import Changed, FileEntry, Storage
from console.flows.storage.disposal import MAX_NAMED, Disposal
from console.flows.storage.fields import FileConnection, Subfolder, path_problems, with_placeholders
from console.flows.storage.file_stability import StabilityWatch
from console.flows.storage.markers import Markers, marker_fault
from console.flows.storage.paths import as_name, is_text
from console.flows.storage.pattern import Glob, as_literal
from console.flows.storage.truncation import EDGE, is_finished
from console.flows.templates import Template

NO_MATCH = "No file matches the pattern."
MAX_READINGS = 10  # of one file whose sender keeps going on after a stall

# With no change time, only its content shows that a known file was replaced by one of the same size and time.
RECHECKED_BYTES = 4_000_000  # in each run, on average
RECHECKED_FILES = 20


class FileFingerprint(NamedTuple):
    """What is remembered of a file, under its path. It is stored, so its spelling must not change."""

    size: int
    modified_ns: int
    changed_ns: int
    checksum: int
    is_kept: bool = True  # the file was left where it was

    @classmethod
    def parse(cls, text: str) -> Self:
        size, modified_ns, changed_ns, checksum, *gone = text.split()
        return cls(int(size), int(modified_ns), int(changed_ns), int(checksum), not gone)

    def __str__(self) -> str:
        return f"{self.size} {self.modified_ns} {self.changed_ns} {self.checksum}{'' if self.is_kept else ' gone'}"


class TakesFiles(RememberingStep):
    gives_records = True

    connection: FileConnection
    pattern: Template = setting(
        Kind.TEMPLATE, "Files", "Such as *.csv or orders/*.xlsx. Use **/*.csv for all subfolders.", picker="files"
    )
    after: Literal["keep", "archive", "delete"] = setting(
        Kind.CHOICE,
        "Afterwards",
        "What happens to each file once the whole run has succeeded.",
        default="keep",
        labels={"keep": "Keep the file", "archive": "Archive it", "delete": "Delete it"},
    )
    archive_folder: Subfolder = setting(
        Kind.TEXT, "Archive folder", "Where archived files go, in the same connection.", default="archive"
    )
    ready_file: Template = setting(
        Kind.TEMPLATE,
        "Wait for a marker",
        "If the sender writes one when it has finished: a name such as READY, or *.done for one beside each file.",
        default=Template(""),
        advanced=True,
    )
    if_none: Literal["succeed", "fail"] = setting(
        Kind.CHOICE,
        "If there is no file",
        "A file that an earlier run took, or that is still being written, counts as none.",
        default="succeed",
        labels={"succeed": "Go on with none", "fail": "Fail the run"},
    )

    def problems(self) -> Iterator[Problem]:
        yield from path_problems(pattern=self.pattern)
        if fault := marker_fault(with_placeholders(self.ready_file)):
            yield Problem("ready_file", fault)


class FileSelection:
    """One step's files in one run."""

    def __init__(self, step: TakesFiles, context: Context, *, only_new: bool) -> None:
        self.storage: Storage = context.connect(step.connection)
        self.pattern = Glob(step.pattern.text(context, as_literal), in_bundles=self.storage.has_bundles)
        self._step = step
        self._context = context
        self._only_new = only_new
        self._may_mark = context.limit is None and context.memory.writable
        self._own_folders: set[str] = set()
        self._checksums: dict[FileEntry, int] = {}
        self._sizes: dict[FileEntry, int] = {}
        self._recalled: dict[str, FileFingerprint] = {}
        self._watch = StabilityWatch(self.storage, self._sleep)
        self._changed: set[FileEntry] = set()
        self._keeps_files = not self.storage.may_remove_when_read  # or until it is seen to
        self._may_go: set[FileEntry] = set()  # delivered files that the server may yet remove
        marker = step.ready_file.text(context, as_name).strip()
        self._markers = Markers(marker, self.storage) if marker else None
        self._disposal = Disposal(self.storage, self.pattern, context)
        if step.after == "archive":
            self.leave_out(step.archive_folder, "archive")
        if self._may_mark:
            context.at_end(self._finish)

    def leave_out(self, folder: str, noun: str) -> None:
        """The step puts files in this folder, so it must never take any from there."""
        if self.pattern.base.casefold() == folder.casefold():
            raise StepError(f"The {noun} folder is where the files are taken from. Choose another.")
        self._own_folders.add(folder)

    def ready(self) -> Iterator[FileEntry]:
        """The files to take: new, if that is asked, and no longer changing. One that is put off may come again."""
        found = [entry for entry in self._find() if not (self._markers and self._markers.is_marker(entry))]
        files = [entry for entry in found if stat.S_ISREG(entry.mode)]
        if odd := next((entry.path for entry in files if not is_text(entry.path)), ""):
            fault = "can't be taken, as its name is not UTF-8 text. Rename it."
            raise StepError(f"A file {fault}", detail=f"“{odd.encode(errors='replace').decode()}” {fault}")
        if links := len(found) - len(files):
            self._context.say(f"Passed over {counted(links, 'link')}, since links are not followed.")
        for note in (withheld := self.storage.withheld()):
            self._context.say(note)
        if not found:
            self.pattern.require_same_case(self.storage)
            self._context.say(NO_MATCH, detail=self._what_is_there() if self._context.limit else "")
        new = self._new(files)
        if withheld and not new:  # only then, so that a stranger can't hold up the files that are good
            raise StepError("There was nothing else to take. " + " ".join(withheld))
        if known := len(files) - len(new):
            self._context.say(f"Passed over {counted(known, 'file')} that an earlier run took.")
        ready = list(self._with_markers(self._markers, files, new)) if self._markers else self._still(new)
        for entry in self._context.progress.through_files(ready, lambda entry: entry.size):
            yield from self._until_taken(entry)

    def require_some(self, taken: int) -> None:
        if not taken and self._step.if_none == "fail":
            fault = f"There was no file to take from “{self.storage.name}”"
            pattern = self._step.pattern.text(self._context, as_name)
            raise StepError(f"{fault}.", detail=f"{fault}. It looked for “{pattern}”.")

    def read(self, entry: FileEntry, format: str | None = None, *, proves_end: bool = False) -> Generator[bytes]:
        """Ends with `Changed` if the sender turns out not to have finished.

        The file's end is judged from this one reading, since some servers allow no other.
        """
        checksum, size, head, tail = 0, 0, b"", b""
        for chunk in self.storage.read(entry, self._context.control):
            checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
            head, tail = head + chunk[: EDGE - len(head)], (tail + chunk[-EDGE:])[-EDGE:]
            yield chunk
        if self.storage.holds(entry):
            self._context.say("The server removes each file that is read, so Tickwell holds it until a run succeeds.")
        elif not self._markers:
            if not (proves_end or is_finished(head, tail, size, format or _ending(entry))):
                self._wait_out_stall(entry)
            if size != entry.size and self.storage.checksum(entry, self._context.control) != checksum:
                raise Changed  # which the server, telling no true size, could not show
        self._checksums[entry], self._sizes[entry] = checksum, size

    def size(self, entry: FileEntry) -> int:
        """Some servers tell none, and it is known only once the file has been read."""
        return self._sizes.get(entry, entry.size)

    def copy_of(self, entry: FileEntry, format: str | None, opening: Callable[[File], File]) -> File:
        """What `opening` makes of it. A .gz or a PGP message that opens is whole; one that doesn't may yet grow."""
        proves_end = _ending(entry) in ("gz", "pgp", "gpg")
        file = File(entry.path, self.read(entry, format, proves_end=proves_end))
        try:
            return opening(file)
        except Unreadable:
            if proves_end and not (self._markers or self.storage.holds(entry)):
                checksum = self._checksums.pop(entry)
                self._wait_out_stall(entry)
                self._checksums[entry] = checksum
            raise

    def checksum(self, entry: FileEntry) -> int:
        """The file is read for this only if it has not been yet."""
        if entry not in self._checksums:
            self._checksums[entry] = self.storage.checksum(entry, self._context.control)
        return self._checksums[entry]

    def defer(self, entry: FileEntry) -> None:
        self._changed.add(entry)

    def last_taken(self, entry: FileEntry) -> FileFingerprint | None:
        """What was at the file's path when an earlier run took from there."""
        return self._recalled.get(entry.path)

    def mark_taken(self, entries: Collection[FileEntry], *, at_once: bool = False) -> None:
        """It counts once the run has succeeded, or with `at_once` from the delivery log's next commit."""
        if at_once and not self._keeps_files and self._step.after == "keep":
            self._may_go.update(filterfalse(self.storage.holds, entries))
        if self._only_new:
            self._remember({entry.path: self._fingerprint(entry) for entry in entries}, at_once=at_once)
        if at_once:
            self.storage.release(*entries)
        self._plan_moves(entries)

    def _mark_known(self, entries: Collection[FileEntry]) -> None:
        """These hold what an earlier run took, which stays true whatever becomes of this one."""
        if self._only_new:
            self._remember({entry.path: self._fingerprint(entry) for entry in entries}, at_once=True)
            self._context.outbox.flush()
        self._plan_moves(entries)

    def _plan_moves(self, entries: Collection[FileEntry]) -> None:
        for entry in entries:
            if self._step.after != "keep" or self.storage.holds(entry):
                archives = self._step.after == "archive" and not self.storage.holds(entry)
                self._disposal.plan(entry, self._step.archive_folder if archives else None)

    def confirm_kept(self) -> None:
        """A file counts as kept only once a server that is slow to remove it would have done so."""
        if self._may_go and self._may_mark:
            kept = self.storage.still_there(self._may_go, self._context.control)
            self._may_go = self._may_go.difference(kept)
            self._remember({entry.path: self._fingerprint(entry) for entry in kept}, at_once=True)

    def quarantine(self, entry: FileEntry, folder: str) -> None:
        self._disposal.plan(entry, folder)
        del self._checksums[entry]

    def _with_markers(self, markers: Markers, files: list[FileEntry], new: list[FileEntry]) -> Iterator[FileEntry]:
        for entry in files:
            if marker := markers.of(entry):
                self._disposal.note_marker(marker, entry)
        for entry in new:
            if not self.storage.holds(entry) and (why_not_ready := markers.why_not_ready(entry)):
                self._context.say(f"{why_not_ready}, and is left for a later run.")
            else:
                yield entry

    def _still(self, files: list[FileEntry]) -> list[FileEntry]:
        still, changing = self._watch.settle(files, self._find)
        for entry in changing:
            self._leave(entry)
        return still

    def _until_taken(self, entry: FileEntry) -> Iterator[FileEntry]:
        for _ in range(MAX_READINGS):
            yield entry
            if entry not in self._changed:
                return
            self._changed.remove(entry)
            if now := self.storage.find(entry.path):
                self.storage.release(entry)
            elif not (now := self.storage.recover(entry)):
                self._context.say(f"“{entry.path}” was removed or renamed before it could be taken.")
                return
            if self._markers and not self.storage.holds(now):
                break
            if not (still := self._still([now])):
                return
            (entry,) = still
        self._leave(entry)

    def _leave(self, entry: FileEntry) -> None:
        self._context.say(f"“{entry.path}” was still changing, and is left for the next run.")

    def _wait_out_stall(self, entry: FileEntry) -> None:
        if self._watch.is_surely_stable(entry):
            return None
        doubt = f"Nothing at the end of “{entry.path}” shows that it is complete"
        if self._context.limit:
            return self._context.say(f"{doubt}, so a run would first wait until it has been still for a minute.")
        try:
            self._watch.wait_out_stall(entry)
        except Changed:
            if self.storage.may_remove_when_read and not self.storage.find(entry.path):
                # A mailbox that was slow to remove it looks just like a sender that gave up.
                self.storage.recover(entry, f"{entry.path}.{self._context.run.id}.part")
                fault = (
                    "and it then went from the server. What was read is under “held” in the worker's home folder. "
                    "Ask the sender for a last line break, or a ready_file."
                )
                raise StepError(f"{doubt}, {fault}") from None
            raise
        return self._context.say(f"{doubt}, so the run waited until it had been still for a minute.")

    def _sleep(self, seconds: float) -> None:
        """A kill during the wait must not leave the last copy's outcome unknown."""
        self._context.outbox.flush()
        self._context.control.sleep(seconds)

    def _find(self) -> list[FileEntry]:
        return self.pattern.find(self.storage, self._context.control, leaving_out=self._own_folders)

    def _what_is_there(self) -> str:
        """For Try, since the pattern is typed without a sight of the folder."""
        every = Glob(posixpath.join(glob.escape(self.pattern.base), "*"), in_bundles=self.storage.has_bundles)
        found = every.find(self.storage, self._context.control)
        names = ", ".join(f"“{entry.path}”" for entry in found[:MAX_NAMED] if is_text(entry.path))
        return f"{NO_MATCH} The folder holds {counted(len(found), 'file')}{names and ', such as '}{names}."

    def _new(self, files: list[FileEntry]) -> list[FileEntry]:
        if not self._only_new and self._step.after == "keep":
            return files
        for start in range(0, len(files), BATCH_SIZE):
            paths = [entry.path for entry in files[start : start + BATCH_SIZE]]
            recalled = self._context.memory.recall(self._step.memory_name, paths)
            sure = {path: text for path, text in recalled.items() if text and text[0] not in DOUBTS}
            self._recalled |= {path: FileFingerprint.parse(text) for path, text in sure.items()}
        alike = [entry for entry in files if self._looks_known(entry)]
        self._keeps_files |= any(self._recalled[entry.path].is_kept for entry in alike)
        doubted = self._in_doubt(alike)
        confirmed = [entry for entry in doubted if self._has_known_content(entry)]
        self._mark_known(confirmed)
        known = set(alike).difference(doubted).union(confirmed)
        return [entry for entry in files if entry not in known]

    def _looks_known(self, entry: FileEntry) -> bool:
        last = self.last_taken(entry)
        return last is not None and (last.size, last.modified_ns) == (entry.size, entry.modified_ns)

    def _in_doubt(self, files: list[FileEntry]) -> list[FileEntry]:
        """A copy can preserve both size and time, so the content decides after any touch, and before any deleting.

        Where touches can't be seen, a random sample is checked, so that a large folder isn't fetched by every run.
        """
        if self._step.after != "keep":
            return files
        work = max(sum(entry.size for entry in files) / RECHECKED_BYTES, len(files) / RECHECKED_FILES)
        lot = random.Random(self._context.run.id)

        def is_doubted(entry: FileEntry, last: FileFingerprint) -> bool:
            if entry.changed_ns:
                return entry.changed_ns != last.changed_ns
            return not (entry.size and entry.modified_ns and last.is_kept) or lot.random() * work < 1

        return [entry for entry in files if is_doubted(entry, self._recalled[entry.path])]

    def _has_known_content(self, entry: FileEntry) -> bool:
        with suppress(Changed):
            return self.checksum(entry) == self._recalled[entry.path].checksum
        return False

    def _fingerprint(self, entry: FileEntry) -> str:
        is_kept = self._step.after == "keep" and not self.storage.holds(entry) and entry not in self._may_go
        return str(FileFingerprint(entry.size, entry.modified_ns, entry.changed_ns, self._checksums[entry], is_kept))

    def _remember(self, fingerprints: dict[str, str], *, at_once: bool = False) -> None:
        if not (fingerprints and self._may_mark):
            return
        if at_once:
            self._context.outbox.changes.remembered.setdefault(self._step.memory_name, {}).update(fingerprints)
        else:
            self._context.memory.remember(self._step.memory_name, fingerprints)

    def _finish(self) -> None:
        """A file that could not be removed is remembered, so that no later run takes it again."""
        self.storage.release(*self._checksums)
        self._disposal.remove_files()
        stuck = {entry.path: self._fingerprint(entry) for entry in self._disposal.stuck if entry in self._checksums}
        gone = {} if self._only_new else {each.path: "" for each in self._disposal.gone if each.path in self._recalled}
        self._remember(stuck | gone)  # the memory forgets what is empty
        self._disposal.remove_markers()


def _ending(entry: FileEntry) -> str:
    return posixpath.splitext(entry.path)[1][1:].lower()
