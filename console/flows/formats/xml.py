"""XML: an element for each record. Its attributes and child elements are the fields."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import IO, Any, Self
from xml.parsers import expat

from pydantic import Field, InstanceOf

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.formats.base import BLOCK, MAX_DEPTH, MAX_RECORD_SIZE, Format, Names, Unreadable
from console.flows.formats.markup import ILLEGAL, escape, from_codes, to_codes
from console.flows.formats.text import NestedReadOptions, TextWriteOptions, blocks, encoded, marked_encoding
from console.flows.records.batches import Batch, Objects, Origins
from console.flows.records.store import Records
from console.flows.records.values import Record, as_text

_SCHEMA = "http://www.w3.org/2001/XMLSchema-instance "
_LETTER = "A-Za-z_À-ÖØ-öø-ıΑ-ΡΣ-Ωα-ωА-я一-龥"  # those that every edition of XML allows in a name
_NOT_IN_NAMES = re.compile(rf"^[^{_LETTER}]|[^{_LETTER}0-9.-]|_(?=x[0-9A-Fa-f]{{4}})")


@dataclass(slots=True)
class _Node:
    is_list: bool = False
    inner: dict[str, "_Node"] = field(default_factory=dict)


class ListTracker:
    """XML does not say which elements are lists, so one that repeats in any of a step's files is a list in all."""

    def __init__(self, named: Iterable[str] = (), indexed: Iterable[str] = ()) -> None:
        """Elements may be lists though they never repeat: those that the step names, and those that the flow takes an
        item of, as in row.tag[0].
        """
        self._named = {re.split("[.:/]", name)[-1].casefold() for name in named}
        self.expected = self._named.union(map(str.casefold, indexed))
        self._doubtful: set[tuple[str, ...]] = set()
        self._paths: set[tuple[str, ...]] = set()
        self._root = _Node()
        self._applied = self._applied_too_soon = False

    def learn(self, path: Sequence[str]) -> None:
        """The path leads from a record to the element."""
        if tuple(path) in self._paths:
            return
        self._paths.add(tuple(path))
        node = self._root
        for name in path:
            node = node.inner.setdefault(name, _Node())
        node.is_list, self._applied_too_soon = True, self._applied

    def meet(self, path: Sequence[str], value: Any) -> None:
        """Notes an expected element. If it is text, `row.tag[0]` and `length` may as well mean its characters."""
        if path[-1].casefold() in self._named or type(value) is dict:
            self.learn(path)
        else:
            self._doubtful.add(tuple(path))

    def apply(self, records: Sequence[Record]) -> None:
        """Changes the records in place."""
        self._applied |= bool(records)
        for record in records if self._root.inner else ():
            _make_lists(record, self._root)

    def finish(self, records: Records, context: Context) -> Records:
        """A step's records, gone over again if an element first repeated after some of them had been given."""
        if doubtful := sorted(self._doubtful - self._paths):
            raise StepError(
                f"A later step takes an item or the length of “{doubtful[0][-1]}”, which never repeats here. If it is "
                "a list, name it under Lists, in More options. If it is a text, write | text | length, or use left."
            )
        if not self._applied_too_soon:
            return records
        return context.collect(map(self._again, records.batches()), records.fields)

    def _again(self, batch: Batch) -> Batch:
        if isinstance(batch, Objects):
            self.apply(batch.items)
        return batch


@lru_cache(maxsize=4096)
def _is_plural(outer: str, inner: str) -> bool:
    """Whether one name is that of a list of the other, as `lines` and `LineList` are of `line`."""
    outer, inner = outer.casefold(), inner.casefold()
    return outer in (f"{inner}s", f"{inner}es", f"{inner[:-1]}ies", f"{inner}list", f"{inner}_list", f"listof{inner}")


def _make_lists(fields: Record, node: _Node) -> None:
    for name, inner in node.inner.items():
        value: Any = fields.get(name)
        if value is None:
            continue
        if inner.is_list and type(value) is not list:
            value = fields[name] = [value]
        if not inner.inner:
            continue
        if type(value) is str and not value.strip():  # <lines/>
            fields[name] = {each: [] for each, below in inner.inner.items() if below.is_list} or value
        for item in value if type(value) is list else [value]:
            if type(item) is dict:
                _make_lists(item, inner)


