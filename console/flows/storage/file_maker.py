"""Makes a file of a step's records, for `write_file` and for attachments."""

from collections.abc import Iterator, Mapping
from typing import Any

from console.common import exactjson, half_characters
from console.common.errors import Problem
from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.formats.base import Passes, WriteOptions, naming_record
from console.flows.formats.registry import WRITE_OPTIONS, format_of, format_to_write, layout_problems, name_fault
from console.flows.formats.text import TextWriteOptions
from console.flows.records.batches import Batch
from console.flows.records.files import File
from console.flows.records.store import Records
from console.flows.records.values import clipped
from console.flows.storage.wrappings import Wrapping, encrypted, packed

PREVIEW_BYTES = 20_000
PREVIEW_LINES = 6  # at each end


class FileMaker:
    def __init__(self, context: Context, name: str, values: Mapping[str, Any]) -> None:
        """`values` are those of the step, or of the attachment."""
        self._context = context
        self._name, self._pgp = name.strip(), values.get("pgp")
        self._wrapping = Wrapping.of(self._name, is_encrypted=bool(self._pgp))
        name = self._wrapping.inner
        self.format = format_to_write(name, values.get("format"))
        for problem in layout_problems(self.format.write_options, WRITE_OPTIONS, values):
            raise StepError(problem.message)
        self._options: WriteOptions = self.format.write_options.of({**values, "file_name": name}).start(context)

    def fitting(self, records: Records) -> Records:
        """Those that the format can hold. The others are rejected."""
        context, batches = self._context, Passes(records, self._context.control)
        if type(self._options).check is WriteOptions.check and not any(map(_has_half_character, batches)):
            return records
        parts = (part for batch in records.batches() for part, _ in context.attempt(batch, self._check))
        fitting = context.collect(parts, records.fields)
        fitting.whole = records
        return fitting

    def _check(self, batch: Batch) -> None:
        if _has_half_character(batch):
            raise RecordError(half_characters.CAUSE)
        self._options.check(batch)

    def require_fit(self, records: Records, why: str) -> None:
        for batch in Passes(records, self._context.control):
            try:
                naming_record(batch, self._check)
            except StepError as error:
                raise StepError(f"{error.message} {why}", detail=error.detail and f"{error.detail} {why}") from None

    def file(self, records: Records) -> File:
        """It is made whole, so that a fault in the last record is found before the first is sent."""
        context, (inner, archive) = self._context, self._wrapping
        if archive and "." not in inner:
            inner += f".{self.format.name if self.format.has_ending else 'txt'}"
        chunks = self.format.write(Passes(records, context.control, context.progress), records.fields, self._options)
        try:
            file = File(inner, chunks, self.format.media_type)
        except UnicodeEncodeError:
            self.require_fit(records, "No file can hold that.")
            raise
        if context.limit:
            context.result.preview = self._preview(file)
        return encrypted(packed(file, self._name, archive, context), self._name, self._pgp, context)

    def _preview(self, file: File) -> list[str]:
        """The first and last lines of a text file."""
        if not isinstance(self._options, TextWriteOptions):
            return []
        data = file.part(0, PREVIEW_BYTES)
        # The end starts between two characters of UTF-16 or UTF-32.
        data += file.part(max(PREVIEW_BYTES, file.size - PREVIEW_BYTES) // 4 * 4, 2 * PREVIEW_BYTES)
        lines = data.decode(self._options.encoding, "replace").splitlines()
        if len(lines) > 2 * PREVIEW_LINES:
            lines[PREVIEW_LINES:-PREVIEW_LINES] = ["…"]
        return [clipped(line, 2000) for line in lines]


def _has_half_character(batch: Batch) -> bool:
    try:
        exactjson.encode([list(batch.column(field)) for field in batch.fields])
    except UnicodeEncodeError:
        return True
    return False


def file_problems(field: str, name: str, values: Mapping[str, Any]) -> Iterator[Problem]:
    """The faults that show before the expressions in the name, which is in `field`, are worked out."""
    inner = Wrapping.of(name, is_encrypted=bool(values.get("pgp"))).inner
    if fault := name_fault(inner, values.get("format")):
        yield Problem(field, fault)
    elif format := format_of(inner, values.get("format")):
        yield from layout_problems(format.write_options, WRITE_OPTIONS, values)
