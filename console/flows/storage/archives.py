"""Packs files as .zip and .gz, and unpacks them within a bound."""

import gzip
import posixpath
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from console.common.wording import first_few
from console.flows.errors import StepError
from console.flows.formats.base import Unreadable
from console.flows.host import Control
from console.flows.records.files import CHUNK, File, no_room
from console.flows.storage.base import checked

MAX_UNPACKED = 2_000_000_000  # bytes, from one archive or encrypted file
MAX_MEMBERS = 10_000

GZIP_START, ZIP_STARTS = b"\x1f\x8b\x08", (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGED = (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, ValueError, NotImplementedError)
_WITH_GZIP_HEADER = 31


def zipped(name: str, files: Sequence[File], time: datetime, control: Control) -> File:
    """The same files and time always give the same bytes."""
    if len({file.name.casefold() for file in files}) < len(files):
        raise StepError("Two of the files have the same name, so one would hide the other. Rename one.")
    archive = File(name, [])
    try:
        with ZipFile(archive.rewound(), "w") as writer:
            for file in files:
                member = ZipInfo(file.name, max(time.timetuple()[:6], (1980, 1, 1, 0, 0, 0)))
                member.compress_type, member.file_size = ZIP_DEFLATED, file.size
                member.external_attr = (stat.S_IFREG | 0o644) << 16
                with writer.open(member, "w") as inside:
                    inside.writelines(checked(file.chunks(), control))
    except OSError as error:
        raise no_room(error) from None
    return archive


def gzipped(name: str, file: File, control: Control) -> File:
    packer = zlib.compressobj(wbits=_WITH_GZIP_HEADER)
    archive = File(name, map(packer.compress, checked(file.chunks(), control)))
    archive.write(packer.flush())
    return archive


def gunzipped(name: str, archive: File, control: Control) -> File:
    if not archive.size:
        raise Unreadable("It is empty, and so not a .gz file.")
    with gzip.open(archive.rewound()) as stream:
        return File(name, bounded(_chunks(stream), control))


def unzipped(archive: File, pattern: str, control: Control) -> Iterator[File]:
    """The members that match, by name, each whole and checked. Their names are never used as paths on disk."""
    try:
        with ZipFile(archive.rewound()) as reader:
            for member in _chosen(reader.infolist(), pattern):
                with reader.open(member) as stream:
                    yield File(member.filename, checked(_chunks(stream), control))
    except (*_DAMAGED, OSError):
        raise Unreadable("It is damaged, cut short, or not a .zip file.") from None


def bounded(chunks: Iterable[bytes], control: Control) -> Iterator[bytes]:
    size = 0
    for chunk in checked(chunks, control):
        _require_within_bound(size := size + len(chunk))
        yield chunk


def _require_within_bound(size: int) -> None:
    if size > MAX_UNPACKED:
        raise Unreadable(f"It unpacks to more than {MAX_UNPACKED / 10**9:g} GB, which is the most that is read.")


def _chunks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    try:
        yield from iter(partial(stream.read, CHUNK), b"")
    except _DAMAGED:
        raise Unreadable("It is damaged, cut short, or not the archive that its name says.") from None


def _chosen(members: list[ZipInfo], pattern: str) -> list[ZipInfo]:
    """zipfile gives no more of a member than its stated size, so those sizes can be trusted."""
    if members and all(member.header_offset for member in members):  # of archives that are joined, it sees the last
        raise Unreadable("Something comes before the start of the archive, such as another one, and would not be read.")
    for member in members:
        member.filename = member.filename.replace("\\", "/")  # as some Windows programs part folders
    files = sorted(filter(_is_data, members), key=lambda member: member.filename)
    names = [member.filename for member in files]
    if {"[Content_Types].xml", "META-INF/manifest.xml"}.intersection(names):
        raise Unreadable("It is a workbook or another office document. Choose Excel as the format.")
    chosen = [member for member in files if _matches(member.filename, pattern or "*")]
    if not chosen:
        raise Unreadable("No file in it matches “Files inside a .zip” (members).", quote=names and first_few(names, 10))
    if len(chosen) > MAX_MEMBERS:
        raise Unreadable(f"It holds more than {MAX_MEMBERS:,} files to read.")
    _require_within_bound(sum(member.file_size for member in chosen))
    if any(member.flag_bits & 1 for member in chosen):
        raise Unreadable("It is locked with a password. Ask the sender to use PGP instead.")
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in chosen):  # whose memory has no bound
        raise Unreadable("It is compressed in an unusual way. Ask the sender to choose Deflate.")
    return chosen


def _is_data(member: ZipInfo) -> bool:
    """Not a folder, nor what macOS or Windows adds unasked."""
    name = posixpath.basename(member.filename)
    return bool(name) and not name.startswith("._") and name not in (".DS_Store", "Thumbs.db")


def _matches(path: str, pattern: str) -> bool:
    """A pattern with no slash finds a name in any folder."""
    pattern = pattern.removeprefix("**/")
    return fnmatchcase((path if "/" in pattern else posixpath.basename(path)).casefold(), pattern.casefold())
