"""What a step can do with files. The promises are kept here, once, on top of a few plain operations."""

import errno
import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import accumulate
from typing import NamedTuple

from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.storage.paths import draft_beside
from console.wording import counted

STORAGE = "storage"  # the family of the connection types whose driver is a Storage

CHUNK = 1 << 20

_CAUSES: dict[int | None, str] = {
    errno.EACCES: "permission was denied",
    errno.EPERM: "permission was denied",
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
    errno.EROFS: "the disk is read-only",
    errno.ENOENT: "it is no longer there",
    errno.EISDIR: "a folder has that name",
}


class Entry(NamedTuple):
    """A name in a folder, at the moment it was looked at."""

    path: str
    mode: int
    size: int
    modified_ns: int
    # When the file system last saw any change. No program can set this back, but SFTP doesn't tell it.
    changed_ns: int = 0


class Changed(Exception):
    """The file is no longer as it was listed."""


class Storage(ABC):
    """The files of one connection. Paths are as `paths.inside` gives them, and links are never followed."""

    def __init__(self, code: str, location: str) -> None:
        self.code = code
        self.location = location  # the same for two connections to one folder

    def require_folder(self) -> None:
        """The connection's own folder is never made: its absence means a typing slip, or a share that isn't mounted."""
        with self._explaining("listed", ""):
            if not stat.S_ISDIR(self._stat("").mode):
                raise NotADirectoryError

    def describe(self) -> str:
        files = sum(stat.S_ISREG(entry.mode) for entry in self.entries())
        return f"The folder holds {counted(files, 'file')}."

    def entries(self, folder: str = "") -> list[Entry]:
        """What is in a folder. A subfolder that doesn't exist is empty."""
        with self._explaining("listed", folder):
            return self._list(folder) if self._enter(folder) else []

    def still_for(self, entry: Entry) -> float:
        """For how many seconds the file is known not to have changed, without watching it."""
        return 0.0

    def read(self, entry: Entry, control: Control) -> Generator[bytes]:
        """The file's bytes. Ends with `Changed` unless they are the whole of the file that was listed."""
        with self._explaining("read", entry.path):
            size = 0
            with suppress(FileNotFoundError), closing(self._read(self._expect(entry))) as chunks:
                for chunk in chunks:
                    control.check()
                    size += len(chunk)
                    yield chunk
            if size != self._expect(entry).size:
                raise Changed

    def write(self, path: str, chunks: Iterable[bytes], control: Control, *, replace: bool = False) -> None:
        """The name appears only once the file is whole and on disk."""
        draft = draft_beside(path)
        with self._explaining("written", path):
            control.before_write()
            self._enter(posixpath.dirname(path), make=True)
            try:
                self._create(draft, _checked(chunks, control))
                control.before_write()
                self._rename(draft, path, replace=replace)
            except BaseException:
                with suppress(OSError):
                    self._remove(draft)
                raise

    def move(self, entry: Entry, path: str) -> None:
        """If the name is taken, both files are kept: the newcomer gets a number."""
        stem, extension = posixpath.splitext(path)
        with self._explaining("moved", entry.path):
            self._enter(posixpath.dirname(path), make=True)
            self._expect(entry)
            try:
                self._rename(entry.path, path, replace=False)
            except FileExistsError:
                self._rename(entry.path, f"{stem} ({self._free_number(stem, extension)}){extension}", replace=False)

    def delete(self, entry: Entry) -> None:
        with self._explaining("deleted", entry.path):
            self._remove(self._expect(entry).path)

    def _free_number(self, stem: str, extension: str) -> int:
        """Doubles and then halves, as a feed may archive the same name every minute for years."""
        taken, free = 1, 2
        while self._look(f"{stem} ({free}){extension}"):
            taken, free = free, free * 2
        while (middle := (taken + free) // 2) > taken:
            taken, free = (middle, free) if self._look(f"{stem} ({middle}){extension}") else (taken, middle)
        return free

    def _expect(self, entry: Entry) -> Entry:
        if self._look(entry.path) != entry:
            raise Changed
        return entry

    def _look(self, path: str) -> Entry | None:
        try:
            return self._stat(path)
        except FileNotFoundError:
            return None

    def _enter(self, folder: str, *, make: bool = False) -> bool:
        """Whether every name on the way down is a real folder."""
        for path in accumulate(folder.split("/") if folder else [], posixpath.join):
            if make and not self._look(path):
                with suppress(FileExistsError):
                    self._make_folder(path)
            if not (entry := self._look(path)):
                self._stat("")  # the connection's own folder must be there
                return False
            if not stat.S_ISDIR(entry.mode):
                kind = "a link, and links are not followed" if stat.S_ISLNK(entry.mode) else "a file, not a folder"
                raise StepError(f"One of the path's folders is {kind}.", detail=f"“{path}” is {kind}.")
        return True

    def _missing(self) -> StepError | None:
        """The fault, if the connection's own folder is not there."""
        try:
            if stat.S_ISDIR(self._stat("").mode):
                return None
            fault = "is a file, not a folder"
        except (FileNotFoundError, NotADirectoryError):
            fault = "does not exist"
        except OSError:
            return None
        # Every role sees a run's reason, and where the folder lies is not for them all.
        start, end = f"The folder of connection {self.code}", f"{fault}. Create it, or correct the connection."
        return StepError(f"{start} {end}", detail=f"{start}, {self.location}, {end}", connection=self.code)

    @contextmanager
    def _explaining(self, done: str, path: str) -> Iterator[None]:
        """A path may be made from a record's values, so only the detail quotes it."""
        try:
            yield
        except FileExistsError:
            fault = "already exists. Put the run's number or time in the name, or choose to replace the file."
            raise StepError(f"A file with that name {fault}", detail=f"The file “{path}” {fault}") from None
        except OSError as error:
            cause = _CAUSES.get(error.errno) or error.strerror or str(error)
            fault = f"of connection {self.code} could not be {done}: {cause[:1].lower()}{cause[1:].rstrip('.')}."
            raise self._missing() or StepError(
                f"{'A folder' if done == 'listed' else 'A file'} {fault}",
                detail=f"“{path}” {fault}" if path else "",
                connection=self.code,
            ) from None

    # Each of these raises OSError when it fails.

    @abstractmethod
    def _stat(self, path: str) -> Entry: ...

    @abstractmethod
    def _list(self, folder: str) -> list[Entry]: ...

    @abstractmethod
    def _read(self, entry: Entry) -> Generator[bytes]: ...

    @abstractmethod
    def _create(self, path: str, chunks: Iterable[bytes]) -> None: ...

    @abstractmethod
    def _make_folder(self, path: str) -> None: ...

    @abstractmethod
    def _rename(self, path: str, to: str, *, replace: bool) -> None:
        """Without `replace`, raises FileExistsError if the name is taken, however recently."""

    @abstractmethod
    def _remove(self, path: str) -> None: ...


def _checked(chunks: Iterable[bytes], control: Control) -> Iterator[bytes]:
    for chunk in chunks:
        control.check()
        yield chunk
