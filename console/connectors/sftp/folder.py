"""A folder on an SFTP server, which may be a drop box that allows no renaming, listing or looking at a file."""

import errno
import posixpath
import stat
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO

from paramiko import SFTPAttributes

from console.connectors.sftp.client import SftpClient, is_forbidden
from console.flows.host import Control
from console.flows.storage.base import CHUNK, FileEntry, Hidden, IfExists, cause_of, chunks_of
from console.flows.storage.file_system import FileSystem
from console.flows.storage.paths import draft_beside, is_draft


class _Forbidden(PermissionError):
    """The server would not make a file, or rename one."""


class SftpFolder(FileSystem):
    def __init__(self, code: str, name: str, client: SftpClient, server: str, folder: str) -> None:
        super().__init__(code, name, f"{server}/{folder.lstrip('/')}")
        self._client = client
        self._folder = folder

    def describe(self) -> str:
        found = "The server does not let the folder be listed, so files can be sent there but not taken."
        with self._explaining("listed", ""):
            with self._client.suppress_refusal():
                self._list("")
                found = super().describe()
            renames = self._allows(self._client.rename, self._client.posix_rename)
        return found if renames else f"{found} It allows no renaming, so files are written under their own names."

    def _at(self, path: str) -> str:
        return posixpath.join(self._folder, path)

    # Looking

    def _stat(self, path: str) -> FileEntry:
        with self._client.suppress_refusal():
            return _entry(path, self._client.lstat(self._at(path)) if path else self._client.stat(self._folder))
        with self._client.suppress_refusal():
            listed = SftpFolder._list(self, posixpath.dirname(path))
            if not path:
                return FileEntry("", stat.S_IFDIR, 0, 0)
            if found := [entry for entry in listed if entry.path == path]:
                return found[0]
            raise FileNotFoundError(errno.ENOENT, "")
        with self._client.suppress_refusal():
            return _entry(path, self._client.stat(self._at(path)))
        raise Hidden(errno.EACCES, "")

    def _list(self, folder: str) -> list[FileEntry]:
        with self._client.as_os_errors():
            found = [item for item in self._client.listdir_attr(self._at(folder)) if "/" not in item.filename]
        return [self._completed(posixpath.join(folder, item.filename), item) for item in found]

    def _completed(self, path: str, listed: SFTPAttributes) -> FileEntry:
        """Every attribute is optional, and some servers give them only for one file at a time."""
        if not listed.st_size or None in (listed.st_mode, listed.st_mtime):
            with suppress(FileNotFoundError), self._client.suppress_refusal():
                return _entry(path, self._client.lstat(self._at(path)))
        return _entry(path, listed)

    def _is_unchanged(self, entry: FileEntry) -> bool:
        """Some servers round the times in a listing, so another time counts only if the listing shows it too."""
        if not (now := self._look(entry.path)) or now.size != entry.size:
            return False
        return now == entry or entry in self._list(posixpath.dirname(entry.path))

    # Reading and writing

    def _read(self, entry: FileEntry) -> Generator[bytes]:
        with self._client.as_os_errors(), self._client.open(self._at(entry.path), "rb") as file:
            yield from self._client.download(file, entry.size)

    def _put(self, path: str, chunks: Iterable[bytes], control: Control, if_exists: IfExists) -> str:
        """Where a draft can't be made or renamed, the file gets its own name, but not before all of it is at hand."""
        with SpooledTemporaryFile(CHUNK) as copy:
            copied = _copying(chunks, copy)
            if self._may_draft:
                with suppress(_Forbidden):
                    return super()._put(path, copied, control, if_exists)
            deque(copied, maxlen=0)
            control.before_write()
            replace = if_exists == "replace"
            with self._publishing():
                return self._place(path, if_exists, lambda name: self._create(name, chunks_of(copy), replace=replace))

    @cached_property
    def _may_draft(self) -> bool:
        """A draft that could be neither renamed nor removed would stay in the partner's folder for good."""
        if self._allows(self._client.rename, lambda path, _: self._client.remove(path)):
            return True
        with suppress(Hidden):
            return self._allows(self._client.posix_rename) and not self._look(draft_beside(""))
        return False

    def _allows(self, *requests: Callable[[str, str], None]) -> bool:
        """Probes with a file that doesn't exist: the server says either that, or that the request is forbidden."""
        for request in requests:
            try:
                with self._client.as_os_errors():
                    request(self._at(draft_beside("")), self._at(draft_beside("")))
            except OSError as error:
                if is_forbidden(error):
                    continue
                if error.errno not in (None, errno.ENOENT):
                    raise
            return True
        return False

    def _create(self, path: str, chunks: Iterable[bytes], *, replace: bool = True) -> None:
        with self._as_forbidden(), self._unless_taken(path, replace=replace):
            file = self._client.open(self._at(path), "wb" if replace else "wxb", bufsize=0)
        try:
            with self._client.as_os_errors(), file:
                self._client.upload(file, chunks)
        except OSError as error:
            if not is_draft(posixpath.basename(path)):
                self._remove_partial(path, error)
            raise

    def _remove_partial(self, path: str, error: OSError) -> None:
        try:
            with suppress(FileNotFoundError):
                SftpFolder._remove(self, path)
        except OSError:
            raise OSError(None, f"{cause_of(error)}. Part of it may be there, and could not be removed") from None

    def _make_folder(self, path: str) -> None:
        with self._unless_taken(path):
            self._client.mkdir(self._at(path))

    def _rename(self, path: str, to: str, *, replace: bool) -> None:
        with self._as_forbidden():
            try:
                with self._unless_taken(to):
                    self._client.rename(self._at(path), self._at(to))
            except FileExistsError:
                if not replace:
                    raise
                self._replace(path, to)
            except OSError as error:
                # The other way to rename overwrites, so the name must be known to be free.
                if not is_forbidden(error) or (not replace and self._look(to)):
                    raise
                self._client.posix_rename(self._at(path), self._at(to))

    def _replace(self, path: str, to: str) -> None:
        if (old := self._peek(to)) and stat.S_ISDIR(old.mode):
            raise IsADirectoryError(errno.EISDIR, "")
        with self._client.suppress_refusal():
            return self._client.posix_rename(self._at(path), self._at(to))
        # This server can't swap atomically, so the old file stands aside until the new one is in place.
        aside = self._at(draft_beside(to))
        self._client.rename(self._at(to), aside)
        try:
            self._client.rename(self._at(path), self._at(to))
        except OSError:
            self._client.rename(aside, self._at(to))
            raise
        with self._client.suppress_refusal():
            self._client.remove(aside)
        return None

    def _remove(self, path: str) -> None:
        with self._client.as_os_errors():
            self._client.remove(self._at(path))

    @contextmanager
    def _unless_taken(self, path: str, *, replace: bool = False) -> Iterator[None]:
        """SFTP has no code for a name that is taken, only for a failure of some kind."""
        if not replace and self._peek(path):
            raise FileExistsError  # some servers overwrite, although the protocol says that they mustn't
        try:
            with self._client.as_os_errors():
                yield
        except OSError as error:
            if error.errno is not None or replace:
                raise
            try:
                taken = bool(self._look(path))
            except Hidden:
                taken = error.args == ("Failure",) or "exist" in str(error)
            raise (FileExistsError() if taken else error) from None

    @contextmanager
    def _as_forbidden(self) -> Iterator[None]:
        try:
            with self._client.as_os_errors():
                yield
        except OSError as error:
            raise (_Forbidden(*error.args) if is_forbidden(error) else error) from None


def _copying(chunks: Iterable[bytes], copy: IO[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        copy.write(chunk)
        yield chunk


def _entry(path: str, status: SFTPAttributes) -> FileEntry:
    kind = stat.S_IFMT(status.st_mode or 0) or stat.S_IFREG
    return FileEntry(path, kind, status.st_size or 0, (status.st_mtime or 0) * 10**9)
