"""What a step can do with files. Checked reads and clear errors are built here, on a few plain operations."""

import errno
import posixpath
import stat
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import IO, Literal, NamedTuple

from console.common.wording import counted
from console.flows.errors import StepError, UnknownOutcome
from console.flows.host import Control
from console.flows.storage.paths import split_ending

STORAGE = "storage"  # the family of the connection types whose driver is a Storage
INBOX = "inbox"  # and of those whose files can be taken, but not written
SOURCES = (STORAGE, INBOX)

CHUNK = 1 << 20
MAX_TRIES_FOR_A_NAME = 100

IfExists = Literal["fail", "replace", "keep_both"]

_CAUSES: dict[int | None, str] = {
    errno.EACCES: "permission was denied",
    errno.EPERM: "permission was denied",
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
    errno.EROFS: "the disk is read-only",
    errno.ENOENT: "it is no longer there",
    errno.EISDIR: "a folder has that name",
}


class FileEntry(NamedTuple):
    """A directory entry, as it was when it was listed."""

    path: str
    mode: int
    size: int  # a server that tells no size or time gives 0, which therefore proves nothing
    modified_ns: int
    # When the file system last saw any change. No program can set this back, but SFTP doesn't tell it.
    changed_ns: int = 0
    tag: str = ""  # the server's own name for this content, if it has one


class Changed(Exception):
    """The file is no longer as it was listed."""


class Hidden(PermissionError):
    """The server does not tell whether there is such a file."""


