"""Records as files. Each format has `read`, which gives batches of records, and `write`, which gives bytes.

Both work as they go, so the same writer serves a file, an attachment or a download. A writer is told every field of
every record beforehand, since a table needs them for its header.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Literal, NamedTuple

from console.flows.batches import Batch
from console.flows.formats import csv, json, jsonl, xlsx, xml
from console.flows.formats.base import Reading, Writing

FormatName = Literal["csv", "json", "jsonl", "xlsx", "xml"]


class Format(NamedTuple):
    read: Callable[[IO[bytes], Reading], Iterator[Batch]]
    write: Callable[[Iterable[Batch], Sequence[str], Writing], Iterator[bytes]]
    media_type: str


FORMATS = {
    "csv": Format(csv.read, csv.write, "text/csv"),
    "json": Format(json.read, json.write, "application/json"),
    "jsonl": Format(jsonl.read, jsonl.write, "application/x-ndjson"),
    "xlsx": Format(xlsx.read, xlsx.write, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "xml": Format(xml.read, xml.write, "application/xml"),
}
_ALSO = {"tsv": "csv", "txt": "csv", "ndjson": "jsonl", "xlsm": "xlsx"}
EXTENSIONS = FORMATS | {extension: FORMATS[name] for extension, name in _ALSO.items()}
UNKNOWN = "The name does not end in .csv, .json, .jsonl, .xlsx or .xml, so its format is not known."


def delimiter_of(name: str) -> str:
    return "\t" if name.lower().endswith(".tsv") else ","


def format_of(name: str, chosen: FormatName | None = None) -> Format | None:
    return EXTENSIONS.get(chosen or posixpath.splitext(name)[1][1:].lower())
