"""Some SFTP servers, such as IBM Sterling's mailboxes, remove a file once it has been read."""

import posixpath
import stat
import time
from collections.abc import Collection, Generator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from console.connectors.folder.driver import LocalFolder
from console.connectors.sftp.client import SftpClient
from console.connectors.sftp.folder import SftpFolder
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.storage.base import CHUNK, FileEntry, chunks_of, require_whole

GRACE_SECONDS = 2.0  # for a server that is slow to remove a file


class _Copy(NamedTuple):
    start: int
    size: int
    made_at: float


class Mailbox(SftpFolder):
    """Holds such a file on the worker's disk, and shows it as still there until it is deleted or moved.

    So neither Try nor a run that fails can lose it. A newer file of the same name waits behind it. No server says
    beforehand that it is of this kind, so every SFTP connection is one of these.
    """

    may_remove_when_read = True

    def __init__(self, code: str, name: str, client: SftpClient, server: str, folder: str, holding: Path) -> None:
        super().__init__(code, name, client, server, folder)
        self._holding = holding
        self._as_listed: dict[str, FileEntry] = {}
        self._has_held = holding.exists()  # for most servers it never does, which saves a look at the disk
        self._copies: dict[FileEntry, _Copy] = {}  # of files that were read and are not yet delivered
        self._spool = SpooledTemporaryFile(CHUNK)  # noqa: SIM115
        self._last_removal = holding.with_suffix(".removed")  # its time is when a run last removed a file there

    def close(self) -> None:
        """After Try or a failure, holds the files that the server has removed by now.

        If a run has removed any since, they are more likely delivered than lost.
        """
        with suppress(OSError, StepError):
            for entry, copy in list(self._copies.items()):
                time.sleep(max(0.0, copy.made_at + GRACE_SECONDS - time.time()))
                if not (self._is_there(entry) or self._has_removed_since(copy.made_at)):
                    self.recover(entry)
        self._spool.close()

    def recover(self, entry: FileEntry, path: str = "") -> FileEntry | None:
        if not (copy := self._copies.get(entry)):
            return None
        with self._explaining("read", entry.path):
            require_whole(entry, copy.size)
            self._hold(held := entry._replace(path=path or entry.path), self._chunks(copy))
        self.release(entry)
        return held

    def release(self, *entries: FileEntry) -> None:
        for entry in entries:
            self._copies.pop(entry, None)

    def still_there(self, entries: Collection[FileEntry], control: Control) -> Collection[FileEntry]:
        control.sleep(GRACE_SECONDS)
        return [entry for entry in entries if self.find(entry.path)]

    def checksum(self, entry: FileEntry, control: Control) -> int:
        """A file that is only compared is not taken, and so may go."""
        was_read = entry in self._copies
        try:
            return super().checksum(entry, control)
        finally:
            if not was_read:
                self.release(entry)

    def delete(self, entry: FileEntry) -> None:
        self._note_removal(entry)
        super().delete(entry)

    def holds(self, entry: FileEntry) -> bool:
        return bool(self._held(entry.path))

    def move(self, entry: FileEntry, path: str, control: Control) -> None:
        self._note_removal(entry)
        if not self.holds(entry):
            return super().move(entry, path, control)
        server = SftpFolder(self.code, self.name, self._client, "", self._folder)
        with closing(self._read(entry)) as chunks:
            server.write(path, chunks, control, if_exists="keep_both")
        return self.delete(entry)

    def _held(self, path: str) -> FileEntry | None:
        if not (self._has_held and (file := self._holding / path).is_file()):
            return None
        status = file.stat()
        return self._as_listed.get(path) or FileEntry(path, stat.S_IFREG, status.st_size, status.st_mtime_ns)

    def _stat(self, path: str) -> FileEntry:
        return self._held(path) or super()._stat(path)

    def _list(self, folder: str) -> list[FileEntry]:
        names = [file.name for file in (self._holding / folder).glob("*")]
        held = filter(None, (self._held(posixpath.join(folder, name)) for name in names))
        return list({entry.path: entry for entry in [*super()._list(folder), *held]}.values())

    def _read(self, entry: FileEntry) -> Generator[bytes]:
        if self.holds(entry):
            with (self._holding / entry.path).open("rb") as file:
                yield from chunks_of(file)
            return
        # Nothing is yielded until the whole file is spooled, since the reader may fail halfway.
        latest = next(reversed(self._copies.values()), None)
        start = self._spool.seek(latest.start + latest.size if latest else 0)
        with closing(super()._read(entry)) as chunks:
            for chunk in chunks:
                self._spool.write(chunk)
                yield b""
        self.release(entry)
        copy = self._copies[entry] = _Copy(start, self._spool.tell() - start, time.time())
        if not self._is_there(entry):
            self.recover(entry)
        yield from self._chunks(copy)

    def _chunks(self, copy: _Copy) -> Generator[bytes]:
        for offset in range(0, copy.size, CHUNK):
            self._spool.seek(copy.start + offset)
            yield self._spool.read(min(CHUNK, copy.size - offset))

    def _note_removal(self, entry: FileEntry) -> None:
        if not self.holds(entry):
            with suppress(OSError):
                self._last_removal.parent.mkdir(mode=0o700, exist_ok=True)
                self._last_removal.touch()

    def _has_removed_since(self, moment: float) -> bool:
        return self._last_removal.exists() and self._last_removal.stat().st_mtime >= moment

    def _is_there(self, entry: FileEntry) -> bool:
        with suppress(FileNotFoundError):
            return bool(super()._stat(entry.path))
        return False

    def _hold(self, entry: FileEntry, chunks: Generator[bytes]) -> None:
        self._holding.mkdir(mode=0o700, parents=True, exist_ok=True)
        LocalFolder(self.code, self._holding).keep(entry, chunks)
        self._as_listed[entry.path], self._has_held = entry, True

    def _remove(self, path: str) -> None:
        if not self._held(path):
            return super()._remove(path)
        self._as_listed.pop(path, None)
        return (self._holding / path).unlink()
