"""Checks that a file is exactly one PGP message. The library reads the first, and ignores whatever follows it."""

import re
from base64 import b64decode
from collections.abc import Iterator

from console.flows.formats.base import Unreadable
from console.flows.records.files import File

NOT_PGP = "It is not a PGP message, or it is cut short."
_NOT_ENCRYPTED = "It is not encrypted."
_SEVERAL = "More follows the end of its PGP message, and would not be read. Ask the sender for one message in a file."
_BEGIN = b"-----BEGIN PGP "
_ARMORED_START = re.compile(rb"BEGIN PGP MESSAGE-----\s*(?:[\w-]+:.*\n)*\s*([A-Za-z0-9+/]{4})")
# Types of packet, by RFC 9580, section 5. Before the data come session keys, and perhaps a marker or padding.
_BEFORE_DATA, _ENCRYPTED_DATA = {1, 3, 10, 21}, {9, 18, 20}


def require_one_message(file: File) -> None:
    if _BEGIN in file.part(0, 2000) or file.part(0, 1) < b"\x80":
        count, tail = 0, b""
        for chunk in file.chunks():
            count, tail = count + (tail + chunk).count(_BEGIN), chunk[1 - len(_BEGIN) :]
        if count != 1:
            raise Unreadable(_SEVERAL if count else NOT_PGP)
        if not (start := _ARMORED_START.search(file.part(0, 10_000))):
            raise Unreadable(_NOT_ENCRYPTED)
        if any(tag not in _BEFORE_DATA for tag, _ in _packets(File("", [b64decode(start[1])]))):
            raise Unreadable(_NOT_ENCRYPTED)
        return
    for tag, end in _packets(file):
        if tag in _ENCRYPTED_DATA:
            if end > file.size:
                break
            if file.part(end, 4096).strip(b"\r\n\x00\x1a "):  # which some transfers pad a file with
                raise Unreadable(_SEVERAL)
            return
        if tag not in _BEFORE_DATA:
            raise Unreadable(_NOT_ENCRYPTED)
    raise Unreadable(NOT_PGP)


def require_unwrapped(plain: File) -> None:
    """The lines of a signature that was made before encrypting would pass for records, and it would go unchecked."""
    if plain.part(0, 100).lstrip().startswith(_BEGIN + b"SIGNED MESSAGE"):
        raise Unreadable("It holds a message that was signed first. Ask the sender to sign and encrypt in one step.")


def _packets(file: File) -> Iterator[tuple[int, int]]:
    """The type of each, and where it ends (section 4.2). A message has a packet for each recipient, and then one."""
    at = 0
    for _ in range(1000):
        if (first := int.from_bytes(file.part(at, 1))) < 0x80:
            return
        if first & 0x40:
            tag, at = first & 0x3F, _end_of_body(file, at + 1)
        else:
            tag, width = first >> 2 & 0x0F, 1 << (first & 3)
            at = file.size if width == 8 else at + 1 + width + int.from_bytes(file.part(at + 1, width))
        yield tag, at


def _end_of_body(file: File, at: int) -> int:
    while 224 <= (first := int.from_bytes(file.part(at, 1))) < 255:  # a part, with more to come
        at += 1 + (1 << (first & 0x1F))
    if first < 192:
        return at + 1 + first
    if first < 224:
        return at + 2 + ((first - 192) << 8) + int.from_bytes(file.part(at + 1, 1)) + 192
    return at + 5 + int.from_bytes(file.part(at + 1, 4))
