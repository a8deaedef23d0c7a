"""Writes a document as it goes: the envelope up to the records' place, the records, and the rest of the envelope."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.fields import FieldName, Kind, setting
from console.flows.formats.base import naming_record
from console.flows.formats.markup import ILLEGAL, escape, quote_attribute, to_codes
from console.flows.formats.text import TextWriteOptions, encoded
from console.flows.formats.xml.options import LETTER, NAME, XmlOptions, official
from console.flows.formats.xml.schema import Validator
from console.flows.records.batches import Batch
from console.flows.records.values import Record, as_text, is_empty
from console.flows.templates import Template, Value, values_of

_NOT_IN_NAMES = re.compile(rf"^[^{LETTER}]|[^{LETTER}0-9.-]|_(?=x[0-9A-Fa-f]{{4}})")
_ALWAYS_DECLARED = frozenset({"xml", "xmlns"})
_PLACE = "<\0>"  # of the records. No value can give it, since < is escaped


class XmlWriteOptions(XmlOptions, TextWriteOptions):
    prominent: ClassVar = ("root", "record", "namespace", "envelope", "xsd")

    envelope: dict[FieldName, Value] = setting(
        Kind.MAPPING,
        "Around the records",
        "For XML, what else the top element holds, such as a header with a count. The records follow it.",
        default={},
        advanced=True,
    )
    empty_elements: Literal["write", "omit"] | None = setting(
        Kind.CHOICE,
        "Empty elements",
        "For XML. If not chosen, they are left out when there is a schema.",
        labels={"": "As usual", "write": "Write them", "omit": "Leave them out"},
        default=None,
        advanced=True,
    )
    around: Record = {}  # the envelope's values

    @property
    def surroundings(self) -> Sequence[Template]:
        return list(self.envelope.values())

    def start(self, context: Context) -> Self:
        try:
            return self.model_copy(update={"around": values_of(self.envelope, context)})
        except StepError as error:
            raise error.as_step_error().within("Around the records") from None

    def check(self, batch: Batch) -> None:
        _Document(self).elements(batch)


def write(batches: Iterable[Batch], fields: Sequence[str], options: XmlWriteOptions) -> Iterator[bytes]:
    return encoded(_texts(batches, options), options.encoding)


def _texts(batches: Iterable[Batch], options: XmlWriteOptions) -> Iterator[str]:
    document, end = _Document(options), options.newline
    validator = Validator(options.xsd) if options.xsd else None
    if validator:
        validator.feed(document.head)
    yield f'<?xml version="1.0" encoding="{official(options.encoding)}"?>{end}{document.head}{end}'
    for batch in batches:
        elements = naming_record(batch, document.elements)
        if validator:
            _validate(validator, elements, batch)
        yield "".join([f"  {element}{end}" for element in elements])
    if validator:
        validator.feed(document.tail, is_last=True)
    yield f"{document.tail}{end}"


def _validate(validator: Validator, elements: Sequence[str], batch: Batch) -> None:
    for index, element in enumerate(elements):
        try:
            validator.feed(element)
        except StepError as error:
            raise error.within(batch.place(index)) from None


class _Document:
    def __init__(self, options: XmlWriteOptions) -> None:
        self._omits = options.empty_elements == "omit" if options.empty_elements else bool(options.xsd)
        top, *outer = (options.root or "records").split("/")
        *between, self._record = (options.record or "record").split("/")
        content = options.around
        for name in reversed(outer):
            content = {name: content}
        if options.namespace:
            content = {f"@xmlns:{top.rpartition(':')[0]}".rstrip(":"): options.namespace} | content
        self._prefixes = _ALWAYS_DECLARED
        tree = self._with_place({top: content}, [top, *outer, *between, self._record])
        try:
            self.head, _, self.tail = self._element(top, tree[top], _ALWAYS_DECLARED).partition(_PLACE)
            _check_characters(self.head + self.tail)
        except RecordError as error:
            raise error.as_step_error().within("Around the records") from None

    def _with_place(self, holder: Record, path: Sequence[str]) -> Record:
        """The records come last in their parent, unless the envelope has an empty element of their name."""
        name, *rest = path
        inner = {} if is_empty(holder.get(name)) else holder[name]
        if type(inner) is not dict or (inner and not rest):
            raise StepError(f"Around the records, “{name}” has a value, but that is where the records go.")
        self._prefixes = _declared(inner, self._prefixes)
        if rest and ":" in name and name.partition(":")[0] not in self._prefixes:
            raise StepError(f"The prefix of “{name}” stands for no namespace. Give the namespace, or leave it out.")
        return holder | {name: self._with_place(inner, rest) if rest else ...}

    def elements(self, batch: Batch) -> list[str]:
        name, prefixes = self._record, self._prefixes
        empty = f"<{_tag(name, prefixes)}/>"  # a record is never left out
        elements = [self._element(name, record, prefixes) or empty for record in batch.records()]
        _check_characters("".join(elements))
        return elements

    def _element(self, name: str, value: Any, prefixes: frozenset[str]) -> str:
        if type(value) is dict:
            return self._parent(name, value, prefixes)
        if type(value) is list:
            items = ({"item": item} if type(item) is list else item for item in value)
            return "".join([self._element(name, item, prefixes) for item in items])
        if value is ...:
            return _PLACE
        tag = _tag(name, prefixes)
        if value is None or value == "":
            return "" if self._omits else f"<{tag}/>" if value is None else f"<{tag}></{tag}>"
        return f"<{tag}>{escape(value if type(value) is str else as_text(value))}</{tag}>"

    def _parent(self, name: str, fields: Record, prefixes: frozenset[str]) -> str:
        prefixes, tag, inner_tags = _names(name, tuple(fields), prefixes)
        attributes, parts = "", []
        for inner, (field, value) in zip(inner_tags, fields.items(), strict=True):
            if inner and type(value) is str and value:  # the usual case, without a call
                parts.append(f"<{inner}>{escape(value)}</{inner}>")
            elif inner:
                parts.append(self._element(field, value, prefixes))
            elif type(value) in (list, dict):
                raise RecordError(f"The field “{field}” takes one value, not a list or an object.")
            elif field == "#text":
                parts.append(escape(as_text(value)))
            elif value is not None and (value != "" or not self._omits):
                attributes += f" {_tag(field[1:], prefixes)}={quote_attribute(as_text(value))}"
        content = "".join(parts)
        return f"<{tag}{attributes}>{content}</{tag}>" if content or attributes or not self._omits else ""


def _check_characters(text: str) -> None:
    if not text.isprintable() and ILLEGAL.search(text):
        raise RecordError("A value holds a control character, which XML can't hold.")


def _declared(fields: Iterable[str], prefixes: frozenset[str]) -> frozenset[str]:
    return prefixes.union(found[1] for field in fields if (found := re.fullmatch(f"@xmlns:({NAME})", field)))


@lru_cache(maxsize=256)
def _names(name: str, fields: tuple[str, ...], prefixes: frozenset[str]) -> tuple[frozenset[str], str, list[str]]:
    """The prefixes that hold in an element, its tag, and the tag of each field. An attribute or text has none."""
    prefixes = _declared(fields, prefixes)
    inner = ["" if field == "#text" or re.match("@.", field) else _tag(field, prefixes) for field in fields]
    return prefixes, _tag(name, prefixes), inner


@lru_cache(maxsize=4096)
def _tag(name: str, prefixes: frozenset[str]) -> str:
    prefix, _, local = name.partition(":")
    if local and prefix in prefixes:
        return f"{prefix}:{to_codes(_NOT_IN_NAMES, local)}"
    return to_codes(_NOT_IN_NAMES, name) or "_"
