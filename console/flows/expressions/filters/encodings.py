"""Filters that work on bytes: those of a file, or of text in UTF-8."""

import hashlib
from base64 import b64decode, b64encode
from typing import Any

from console.flows.errors import RecordError
from console.flows.expressions.library import FILTERS
from console.flows.records.files import File
from console.flows.records.values import as_text

_STANDARD = str.maketrans("-_", "+/", " \t\r\n")


@FILTERS.add("base64", '"Acme" | base64', grows=True)
def base64(value: Any) -> str | File:
    """A file or text in base64, on one line."""
    if type(value) is File and not value.is_base64:
        return value.in_base64
    return b64encode(as_text(value).encode()).decode()


@FILTERS.add("from_base64", '"QWNtZQ==" | from_base64')
def from_base64(text: str) -> str | File:
    """What base64 stands for: text, or a file if it is not UTF-8. Line breaks, and the spelling for URLs, will do."""
    digits = text.translate(_STANDARD)
    try:
        data = b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise RecordError("The text is not base64.") from None
    try:
        return data.decode()
    except UnicodeDecodeError:
        return File("", [data])


@FILTERS.add("sha256", '("Acme" | sha256)[:8]')
def sha256(value: Any) -> str:
    """The SHA-256 checksum of a file or text, as 64 hexadecimal digits."""
    checksum = hashlib.sha256()
    for chunk in value.chunks() if type(value) is File else [as_text(value).encode()]:
        checksum.update(chunk)
    return checksum.hexdigest()


def is_base64(text: str) -> bool:
    """Whether it starts as the base64 of an archive, or of lines of text. A column of codes gives neither."""
    digits = text[:4000].translate(_STANDARD)
    try:
        data = b64decode(digits[: len(digits) // 4 * 4], validate=True)
    except ValueError:
        return False
    lines = data.decode("utf-8-sig", "replace")[:-1].split()
    is_text = len(data) > 8 and b"\n" in data and all(each.isprintable() and "\ufffd" not in each for each in lines)
    return is_text or data.startswith((b"PK\x03\x04", b"\x1f\x8b\x08"))
