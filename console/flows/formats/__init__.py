"""Records as files. Each format has `read`, which gives batches of records, and `write`, which gives bytes.

Both work as they go, so the same writer serves a file, an attachment or a download. A writer is told every field of
every record beforehand, since a table needs them for its header.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Literal, NamedTuple

from console.flows.errors import StepError
from console.flows.formats import csv, json, jsonl, workbook, xml
from console.flows.formats.base import ReadOptions, WriteOptions
from console.flows.formats.workbook import xlsx_writer
from console.flows.records.batches import Batch

FormatName = Literal["csv", "json", "jsonl", "xlsx", "xml"]


class Format(NamedTuple):
    read: Callable[[IO[bytes], ReadOptions], Iterator[Batch]]
    write: Callable[[Iterable[Batch], Sequence[str], WriteOptions], Iterator[bytes]]
    media_type: str


FORMATS = {
    "csv": Format(csv.read, csv.write, "text/csv"),
    "json": Format(json.read, json.write, "application/json"),
    "jsonl": Format(jsonl.read, jsonl.write, "application/x-ndjson"),
    "xlsx": Format(
        workbook.read, xlsx_writer.write, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    ),
    "xml": Format(xml.read, xml.write, "application/xml"),
}
_READ_ONLY = ("xlsm", "xls", "xlsb", "ods")
_ALSO = {"tsv": "csv", "txt": "csv", "ndjson": "jsonl"} | dict.fromkeys(_READ_ONLY, "xlsx")
EXTENSIONS = FORMATS | {extension: FORMATS[name] for extension, name in _ALSO.items()}
UNKNOWN = "The name does not end in .csv, .json, .jsonl, .xlsx or .xml, so its format is not known."

# What the end of a name promises to its reader, and no format here is.
_PROMISES = {
    "an encrypted or signed file": re.compile(rf"\.(pgp|gpg|age|enc|aes|p7[ms]|({'|'.join(EXTENSIONS)}|dat)\.asc)$"),
    "a compressed file": re.compile(r"\.(zipx?|gz|gzip|tgz|tar|bz2|xz|7z|rar|zst|lz4|z)$"),
    "another kind of workbook": re.compile(rf"\.({'|'.join(_READ_ONLY)})$"),
    "another kind of file": re.compile(r"\.(pdf|docx?|odt|parquet|avro|orc|dbf|mdb|accdb|sqlite)$"),
}


def delimiter_of(name: str) -> str:
    return "\t" if name.lower().endswith(".tsv") else ","


def format_of(name: str, chosen: FormatName | None = None) -> Format | None:
    return EXTENSIONS.get(chosen or posixpath.splitext(name)[1][1:].lower())


def format_to_write(name: str, chosen: FormatName | None = None) -> Format:
    """Refuses a name that would pass the file off as something that it is not."""
    name = name.lower().rstrip(". ")
    for promised, ending in _PROMISES.items():
        if ending.search(name):
            raise StepError(
                f"The name is that of {promised}, which Tickwell does not write. "
                "End it in .csv, .json, .jsonl, .xlsx or .xml."
            )
    if not (format := format_of(name, chosen)):
        raise StepError(UNKNOWN)
    if (format_of(name) or format) is not format and FORMATS["xlsx"] in (format, format_of(name)):
        raise StepError("The name is that of another format than the one that is chosen. Make the two agree.")
    return format


def name_fault(template: str, chosen: FormatName | None = None) -> str:
    """What is wrong with the name of a file to write, as far as can be seen before its expressions are worked out."""
    try:
        if not template.strip().endswith("}}"):
            format_to_write(template.strip(), chosen)
    except StepError as error:
        return error.message
    return ""
