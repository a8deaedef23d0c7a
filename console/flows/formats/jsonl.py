"""JSON Lines: a record on each line."""

from collections.abc import Iterable, Iterator, Sequence

from console.flows.batches import Batch
from console.flows.formats.base import Writing, encoded
from console.flows.formats.json import read
from console.flows.values import as_json

__all__ = ["read", "write"]


def write(batches: Iterable[Batch], fields: Sequence[str], options: Writing) -> Iterator[bytes]:
    end = options.line_ending or "\n"
    texts = ("".join([as_json(record) + end for record in batch.records()]) for batch in batches)
    return encoded(texts, options.encoding)
