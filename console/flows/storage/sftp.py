"""A folder on an SFTP server."""

import errno
import posixpath
import stat
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress

from paramiko import SFTPAttributes, SFTPClient, SFTPError, SFTPFile, SSHException
from paramiko.sftp import CMD_EXTENDED

from console.flows.storage.base import CHUNK, Entry, Storage
from console.flows.storage.paths import draft_beside

_PACKET = SFTPFile.MAX_REQUEST_SIZE


class SftpFolder(Storage):
    def __init__(self, code: str, client: SFTPClient, server: str, folder: str) -> None:
        super().__init__(code, f"{server}/{folder.lstrip('/')}")
        self._client = client
        self._folder = folder

    def _at(self, path: str) -> str:
        return posixpath.join(self._folder, path)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self._client.close()  # or cleaning up would wait all over again
            raise OSError(errno.ETIMEDOUT, "the server stopped answering") from None
        except (EOFError, SFTPError, SSHException):
            raise OSError(errno.ECONNRESET, "the link to the server was cut") from None
        except OSError as error:
            if error.args == ("Socket is closed",):
                raise OSError(errno.ECONNRESET, "the link to the server was cut") from None
            raise
        except UnicodeDecodeError:
            raise OSError(errno.EILSEQ, "the name of a file in it is not UTF-8 text") from None

    def _stat(self, path: str) -> Entry:
        with self._talking():
            return _entry(path, self._client.lstat(self._at(path)) if path else self._client.stat(self._folder))

    def _list(self, folder: str) -> list[Entry]:
        with self._talking():
            found = self._client.listdir_attr(self._at(folder))
        return [_entry(posixpath.join(folder, item.filename), item) for item in found if "/" not in item.filename]

    def _read(self, entry: Entry) -> Generator[bytes]:
        with self._talking(), self._client.open(self._at(entry.path), "rb") as file, suppress(EOFError):
            # A chunk's packets are asked for together. Asking for the whole file would hold it all in memory.
            for start in range(0, entry.size, CHUNK):
                end = min(start + CHUNK, entry.size)
                packets = [(offset, min(_PACKET, end - offset)) for offset in range(start, end, _PACKET)]
                yield b"".join(file.readv(packets)) if entry.size > _PACKET else file.read(entry.size)

    def _create(self, path: str, chunks: Iterable[bytes]) -> None:
        with self._talking(), self._client.open(self._at(path), "wxb", bufsize=0) as file:
            for chunk in chunks:
                # Packets go without waiting, but paramiko reports their failures only on a write that does wait.
                for start in range(0, len(chunk), _PACKET):
                    file.set_pipelined(start + _PACKET < len(chunk))
                    file.write(chunk[start : start + _PACKET])
            self._sync(file)

    def _sync(self, file: SFTPFile) -> None:
        try:
            self._client._request(CMD_EXTENDED, "fsync@openssh.com", file.handle)  # type: ignore[attr-defined]
        except OSError as error:
            # Only OpenSSH is sure to know this request, and "Failure" is how it says that the disk refused.
            if isinstance(error, TimeoutError) or error.args == ("Failure",):
                raise

    def _make_folder(self, path: str) -> None:
        with self._talking(), self._unless_taken(path):
            self._client.mkdir(self._at(path))

    def _rename(self, path: str, to: str, *, replace: bool) -> None:
        with self._talking():
            try:
                if self._look(to):
                    raise FileExistsError  # some servers overwrite, although the protocol says that they mustn't
                with self._unless_taken(to):
                    self._client.rename(self._at(path), self._at(to))
            except FileExistsError:
                if not replace:
                    raise
                self._replace(path, to)

    def _replace(self, path: str, to: str) -> None:
        if stat.S_ISDIR(self._stat(to).mode):
            raise IsADirectoryError(errno.EISDIR, "")
        try:
            self._client.posix_rename(self._at(path), self._at(to))
        except TimeoutError:
            raise
        except OSError:
            # This server can't swap in one act, so the old file stands aside until the new one is in place.
            aside = self._at(draft_beside(to))
            self._client.rename(self._at(to), aside)
            try:
                self._client.rename(self._at(path), self._at(to))
            except OSError:
                self._client.rename(aside, self._at(to))
                raise
            self._client.remove(aside)

    def _remove(self, path: str) -> None:
        with self._talking():
            self._client.remove(self._at(path))

    @contextmanager
    def _unless_taken(self, path: str) -> Iterator[None]:
        """SFTP has no code for a name that is taken, only for a failure of some kind."""
        try:
            yield
        except OSError as error:
            if error.errno is None and not isinstance(error, TimeoutError) and self._look(path):
                raise FileExistsError from None
            raise


def _entry(path: str, status: SFTPAttributes) -> Entry:
    return Entry(path, stat.S_IFMT(status.st_mode or stat.S_IFREG), status.st_size or 0, (status.st_mtime or 0) * 10**9)
