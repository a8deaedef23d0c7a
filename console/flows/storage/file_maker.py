"""Makes a file of a step's records, for `write_file` and for attachments."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.formats.base import Passes, WriteOptions, naming_record
from console.flows.formats.registry import WRITE_OPTIONS, format_to_write, layout_problems
from console.flows.formats.text import TextWriteOptions
from console.flows.records.spill import IN_MEMORY_BYTES
from console.flows.records.store import Records
from console.flows.records.values import clipped

PREVIEW_BYTES = 20_000
PREVIEW_LINES = 6  # at each end


class FileMaker:
    def __init__(self, context: Context, name: str, values: Mapping[str, Any]) -> None:
        """`values` are those of the step, or of the attachment."""
        self._context = context
        self.format = format_to_write(name, values.get("format"))
        for problem in layout_problems(self.format.write_options, WRITE_OPTIONS, values):
            raise StepError(problem.message)
        self._options: WriteOptions = self.format.write_options.of({**values, "file_name": name}).start(context)

    def fitting(self, records: Records) -> Records:
        """Those that the format can hold. The others are rejected."""
        context, options = self._context, self._options
        if type(options).check is WriteOptions.check:
            return records
        parts = (part for batch in records.batches() for part, _ in context.attempt(batch, options.check))
        return context.collect(parts, records.fields)

    def require_fit(self, records: Records, why: str) -> None:
        for batch in Passes(records, self._context.control):
            try:
                naming_record(batch, self._options.check)
            except StepError as error:
                raise StepError(f"{error.message} {why}", detail=error.detail and f"{error.detail} {why}") from None

    def chunks(self, records: Records) -> Iterator[bytes]:
        batches = Passes(records, self._context.control)
        return self.format.write(batches, records.fields, self._options)

    @contextmanager
    def whole(self, records: Records) -> Iterator[IO[bytes]]:
        """A temporary file, so that a fault in the last record is found before the first is sent."""
        with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
            try:
                for chunk in self.chunks(records):
                    file.write(chunk)
                file.seek(0)
            except OSError as error:
                raise StepError(f"The worker's temporary folder can't hold a file: {error.strerror}.") from None
            yield file

    def preview(self, file: IO[bytes]) -> list[str]:
        """The first and last lines of a text file."""
        if not isinstance(self._options, TextWriteOptions):
            return []
        data = file.read(PREVIEW_BYTES)
        if (size := file.seek(0, SEEK_END)) > PREVIEW_BYTES:
            file.seek(max(PREVIEW_BYTES, size - PREVIEW_BYTES) // 4 * 4)  # between two characters of UTF-16 or UTF-32
            data += file.read()
        lines = data.decode(self._options.encoding, "replace").splitlines()
        if len(lines) > 2 * PREVIEW_LINES:
            lines[PREVIEW_LINES:-PREVIEW_LINES] = ["…"]
        return [clipped(line, 2000) for line in lines]
