"""The archive of XML parts that a workbook is."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, parse
from zipfile import ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from console.flows.formats.base import MAX_RECORD_SIZE, Unreadable

MAX_UNPACKED_BYTES = 2 * 10**9
MAX_BYTES_IN_MEMORY = 200 * 10**6
MAX_COMPRESSION_RATIO = 200

_BLOCK = 1 << 14  # as elements, a block takes some twenty times as much memory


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

    def items(self, part: str, path: str) -> Iterator[Element]:
        """The children of the element at `path`, of which only a block's worth are ever held."""
        builder = TreeBuilder()
        above = builder.start("above", {})  # through which the tree can be reached while it grows
        parser, unfinished = XMLParser(target=builder), 0
        with self.open(part) as source:
            while block := source.read(_BLOCK):
                parser.feed(block)
                unfinished += len(block)
                if unfinished > MAX_RECORD_SIZE:
                    raise Unreadable(f"A row is over {MAX_RECORD_SIZE // 10**6} MB.")
                for root in above:
                    wanted = root.find(path)
                    growing = [root] if wanted is root else [root, *root[-1:]]
                    if wanted is not None and wanted not in growing:
                        yield from wanted
                    for parent in growing:
                        finished = parent[:-1]
                        del parent[:-1]
                        unfinished = 0 if finished else unfinished
                        yield from finished if parent is wanted else ()
        parser.close()
        yield from above[0].iterfind(f"{path}/*")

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


def _check_size(archive: ZipFile) -> None:
    """No part unpacks to more than it declares, so a zip bomb shows before anything is unpacked."""
    parts = archive.infolist()
    if (
        sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES
        or sum(part.file_size for part in parts if "worksheets/" not in part.filename) > MAX_BYTES_IN_MEMORY
        or sum(part.file_size for part in parts if part.file_size > MAX_COMPRESSION_RATIO * part.compress_size) > 10**7
    ):
        raise Unreadable("This workbook unpacks to more than can be read safely. Save its sheet as CSV.")
