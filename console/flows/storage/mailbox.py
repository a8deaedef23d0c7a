"""Some SFTP servers, such as IBM Sterling's mailboxes, remove a file as soon as it has been read."""

import posixpath
import stat
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

from console.flows.host import Control
from console.flows.storage.base import CHUNK, Entry, chunks_of, require_whole
from console.flows.storage.local import LocalFolder
from console.flows.storage.sftp import SftpFolder
from console.flows.storage.sftp_client import Client


class Mailbox(SftpFolder):
    """Holds such a file on the worker's disk, and shows it as still there until it is deleted or moved.

    So neither Try nor a run that fails can lose it. A newer file of the same name waits behind it. No server says
    beforehand that it is of this kind, so every SFTP connection is one of these.
    """

    may_remove_when_read = True

    def __init__(self, code: str, name: str, client: Client, server: str, folder: str, holding: Path) -> None:
        super().__init__(code, name, client, server, folder)
        self._holding = holding
        self._as_listed: dict[str, Entry] = {}
        self._has_held = holding.exists()  # for most servers it never does, which saves a look at the disk

    def holds(self, entry: Entry) -> bool:
        return bool(self._held(entry.path))

    def move(self, entry: Entry, path: str, control: Control) -> None:
        if not self.holds(entry):
            return super().move(entry, path, control)
        server = SftpFolder(self.code, self.name, self._client, "", self._folder)
        with closing(self._read(entry)) as chunks:
            server.write(path, chunks, control, if_exists="keep_both")
        return self.delete(entry)

    def _held(self, path: str) -> Entry | None:
        if not (self._has_held and (file := self._holding / path).is_file()):
            return None
        status = file.stat()
        return self._as_listed.get(path) or Entry(path, stat.S_IFREG, status.st_size, status.st_mtime_ns)

    def _stat(self, path: str) -> Entry:
        return self._held(path) or super()._stat(path)

    def _list(self, folder: str) -> list[Entry]:
        names = [file.name for file in (self._holding / folder).glob("*")]
        held = filter(None, (self._held(posixpath.join(folder, name)) for name in names))
        return list({entry.path: entry for entry in [*super()._list(folder), *held]}.values())

    def _read(self, entry: Entry) -> Generator[bytes]:
        if self.holds(entry):
            with (self._holding / entry.path).open("rb") as file:
                yield from chunks_of(file)
            return
        # Nothing is given until the file is safe, since whoever takes it may fail halfway.
        with SpooledTemporaryFile(CHUNK) as copy, closing(super()._read(entry)) as chunks:
            for chunk in chunks:
                copy.write(chunk)
                yield b""
            if not self._is_there(entry):
                require_whole(entry, copy.tell())
                self._hold(entry, chunks_of(copy))
            yield from chunks_of(copy)

    def _is_there(self, entry: Entry) -> bool:
        with suppress(FileNotFoundError):
            return bool(super()._stat(entry.path))
        return False

    def _hold(self, entry: Entry, chunks: Generator[bytes]) -> None:
        self._holding.mkdir(mode=0o700, parents=True, exist_ok=True)
        LocalFolder(self.code, self._holding).keep(entry, chunks)
        self._as_listed[entry.path], self._has_held = entry, True

    def _remove(self, path: str) -> None:
        if not self._held(path):
            return super()._remove(path)
        self._as_listed.pop(path, None)
        return (self._holding / path).unlink()