class XmlReadOptions(NestedReadOptions):
    lists: Names = setting(
        Kind.NAMES, "Lists", "For XML, elements that are lists even when they stand once.", default=[], advanced=True
    )
    tracker: InstanceOf[ListTracker] = Field(default_factory=ListTracker)

    def start(self, context: Context) -> Self:
        tracker = ListTracker(self.lists, context.flow.indexed_fields(context.step_id))
        return self.model_copy(update={"tracker": tracker})

    def finish(self, records: Records, context: Context) -> Records:
        return self.tracker.finish(records, context)


def read(file: IO[bytes], options: XmlReadOptions) -> Iterator[Batch]:
    # UTF-8 is the step's default, and leaves it to the file to declare another.
    is_told = marked_encoding(file) or _official(options.encoding) != "UTF-8"
    pieces: Iterator[str | bytes] = blocks(file, options.encoding) if is_told else iter(partial(file.read, BLOCK), b"")
    parser, is_empty = _Parser(options), True
    for piece in filter(None, pieces):
        is_empty = is_empty and not piece.strip()
        yield parser.feed(piece)
    if not is_empty:
        yield parser.feed(b"")


class _Element:
    __slots__ = ("fields", "name", "nil", "texts")

    def __init__(self, name: str) -> None:
        self.name, self.nil = name, False
        self.fields: Record = {}
        self.texts: list[str] = []


@lru_cache(maxsize=4096)
def _field_name(name: str) -> str:
    return from_codes(name.rpartition(" ")[2])


class _Parser:
    """Uses expat itself, since only that tells the line of an element. It fetches nothing, and allows no entities."""

    def __init__(self, options: XmlReadOptions) -> None:
        self._wanted = options.path.rpartition(":")[2]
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
        name = _field_name(name)
        if not self._open and not self._begins_record(name):
            return
        self._open.append(element := _Element(name))
        for key, value in attributes.items() if attributes else ():
            if not key.startswith(_SCHEMA):
                self._add(element, _field_name(key), value)
            elif key == f"{_SCHEMA}nil":
                element.nil = value in ("true", "1")

    def _begins_record(self, name: str) -> bool:
        self._unfinished = 0
        if not self._wanted and self._depth == 1:
            return False
        self._kinds[name] += 1
        self._deepest = max(self._deepest, self._depth)
        if self._wanted and name != self._wanted:
            return False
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
                self._add(element, "value", value)
            value = element.fields
            if len(self._open) > 1 and _is_plural(element.name, item := next(reversed(value))):
                self._lists.learn(self._path(item))
        elif element.nil:
            value = None
        self._open.pop()
        if not self._open:
            self._records.append(value if isinstance(value, dict) else {"value": value})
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


def write(batches: Iterable[Batch], fields: Sequence[str], options: TextWriteOptions) -> Iterator[bytes]:
    return encoded(_document(batches, options), options.encoding)


def _document(batches: Iterable[Batch], options: TextWriteOptions) -> Iterator[str]:
    end, number = options.newline, 0
    yield f'<?xml version="1.0" encoding="{_official(options.encoding)}"?>{end}<records>{end}'
    for batch in batches:
        elements = []
        for record in batch.records():
            number += 1
            elements.append(f"  {_element('record', record)}{end}")
            if ILLEGAL.search(elements[-1]):
                raise StepError(f"Record {number:,} holds a control character, which XML can't hold.")
        yield "".join(elements)
    yield f"</records>{end}"


def _official(encoding: str) -> str:
    name = codecs.lookup(encoding).name.upper().removesuffix("-SIG")
    return name.replace("CP125", "windows-125").replace("ISO8859", "ISO-8859")


def _element(tag: str, value: Any) -> str:
    if isinstance(value, list):
        return "".join(_element(tag, {"item": item} if isinstance(item, list) else item) for item in value)
    if isinstance(value, dict):
        return f"<{tag}>{''.join([_element(_tag(name), item) for name, item in value.items()])}</{tag}>"
    return f"<{tag}/>" if value is None else f"<{tag}>{escape(as_text(value))}</{tag}>"


@lru_cache(maxsize=4096)
def _tag(name: str) -> str:
    return to_codes(_NOT_IN_NAMES, name) or "_"


FORMAT = Format(
    name="xml",
    label="XML",
    media_type="application/xml",
    reply_types=r"(?!.*xhtml).*[/+]xml",
    read=read,
    read_options=XmlReadOptions,
    write=write,
    write_options=TextWriteOptions,
)
