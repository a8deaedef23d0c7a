"""Reads the records of a document as it goes."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import IO, Any
from xml.parsers import expat

from console.flows.errors import StepError
from console.flows.formats.base import BLOCK, MAX_DEPTH, MAX_RECORD_SIZE, Unreadable
from console.flows.formats.markup import from_codes
from console.flows.formats.text import blocks, marked_encoding
from console.flows.formats.xml.lists import is_plural
from console.flows.formats.xml.options import XmlReadOptions, official
from console.flows.formats.xml.schema import Validator
from console.flows.records.batches import Batch, Objects, Origins
from console.flows.records.values import Record

_SCHEMA = "http://www.w3.org/2001/XMLSchema-instance "


def read(file: IO[bytes], options: XmlReadOptions) -> Iterator[Batch]:
    # UTF-8 is the step's default, and leaves it to the file to declare another.
    is_told = marked_encoding(file) or official(options.encoding) != "UTF-8"
    pieces: Iterator[str | bytes] = blocks(file, options.encoding) if is_told else iter(partial(file.read, BLOCK), b"")
    parser, is_empty = _Parser(options), True
    checker = _Checker(options.xsd) if options.xsd else None
    for piece in filter(None, pieces):
        is_empty = is_empty and not piece.strip()
        batch = parser.feed(piece)  # first, since it refuses entities
        if checker:
            checker.feed(piece)
        yield batch
    if not is_empty:
        yield parser.feed(b"")
    if checker and is_empty:
        raise Unreadable("This file is empty.")
    if checker:
        checker.feed(b"", is_last=True)


class _Checker:
    """Feeds the validator line by line, since it does not tell where a fault is."""

    def __init__(self, xsd: str) -> None:
        self._validator, self._line = Validator(xsd), 1

    def feed(self, piece: str | bytes, *, is_last: bool = False) -> None:
        try:
            for line in piece.splitlines(keepends=True) or [piece]:
                self._validator.feed(line, is_last=is_last)
                self._line += line[-1:] in ("\n", b"\n")
        except StepError as error:
            raise Unreadable(error.message, self._line, detail=error.detail) from None


class _Element:
    __slots__ = ("fields", "name", "nil", "texts")

    def __init__(self, name: str) -> None:
        self.name, self.nil = name, False
        self.fields: Record = {}
        self.texts: list[str] = []


@lru_cache(maxsize=4096)
def _field_name(name: str) -> str:
    return from_codes(name.rpartition(" ")[2])


def _names(path: str) -> list[str]:
    return [name.rpartition(":")[2] for name in path.split("/") if name]


class _Parser:
    """Uses expat itself, since only that tells the line of an element. It fetches nothing, and allows no entities."""

    def __init__(self, options: XmlReadOptions) -> None:
        *self._parents, self._wanted = _names(options.record) or [options.path.rpartition(":")[2]]
        self._root, self._namespace = _names(options.root), options.namespace
        self._sign, self._text_name = ("@", "#text") if options.record else ("", "value")
        self._outer: list[str] = []  # the elements that are open around the records
        self._lists = options.tracker
        self._expat = expat.ParserCreate(None, " ")
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._expat.SkippedEntityHandler = self._refuse_entity
        self._open: list[_Element] = []  # the record that is being read, and the elements that are open inside it
        self._records: list[Record] = []
        self._lines: list[int] = []
        self._kinds: Counter[str] = Counter()
        self._stray, self._has_records = "", False  # the path of an element that would be a record in another place
        self._depth = self._deepest = self._unfinished = 0

    def feed(self, data: str | bytes) -> Batch:
        try:
            self._expat.Parse(data, not data)
        except expat.ExpatError as error:
            raise Unreadable(f"This is not valid XML: {expat.ErrorString(error.code)}.", error.lineno) from None
        except (LookupError, ValueError):
            raise Unreadable(
                "This XML is in an encoding that can't be read unasked. Set the step's encoding.", 1
            ) from None
        self._unfinished += len(data)
        if self._unfinished > MAX_RECORD_SIZE:
            raise self._fault(f"A record is over {MAX_RECORD_SIZE // 10**6} MB. Set “records” to a smaller element.")
        if not data and self._stray and not self._has_records:
            raise Unreadable("No record stands where the step's elements say. Check their names.", quote=self._stray)
        if not data and self._wanted and self._seems_misspelt():
            raise Unreadable(f"No element is called “{self._wanted}”.", quote=", ".join(self._kinds))
        done = len(self._records)
        self._lists.apply(self._records)
        batch = Objects(self._records, Origins(lines=self._lines[:done]))
        self._records, self._lines = [], self._lines[done:]
        return batch

    def _seems_misspelt(self) -> bool:
        """A file may well have no records, but then nothing in it repeats, or lies as deep as a record's fields."""
        return self._wanted not in self._kinds and (max(self._kinds.values()) > 1 or self._deepest > 2)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._fault(f"Elements are nested more than {MAX_DEPTH} deep.")
        if self._depth == 1:
            self._check_top(name)
        name = _field_name(name)
        if not self._open and not self._begins_record(name):
            return
        self._open.append(element := _Element(name))
        for key, value in attributes.items() if attributes else ():
            if not key.startswith(_SCHEMA):
                self._add(element, self._sign + _field_name(key), value)
            elif key == f"{_SCHEMA}nil":
                element.nil = value in ("true", "1")

    def _check_top(self, name: str) -> None:
        if self._root and _field_name(name) != self._root[0]:
            raise self._fault(f"The top element is not “{self._root[0]}”.", quote=_field_name(name))
        if self._namespace and (own := name.rpartition(" ")[0]) != self._namespace:
            raise self._fault(f"The top element is not in the namespace {self._namespace}.", quote=own)

    def _begins_record(self, name: str) -> bool:
        self._unfinished = 0
        outer = self._outer[: self._depth - 1]
        self._outer = [*outer, name]
        if not self._wanted and self._depth <= max(1, len(self._root)):
            return False
        root, parents = self._root, self._parents
        is_in_place = outer[: len(root)] == root and outer[len(outer) - len(parents) :] == parents
        if name == (self._wanted or name) and not is_in_place:
            self._stray = self._stray or "/".join(self._outer)
            return False
        self._kinds[name] += 1
        self._deepest = max(self._deepest, self._depth)
        if self._wanted and name != self._wanted:
            return False
        self._has_records = True
        if not self._wanted and len(self._kinds) > 1:
            cause = "The top element holds several kinds of element. Set “records” to the name of the one to read."
            raise self._fault(cause, quote=", ".join(self._kinds))
        self._lines.append(self._expat.CurrentLineNumber)
        return True

    def _text(self, text: str) -> None:
        if self._open:
            self._open[-1].texts.append(text)

    def _end(self, name: str) -> None:
        self._depth -= 1
        if not self._open:
            return
        element = self._open[-1]
        value: Any = "".join(element.texts)
        if element.fields:
            if value.strip():
                self._add(element, self._text_name, value)
            value = element.fields
            if len(self._open) > 1 and is_plural(element.name, item := next(reversed(value))):
                self._lists.learn(self._path(item))
        elif element.nil:
            value = None
        self._open.pop()
        if not self._open:
            self._records.append(value if isinstance(value, dict) else {self._text_name: value})
            return
        outer = self._open[-1]
        if element.name in outer.fields:
            self._add(outer, element.name, value)
        else:
            outer.fields[element.name] = value
            if self._lists.expected and element.name.casefold() in self._lists.expected:
                self._lists.meet(self._path(element.name), value)

    def _add(self, element: _Element, name: str, value: Any) -> None:
        """Adds a field to the innermost open element, making a list if the name repeats."""
        fields = element.fields
        if name not in fields:
            fields[name] = value
        elif isinstance(fields[name], list):
            fields[name].append(value)
        else:
            fields[name] = [fields[name], value]
            self._lists.learn(self._path(name))

    def _path(self, name: str) -> list[str]:
        return [element.name for element in self._open[1:]] + [name]

    def _refuse_entity(self, *_: Any) -> None:
        raise self._fault("This XML uses entities of its own, which are not read because they can be used for attacks.")

    def _fault(self, cause: str, quote: str = "") -> Unreadable:
        return Unreadable(cause, self._expat.CurrentLineNumber, quote=quote)
