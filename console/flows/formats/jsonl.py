"""JSON Lines: a record on each line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO

from console.flows.formats.base import Format, Unreadable
from console.flows.formats.json import batches_of, records_in
from console.flows.formats.text import Lines, NestedReadOptions, TextWriteOptions, blocks, encoded
from console.flows.records.batches import Batch
from console.flows.records.values import Record, as_json_lines

_INDENTED = re.compile(r"\s*(?:\[|\{[ \t]*[\r\n])")  # plain JSON, under the wrong name


def read(file: IO[bytes], options: NestedReadOptions) -> Iterator[Batch]:
    pieces = blocks(file, options.encoding)
    text = chain([start := next(pieces)], pieces)
    if _INDENTED.match(start):
        return batches_of(records_in(text, options, reject=options.reject))
    return batches_of(_records(Lines(text), options))


def _records(text: Lines, options: NestedReadOptions) -> Iterator[tuple[int, Record]]:
    """Lines are parsed together, which is quicker, and one by one only where that fails."""
    first = 1
    for lines in text:
        try:
            yield from list(records_in(["".join(lines)], options, first))
        except Unreadable:
            for number, line in enumerate(lines, first):
                try:
                    yield from list(records_in([line.rstrip()], options, number))
                except Unreadable as fault:
                    options.reject({"text": line.strip()}, fault)
        first += len(lines)


def write(batches: Iterable[Batch], fields: Sequence[str], options: TextWriteOptions) -> Iterator[bytes]:
    texts = (as_json_lines(batch.records()).replace("\n", options.newline) for batch in batches)
    return encoded(texts, options.encoding)


FORMAT = Format(
    name="jsonl",
    label="JSON Lines",
    media_type="application/x-ndjson",
    extensions=(".ndjson",),
    reply_types=r".*[/+](x-)?(ndjson|jsonl|json-?lines)",
    read=read,
    read_options=NestedReadOptions,
    write=write,
    write_options=TextWriteOptions,
)
