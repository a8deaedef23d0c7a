"""Detects a truncated file: whether its last bytes show that its sender has finished it."""

import codecs
import re
import struct
from contextlib import suppress

EDGE = 70_000  # how much of each end is needed: a ZIP's last record may be followed by 64 KB of comment

_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LINE_BREAK = re.compile(rb"[\r\n](\x00|\x00{3}|\x1a)?\Z")  # in UTF-16 and UTF-32 too, and before DOS's end mark
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]")
_TOP_ELEMENT = re.compile(rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<([^\s/>]+)[^>]*?(/?)>", re.DOTALL)
_LAST_BYTES = {b"%PDF-": b"%%EOF", b"\x89PNG": b"IEND\xaeB`\x82", b"\xff\xd8\xff": b"\xff\xd9"}
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def is_finished(head: bytes, tail: bytes, size: int, format: str) -> bool:
    """`format` is a format's name, or else the file's extension."""
    if head.startswith(b"PK"):
        _, found, record = tail.rpartition(b"PK\x05\x06")
        if found or head.startswith(b"PK\x03\x04"):
            return bool(found) and len(record) >= 18 + int.from_bytes(record[16:18], "little")
    if head.startswith(_OLE):
        return _has_every_sector(head, size)
    for first, last in _LAST_BYTES.items():
        if head.startswith(first):
            return tail.rstrip().endswith(last)
    if format in ("json", "jsonl", "ndjson", "xml"):
        start = head.replace(b"\x00", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        end = tail[-1000:].replace(b"\x00", b"").rstrip()
        if format == "xml" and (top := _TOP_ELEMENT.match(start)):
            return bool(top[2] or re.search(rb"</%b\s*>(\s*<!--.*-->)?\Z" % re.escape(top[1]), end, re.DOTALL))
        closes = start[:1] + end[-1:] in (b"[]", b"{}")
        if closes or (format == "json" and start[:1] in (b"[", b"{")):
            return closes
    return bool(_LINE_BREAK.search(tail[-4:])) and (head.startswith(_WIDE) or not _BINARY.search(head, 0, 1000))


def _has_every_sector(head: bytes, size: int) -> bool:
    """The header of an .xls file says where its directory and allocation table lie, and one of them comes last."""
    with suppress(struct.error):
        (shift,), (directory,) = struct.unpack_from("<H", head, 30), struct.unpack_from("<i", head, 48)
        last = max(directory, *struct.unpack_from("<109i", head, 76))
        return bool(size % (1 << shift) == 0 and size >> shift >= last + 2)
    return False
