"""A file as a value, which one step makes and later ones pack, send or read. It lasts no longer than its run."""

import mimetypes
import weakref
from base64 import b64encode
from collections.abc import Generator, Iterable
from functools import cached_property
from io import SEEK_END
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO

from console.flows.errors import RecordError, StepError

IN_MEMORY_BYTES = 1_000_000
MAX_AS_TEXT = 10_000_000
CHUNK = 3 << 17  # a multiple of three, so that chunks in base64 can be joined

_TYPES = mimetypes.MimeTypes()  # not the machine's own table, which differs from one worker to the next


class File:
    """Its bytes are in memory up to a bound, and then in a temporary file that has no name and can't be left behind."""

    is_base64 = False

    def __init__(self, name: str, chunks: Iterable[bytes], media_type: str = "") -> None:
        self.name, self._media_type = name, media_type
        self._bytes = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (closed with this object)
        self._lock = Lock()
        weakref.finalize(self, self._bytes.close)
        for chunk in chunks:
            self.write(chunk)

    def write(self, chunk: bytes) -> None:
        """Only for whatever is making the file."""
        try:
            self._bytes.write(chunk)
            self._bytes.flush()
        except OSError as error:
            raise no_room(error) from None

    @property
    def size(self) -> int:
        with self._lock:
            return self._bytes.seek(0, SEEK_END)

    @property
    def media_type(self) -> str:
        guessed, packing = _TYPES.guess_type(f"/{self.name}")
        return self._media_type or ("application/gzip" if packing == "gzip" else guessed) or "application/octet-stream"

    def chunks(self) -> Generator[bytes]:
        """Threads may do this at the same time."""
        for start in range(0, self.size, CHUNK):
            yield self.part(start, CHUNK)

    def part(self, start: int, length: int) -> bytes:
        with self._lock:
            self._bytes.seek(start)
            return self._bytes.read(length)

    def rewound(self) -> IO[bytes]:
        """For the step's own thread, which must not close it."""
        self._bytes.seek(0)
        return self._bytes

    @cached_property
    def in_base64(self) -> "File":
        encoded = File(self.name, map(b64encode, self.chunks()), "text/plain")
        encoded.is_base64 = True
        return encoded

    def text(self) -> str:
        if self.size > MAX_AS_TEXT:
            raise RecordError(
                f"A file of over {MAX_AS_TEXT // 10**6} MB can't be used as text. In a request's body, "
                "{{ STEP.file }} and {{ STEP.file | base64 }} can be of any size."
            )
        try:
            return self.part(0, self.size).decode()
        except UnicodeDecodeError:
            raise RecordError("The file is not UTF-8 text. To put it in text or a record, add | base64.") from None


def no_room(error: OSError) -> StepError:
    return StepError(f"The worker's temporary folder can't hold a file: {error.strerror}.")
