"""What a file's name says that it is wrapped in, as with pay.csv.zip.pgp, and putting that on or taking it off."""

import re
from typing import NamedTuple, Self

from console.flows.context import Context
from console.flows.formats.base import Unreadable
from console.flows.formats.registry import format_of
from console.flows.records.files import File
from console.flows.storage import archives
from console.flows.storage.encryption import PGP_ENDING, Keys

_ARCHIVE_ENDING = re.compile(r"\.(zip|gz)\Z", re.IGNORECASE)
_ONLY_PGP = re.compile(r"\.(pgp|gpg)\Z", re.IGNORECASE)  # plain text is called .asc too


class Wrapping(NamedTuple):
    inner: str  # the name without those endings
    archive: str  # zip, gz or nothing

    @classmethod
    def of(cls, name: str, *, is_encrypted: bool) -> Self:
        name = name.strip()
        name = PGP_ENDING.sub("", name) if is_encrypted else name
        found = _ARCHIVE_ENDING.search(name)
        return cls(name[: found.start()], found[1].lower()) if found else cls(name, "")


def packed(file: File, name: str, archive: str, context: Context) -> File:
    if archive == "zip":
        return archives.zipped(name, [file], context.run.event_time, context.control)
    return archives.gzipped(name, file, context.control) if archive else file


def encrypted(file: File, name: str, pgp: str | None, context: Context) -> File:
    if not pgp:
        return file
    keys: Keys = context.connect(pgp)
    return keys.encrypt(file, name, context.control)


def decrypted(file: File, pgp: str | None, context: Context) -> File:
    if pgp:
        keys: Keys = context.connect(pgp)
        return keys.decrypt(file, context.control)
    if _ONLY_PGP.search(file.name) or file.part(0, 100).lstrip().startswith(b"-----BEGIN PGP "):
        raise Unreadable("It is encrypted or signed. Choose the keys to decrypt it with (pgp).")
    return file


def opened(file: File, pgp: str | None, context: Context) -> File:
    """Decrypted, and out of any .gz."""
    file = decrypted(file, pgp, context)
    inner, archive = Wrapping.of(file.name, is_encrypted=False)
    is_gzip = archive == "gz" or (_tells_nothing(file) and file.part(0, 3) == archives.GZIP_START)
    return archives.gunzipped(inner, file, context.control) if is_gzip else file


def is_zip(file: File, format: str | None, members: str) -> bool:
    """A workbook starts just as a .zip does."""
    if file.name.lower().endswith(".zip"):
        return True
    is_text = (chosen := format_of("", format)) is None or chosen.is_text
    return _tells_nothing(file) and file.part(0, 4) in archives.ZIP_STARTS and bool(is_text or members)


def _tells_nothing(file: File) -> bool:
    """Whether its name doesn't say what it is, as with a download, or with what base64 stood for."""
    return not (format_of(file.name) or _ARCHIVE_ENDING.search(file.name))