class Storage(ABC):
    """The files of one connection. Paths are as `paths.inside` gives them, and links are never followed."""

    may_remove_when_read = False
    tells_sizes = True  # otherwise a file's size is known only once it has been read
    has_bundles = False  # each top folder stands for files that came together, such as an email's attachments

    def __init__(self, code: str, name: str, location: str) -> None:
        self.code = code
        self.name = name
        self.location = location  # the same for two connections to one folder

    def require_folder(self) -> None:
        """The connection's own folder is never made: its absence means a typing slip, or a share that isn't mounted."""
        with self._explaining("listed", ""), suppress(Hidden):
            if not stat.S_ISDIR(self._stat("").mode):
                raise NotADirectoryError

    def describe(self) -> str:
        files = sum(stat.S_ISREG(entry.mode) for entry in self.entries())
        return f"The folder holds {counted(files, 'file')}."

    def entries(self, folder: str = "") -> list[FileEntry]:
        """What is in a folder. A subfolder that doesn't exist is empty."""
        with self._explaining("listed", folder):
            return self._list(folder) if self._enter(folder) else []

    @cached_property
    def is_local(self) -> bool:
        """Whether it is on one of the worker's own disks."""
        return False

    def still_for(self, entry: FileEntry) -> float:
        """For how many seconds the file is known not to have changed, without watching it."""
        return 0.0

    def withheld(self) -> list[str]:
        """Sentences on what the last listing left out, and someone should know of."""
        return []

    def bundled_with(self, entry: FileEntry) -> list[FileEntry]:
        """The other files that go wherever this one is moved, and are deleted with it."""
        return []

    def holds(self, entry: FileEntry) -> bool:
        """Whether the server removed the file when it was read, so that Tickwell has the only copy."""
        return False

    def recover(self, entry: FileEntry, path: str = "") -> FileEntry | None:
        """Holds a file that was read and has gone since, under its own path or that one, if there is a copy."""
        return None

    def release(self, *entries: FileEntry) -> None:  # noqa: B027
        """Drops the copies of these files, which need never be recovered."""

    def still_there(self, entries: Collection[FileEntry], control: Control) -> Collection[FileEntry]:
        """Those of the files that were read which the server has not removed, even a moment later."""
        return entries

    def find(self, path: str) -> FileEntry | None:
        """What has that name, if anything has and the server tells."""
        with self._explaining("read", path):
            return self._peek(path) if self._enter(posixpath.dirname(path)) else None

    def require_unchanged(self, entry: FileEntry) -> None:
        with self._explaining("read", entry.path):
            self._expect(entry)

    def read(self, entry: FileEntry, control: Control) -> Generator[bytes]:
        """The file's bytes. Ends with an error, or `Changed`, unless they are the whole of the file that was listed."""
        with self._explaining("read", entry.path):
            size = 0
            try:
                with closing(self._read(self._expect(entry))) as chunks:
                    for chunk in checked(chunks, control):
                        size += len(chunk)
                        yield chunk
            except FileNotFoundError:
                raise Changed from None
            require_whole(self._expect(entry), size)

    def checksum(self, entry: FileEntry, control: Control) -> int:
        checksum = 0
        for chunk in self.read(entry, control):
            checksum = zlib.crc32(chunk, checksum)
        return checksum

    def write(
        self,
        path: str,
        chunks: Iterable[bytes],
        control: Control,
        *,
        if_exists: IfExists = "fail",
        publishing: Control | None = None,
    ) -> str:
        """The name appears only once the file is whole and on disk. Returns the path that the file got.

        `publishing` takes the place of `control` for that last moment.
        """
        with self._explaining("written", path):
            control.before_write()
            self._enter(posixpath.dirname(path), make=True)
            return self._put(path, checked(chunks, control), publishing or control, if_exists)

    def move(self, entry: FileEntry, path: str, control: Control) -> None:
        """If the name is taken, both files are kept: the newcomer gets a number."""
        with self._explaining("moved", entry.path):
            self._enter(posixpath.dirname(path), make=True)
            self._expect(entry)
            control.before_write()
            self._move(entry, path)

    def delete(self, entry: FileEntry) -> None:
        with self._explaining("deleted", entry.path):
            self._delete(self._expect(entry))

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        """Around what gives a file its name."""
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ETIMEDOUT, errno.ECONNRESET):
                raise
            raise UnknownOutcome(
                f"It is not known whether a file reached connection “{self.name}”: {cause_of(error)}.",
                connection=self.code,
            ) from None

    def _place(self, path: str, if_exists: IfExists, take: Callable[[str], None]) -> str:
        """`take` gives a file that name, or raises FileExistsError."""
        (stem, extension), number = split_ending(path), 1
        for _ in range(MAX_TRIES_FOR_A_NAME if if_exists == "keep_both" else 0):
            with suppress(FileExistsError):
                take(path)
                return path
            number = self._free_number(stem, extension, number)
            path = f"{stem} ({number}){extension}"
        take(path)
        return path

    def _free_number(self, stem: str, extension: str, taken: int) -> int:
        """Doubles and then halves, as a feed may archive the same name every minute for years."""
        free = taken + 1
        while self._peek(f"{stem} ({free}){extension}"):
            taken, free = free, free * 2
        while (middle := (taken + free) // 2) > taken:
            taken, free = (middle, free) if self._peek(f"{stem} ({middle}){extension}") else (taken, middle)
        return free

    def _expect(self, entry: FileEntry) -> FileEntry:
        if not self._is_unchanged(entry):
            raise Changed
        return entry

    def _is_unchanged(self, entry: FileEntry) -> bool:
        return self._look(entry.path) == entry

    def _look(self, path: str) -> FileEntry | None:
        try:
            return self._stat(path)
        except FileNotFoundError:
            return None

    def _peek(self, path: str) -> FileEntry | None:
        try:
            return self._look(path)
        except Hidden:
            return None

    def _enter(self, folder: str, *, make: bool = False) -> bool:
        """Whether the folder is there. Where folders are only parts of names, every one is."""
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
        start, end = f"The folder of connection “{self.name}”", f"{fault}. Create it, or correct the connection."
        return StepError(f"{start} {end}", detail=f"{start}, {self.location}, {end}", connection=self.code)

    @contextmanager
    def _explaining(self, done: str, path: str) -> Iterator[None]:
        """A path may be made from a record's values, so only the detail quotes it."""
        try:
            yield
        except FileExistsError:
            fault = (
                "already exists. Put the run's number or time in the name, or choose to replace the file or keep both."
            )
            raise StepError(f"A file with that name {fault}", detail=f"The file “{path}” {fault}") from None
        except OSError as error:
            cause = cause_of(error)
            if done == "written" and error.errno == errno.ENOENT:
                cause = "its folder is not there, or the server took the file before it had its name"
            fault = f"of connection “{self.name}” could not be {done}: {cause}."
            raise self._missing() or StepError(
                f"{'A folder' if done == 'listed' else 'A file'} {fault}",
                detail=f"“{path}” {fault}" if path else "",
                connection=self.code,
            ) from None

    # Each of these raises OSError when it fails.

    @abstractmethod
    def _stat(self, path: str) -> FileEntry: ...

    @abstractmethod
    def _list(self, folder: str) -> list[FileEntry]: ...

    @abstractmethod
    def _read(self, entry: FileEntry) -> Generator[bytes]: ...

    @abstractmethod
    def _put(self, path: str, chunks: Iterable[bytes], control: Control, if_exists: IfExists) -> str:
        """Calls `control.before_write` just before the file gets its name, and returns its path."""

    @abstractmethod
    def _move(self, entry: FileEntry, path: str) -> None: ...

    @abstractmethod
    def _delete(self, entry: FileEntry) -> None: ...


def cause_of(error: OSError) -> str:
    cause = _CAUSES.get(error.errno) or error.strerror or str(error)
    return cause[:1].lower() + cause[1:].rstrip(".")


def checked(chunks: Iterable[bytes], control: Control) -> Iterator[bytes]:
    for chunk in chunks:
        control.check()
        yield chunk


def chunks_of(file: IO[bytes]) -> Generator[bytes]:
    file.seek(0)
    while chunk := file.read(CHUNK):
        yield chunk


def require_whole(entry: FileEntry, size: int) -> None:
    if size < entry.size:
        raise OSError(None, f"only {size:,} of its {entry.size:,} bytes came")
