"""Paramiko's SFTP client, made to report the errors that it ignores."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

from paramiko import BufferedFile, Message, SFTPClient, SFTPError, SFTPFile, SSHException
from paramiko.sftp import CMD_CLOSE, CMD_DATA, CMD_EXTENDED, CMD_READ, SFTP_OP_UNSUPPORTED, int64

_PACKET = SFTPFile.MAX_REQUEST_SIZE
_PACKETS_AT_ONCE = 32


class _Responses(dict[int, tuple[int, Message]]):
    """The kind and content of each answer, by the number of its request."""

    def _async_response(self, kind: int, message: Message, number: int) -> None:
        self[number] = kind, message


class SftpClient(SFTPClient):
    def _convert_status(self, msg: Message) -> None:
        """Paramiko gives “unsupported” no error number, which leaves only the server's own wording to go by."""
        if Message(msg.get_remainder()).get_int() == SFTP_OP_UNSUPPORTED:
            raise OSError(errno.ENOTSUP, "the server does not offer that")
        super()._convert_status(msg)  # type: ignore[misc]

    def download(self, file: SFTPFile, size: int) -> Iterator[bytes]:
        """Reads until the server reports the end of the file, since its size may be missing or wrong.

        Paramiko's own prefetching trusts the size, and waits for ever if the file is shorter.
        """
        offset, packet, ended = 0, _PACKET, False
        while not ended:
            starts = [*range(offset, size, packet)[: _PACKETS_AT_ONCE + 1], size, size + packet]
            if offset >= size:
                starts = [*range(offset, offset + (_PACKETS_AT_ONCE + 1) * packet, packet)]
            spans, pieces = list(pairwise(starts[: _PACKETS_AT_ONCE + 1])), []
            for (start, end), (kind, message) in zip(spans, self._read_spans(file, spans), strict=True):
                if ended := kind != CMD_DATA:
                    with suppress(EOFError):
                        self._convert_status(message)
                    break
                pieces.append(piece := message.get_string())
                if len(piece) < end - start:  # the rest would leave a gap, and this may be all that it gives at once
                    packet, ended = len(piece), not piece
                    break
            yield (chunk := b"".join(pieces))
            offset += len(chunk)

    def _read_spans(self, file: SFTPFile, spans: list[tuple[int, int]]) -> list[tuple[int, Message]]:
        answers, ask = _Responses(), self._async_request  # type: ignore[attr-defined]
        numbers = [ask(answers, CMD_READ, file.handle, int64(start), end - start) for start, end in spans]
        while len(answers) < len(numbers):
            self._read_response()  # type: ignore[attr-defined]
        return [answers[number] for number in numbers]

    def upload(self, file: SFTPFile, chunks: Iterable[bytes]) -> None:
        """Closes the file too. Many servers refuse one only then, and paramiko's `close` ignores their answer."""
        for chunk in chunks:
            # Packets go without waiting, but paramiko reports their failures only on a write that does wait.
            for start in range(0, len(chunk), _PACKET):
                file.set_pipelined(start + _PACKET < len(chunk))
                file.write(chunk[start : start + _PACKET])
        try:
            self._request(CMD_EXTENDED, "fsync@openssh.com", file.handle)  # type: ignore[attr-defined]
        except OSError as error:
            # Only OpenSSH is sure to know this request, and "Failure" is how it says that the disk refused.
            if isinstance(error, TimeoutError) or error.args == ("Failure",):
                raise
        BufferedFile.close(file)
        self._request(CMD_CLOSE, file.handle)  # type: ignore[attr-defined]

    @contextmanager
    def as_os_errors(self) -> Iterator[None]:
        """Makes every failure an OSError. A failure of the connection itself has an errno."""
        try:
            yield
        except TimeoutError:
            self.close()  # or cleaning up would wait all over again
            raise OSError(errno.ETIMEDOUT, "the server stopped answering") from None
        except (EOFError, SFTPError, SSHException):
            raise OSError(errno.ECONNRESET, "the link to the server was cut") from None
        except OSError as error:
            if error.args == ("Socket is closed",):
                raise OSError(errno.ECONNRESET, "the link to the server was cut") from None
            raise
        except UnicodeDecodeError:
            raise OSError(errno.EILSEQ, "the name of a file in it is not UTF-8 text") from None

    @contextmanager
    def suppress_refusal(self) -> Iterator[None]:
        """Ignores a request that the server refuses, but not a missing file or a lost connection."""
        try:
            with self.as_os_errors():
                yield
        except OSError as error:
            if not (error.errno is None or is_forbidden(error)) or isinstance(error, FileExistsError):
                raise


def is_forbidden(error: OSError) -> bool:
    return error.errno in (errno.EACCES, errno.ENOTSUP)
