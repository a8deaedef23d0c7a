"""A folder on the worker's own machine, or mounted there."""

import errno
import fcntl
import os
import posixpath
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path

from console.connectors.base import Tested
from console.connectors.egress_policy import is_own
from console.connectors.folder.declaration import Folder
from console.flows.storage.base import CHUNK, FileEntry
from console.flows.storage.file_system import FileSystem
from console.flows.storage.paths import draft_beside

_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_NO_HARD_LINKS = {errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS}


class LocalFolder(FileSystem):
    """Uses directory descriptors, not paths, so that a symbolic link made after a check is still not followed."""

    def __init__(self, code: str, path: Path, *, name: str = "") -> None:
        super().__init__(code, name or code, os.path.realpath(path))

    def still_for(self, entry: FileEntry) -> float:
        return max(0.0, (time.time_ns() - entry.changed_ns) / 1e9) if self.is_local else 0.0

    def keep(self, entry: FileEntry, chunks: Iterable[bytes]) -> None:
        """Writes the only copy of a file, with its time. Nothing halts this, as the file would be lost."""
        self._enter(posixpath.dirname(entry.path), make=True)
        self._create(draft := draft_beside(entry.path), chunks)
        os.utime(Path(self.location, draft), ns=(entry.modified_ns, entry.modified_ns))
        self._rename(draft, entry.path, replace=True)

    @cached_property
    def is_local(self) -> bool:
        """A network share is stamped by another machine's clock, and has no block device behind it."""
        device = Path(self.location).stat().st_dev
        return os.major(device) != 0 or device == Path("/").stat().st_dev

    @contextmanager
    def _opened(self, folder: str) -> Iterator[int]:
        descriptor = os.open(self.location, _FOLDER)
        try:
            for name in filter(None, folder.split("/")):
                outer, descriptor = descriptor, os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(outer)
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def _at(self, path: str) -> Iterator[tuple[int, str]]:
        if is_own(posixpath.join(self.location, path)):
            raise OSError(None, "that is where Tickwell keeps its own database and keys")
        folder, name = posixpath.split(path)
        with self._opened(folder) as descriptor:
            yield descriptor, name

    def _open(self, path: str, flags: int) -> int:
        with self._at(path) as (folder, name):
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)

    def _stat(self, path: str) -> FileEntry:
        if not path:
            return _entry(path, Path(self.location).stat())
        with self._opened(posixpath.dirname(path)) as folder:
            return _entry(path, os.lstat(posixpath.basename(path), dir_fd=folder))

    def _list(self, folder: str) -> list[FileEntry]:
        entries = []
        with self._opened(folder) as descriptor, os.scandir(descriptor) as items:
            for item in items:
                with suppress(FileNotFoundError):
                    entries.append(_entry(posixpath.join(folder, item.name), item.stat(follow_symlinks=False)))
        return entries

    def _read(self, entry: FileEntry) -> Generator[bytes]:
        with open(entry.path, "rb", buffering=0, opener=self._open) as file:
            for offset in range(0, entry.size, CHUNK):
                yield file.read(min(CHUNK, entry.size - offset))

    def _create(self, path: str, chunks: Iterable[bytes]) -> None:
        with open(path, "xb", opener=self._open) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())

    def _make_folder(self, path: str) -> None:
        with self._at(path) as (folder, name):
            os.mkdir(name, dir_fd=folder)
            _sync(folder)

    def _rename(self, path: str, to: str, *, replace: bool) -> None:
        with self._at(path) as (source, old), self._at(to) as (target, new):
            if replace:
                os.replace(old, new, src_dir_fd=source, dst_dir_fd=target)
            else:
                _rename_unless_taken(source, old, target, new)
            _sync(target)

    def _remove(self, path: str) -> None:
        with self._at(path) as (folder, name):
            os.unlink(name, dir_fd=folder)


def _entry(path: str, status: os.stat_result) -> FileEntry:
    return FileEntry(path, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _rename_unless_taken(source: int, old: str, target: int, new: str) -> None:
    """A rename would overwrite; a hard link takes the name or fails, atomically."""
    try:
        os.link(old, new, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        # Windows shares have no hard links, and Linux forbids them to other people's files. There, runs take turns.
        fcntl.flock(target, fcntl.LOCK_EX)
        if os.access(new, os.F_OK, dir_fd=target, follow_symlinks=False):
            raise FileExistsError from None
        os.rename(old, new, src_dir_fd=source, dst_dir_fd=target)
        return
    try:
        os.unlink(old, dir_fd=source)
    except PermissionError:
        os.unlink(new, dir_fd=target)
        raise


def _sync(folder: int) -> None:
    """Makes a new name outlast a power cut, on file systems that can sync a folder."""
    try:
        os.fsync(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise


def connect(settings: Folder) -> nullcontext[LocalFolder]:
    folder = LocalFolder(settings.code, Path(settings.path), name=settings.name)
    folder.require_folder()
    return nullcontext(folder)


def test(settings: Folder) -> Tested:
    with connect(settings) as folder:
        may = "read and write" if os.access(settings.path, os.W_OK) else "read, but not write,"
        return Tested(f"{folder.describe()} Tickwell may {may} there.")
