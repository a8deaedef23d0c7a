"""Finds a workbook's sheets, shared texts and number formats in its archive.

openpyxl is ten times slower with these, keeps something of every row, and drops rows that are out of order.
"""

import posixpath
from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, parse
from zipfile import ZipFile

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from console.flows.formats.base import LONGEST_RECORD, Unreadable

LARGEST = 2 * 10**9
LARGEST_IN_MEMORY = 200 * 10**6
MOST_PACKED = 200

_BLOCK = 1 << 14  # as elements, a block takes some twenty times as much memory


class Sheet(NamedTuple):
    title: str
    visible: bool
    part: str


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        _check_size(archive)
        self._archive = archive
        self._names = {name.lower(): name for name in archive.namelist()}
        [main] = self._links("")["officeDocument"].values()
        book, links = self._whole(main), self._links(main)
        self.counts_from_1904 = any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr"))
        self.sheets = [
            Sheet(sheet.attrib["name"], sheet.get("state", "visible") == "visible", links["worksheet"][link])
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for name, link in sheet.items()
            if name.endswith("}id") and link in links["worksheet"]
        ]
        self.texts = [text_of(item) for part in self._present(links, "sharedStrings") for item in self.items(part, ".")]
        self.formats = [code for part in self._present(links, "styles") for code in _formats(self._whole(part))]

    def items(self, part: str, path: str) -> Iterator[Element]:
        """The children of the element at `path`, of which only a block's worth are ever held."""
        builder = TreeBuilder()
        above = builder.start("above", {})  # through which the tree can be reached while it grows
        parser, unfinished = XMLParser(target=builder), 0
        with self._open(part) as source:
            while block := source.read(_BLOCK):
                parser.feed(block)
                unfinished += len(block)
                if unfinished > LONGEST_RECORD:
                    raise Unreadable(f"A row is over {LONGEST_RECORD // 10**6} MB.")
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

    def _whole(self, part: str) -> Element:
        with self._open(part) as source:
            return parse(source).getroot()

    def _open(self, part: str) -> IO[bytes]:
        """Entities are declared before the first element, so the slower parser that refuses them need go no further."""
        name = self._names[part.lower()]
        with self._archive.open(name) as source:
            try:
                next(iterparse(source, ["start"]))
            except DefusedXmlException:
                raise Unreadable("This workbook uses XML entities, which can be used for attacks.") from None
        return self._archive.open(name)

    def _links(self, part: str) -> dict[str, dict[str, str]]:
        """The parts that a part refers to, by kind and then by the id of the link."""
        folder, name = posixpath.split(part)
        links: dict[str, dict[str, str]] = {}
        for link in self._whole(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/")
            links.setdefault(posixpath.basename(link.attrib["Type"]), {})[link.attrib["Id"]] = target
        return links

    def _present(self, links: dict[str, dict[str, str]], kind: str) -> list[str]:
        """Some programs link to a part that they had no need to write."""
        return [part for part in links.get(kind, {}).values() if part.lower() in self._names][:1]


def text_of(item: Element) -> str:
    """A text may be in runs with fonts of their own, and be followed by how it is pronounced."""
    if len(item) == 1 and item[0].tag.endswith("}t"):
        return item[0].text or ""
    return "".join(piece.text or "" for path in ("{*}t", "{*}r/{*}t") for piece in item.iterfind(path))


def _formats(styles: Element) -> list[str]:
    """The number format of each style."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    own = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in styles.iterfind("{*}numFmts/*")}
    codes = BUILTIN_FORMATS | own
    return [codes.get(int(style.get("numFmtId", 0)), "General") for style in styles.iterfind("{*}cellXfs/*")]


def _check_size(archive: ZipFile) -> None:
    """No part unpacks to more than it declares, so a zip bomb shows before anything is unpacked."""
    parts = archive.infolist()
    if (
        sum(part.file_size for part in parts) > LARGEST
        or sum(part.file_size for part in parts if "worksheets/" not in part.filename) > LARGEST_IN_MEMORY
        or sum(part.file_size for part in parts if part.file_size > MOST_PACKED * part.compress_size) > 10**7
    ):
        raise Unreadable("This workbook unpacks to more than can be read safely. Save its sheet as CSV.")
