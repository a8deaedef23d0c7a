"""The archive of XML parts that a workbook is."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from io import TextIOWrapper
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, fromstring, parse
from zipfile import ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from console.flows.formats.base import BLOCK, MAX_RECORD_SIZE, Unreadable
from console.flows.formats.text import marked_encoding

MAX_UNPACKED_BYTES = 2 * 10**9
MAX_BYTES_IN_MEMORY = 200 * 10**6
MAX_COMPRESSION_RATIO = 200

_PIECE = 1 << 19  # characters. As elements, they take some twenty times as much memory
_XMLNS = re.compile(r"""(xmlns(?::[\w.-]+)?)\s*=\s*(?:"[^"]*"|'[^']*')""")


class XmlPiece(NamedTuple):
    """Some elements that follow each other in a part."""

    text: str
    namespaces: str = ""  # their declarations

    def parsed(self) -> Element:
        return fromstring(f"<piece {self.namespaces}>{self.text}</piece>")


class Package:
    def __init__(self, archive: ZipFile) -> None:
        _check_size(archive)
        self._archive = archive
        self._names = {name.lower(): name for name in archive.namelist()}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    @cached_property
    def main(self) -> str:
        [main] = self._links("")["officeDocument"].values()
        return main

    @cached_property
    def links(self) -> dict[str, dict[str, str]]:
        return self._links(self.main)

    def pieces(self, part: str, parent: str, child: str) -> Iterator[XmlPiece]:
        """What the element `parent` holds, some whole children at a time, so that memory stays flat."""
        with self.open(part) as source, TextIOWrapper(source, marked_encoding(source) or "utf-8") as text:
            held = ""
            while not (start := re.search(rf"<(\w+:|){parent}(?:\s[^<>]*?)?(/?)>", held)):
                if len(held) == len(held := _extended(held, text)):
                    fromstring(held)  # which fails if the part was cut short
                    return
            if start[2]:
                return
            namespaces = " ".join({found[1]: found[0] for found in _XMLNS.finditer(held, 0, start.end())}.values())
            held = held[start.end() :]
            while (end := held.rfind(f"</{start[1]}{parent}")) < 0:
                if (cut := held.rfind(f"<{start[1]}{child}")) > 0:
                    yield XmlPiece(held[:cut], namespaces)
                    held = held[cut:]
                if len(held) == len(held := _extended(held, text)):
                    raise EOFError
            yield XmlPiece(held[:end], namespaces)
            while source.read(BLOCK):  # to the end, where the checksum is compared
                pass

    def parsed(self, part: str) -> Element:
        with self.open(part) as source:
            return parse(source).getroot()

    def open(self, part: str) -> IO[bytes]:
        """Entities are declared before the first element, so the slower parser that refuses them need go no further."""
        with self.raw(part) as source:
            try:
                next(iterparse(source, ["start"]))
            except DefusedXmlException:
                raise Unreadable("This workbook uses XML entities, which can be used for attacks.") from None
        return self.raw(part)

    def raw(self, part: str) -> IO[bytes]:
        return self._archive.open(self._names[part.lower()])

    def _links(self, part: str) -> dict[str, dict[str, str]]:
        """The parts that a part refers to, by kind and then by the id of the link."""
        folder, name = posixpath.split(part)
        links: dict[str, dict[str, str]] = {}
        for link in self.parsed(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/")
            links.setdefault(posixpath.basename(link.attrib["Type"]), {})[link.attrib["Id"]] = target
        return links

    def present(self, kind: str) -> list[str]:
        """Some programs link to a part that they had no need to write."""
        return [part for part in self.links.get(kind, {}).values() if part in self][:1]


def _extended(held: str, text: IO[str]) -> str:
    """It is at least doubled, so that a long row is searched only a few times."""
    if len(held) > MAX_RECORD_SIZE:
        raise Unreadable(f"A row is over {MAX_RECORD_SIZE // 10**6} MB.")
    return held + text.read(max(_PIECE, min(len(held), MAX_RECORD_SIZE - len(held))))


def _check_size(archive: ZipFile) -> None:
    """No part unpacks to more than it declares, so a zip bomb shows before anything is unpacked."""
    parts = archive.infolist()
    if (
        sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES
        or sum(part.file_size for part in parts if "worksheets/" not in part.filename) > MAX_BYTES_IN_MEMORY
        or sum(part.file_size for part in parts if part.file_size > MAX_COMPRESSION_RATIO * part.compress_size) > 10**7
    ):
        raise Unreadable("This workbook unpacks to more than can be read safely. Save its sheet as CSV.")
