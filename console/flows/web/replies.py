"""Finds the records, and other things, in a reply."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit
from xml.etree.ElementTree import Element, ParseError, fromstring

from console.common.half_characters import CAUSE
from console.common.wording import no_such, quoted
from console.flows.errors import RecordError, StepError
from console.flows.formats.base import Unreadable
from console.flows.formats.registry import FORMATS, FormatReader
from console.flows.records.values import Record, kind_of
from console.flows.web import NOT_JSON, Call, Reply
from console.flows.web.long_lists import LongList, as_records, parts_of
from console.flows.web.paging.hints import Hint, PagingHints, bare, hints_in, is_entity, is_list_of_records, meaning

ABSENT = object()

_MEDIA_TYPES = {
    name: re.compile(format.reply_types or re.escape(format.media_type))
    for name, format in FORMATS.items()
    if format.is_text and format.has_ending
}
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*>")
_ESCAPES = re.compile(r"\\(?i:ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..)|.)")  # of JSON
_WRAPPING_WORDS = re.compile("data|items|results?|records|rows|value|entries|elements|content|list|response|d")


class UnfitReply(StepError):
    """The reply does not hold what the step looks for."""


class PageRecords(NamedTuple):
    """What is kept of a page."""

    records: Sequence[Record]
    listed: Sequence[Record]
    paged: list[Record]  # the objects around the list, where they are part of `records`
    url: str

    def parts(self) -> Iterator["PageRecords"]:
        """A long page comes a part at a time."""
        return (self._replace(records=part) for part in parts_of(self.records))


@dataclass(slots=True)
class ReplyPage:
    reply: Reply
    data: Any  # the reply as JSON, or what XML holds besides its records
    records: Sequence[Record]
    listed: Sequence[Record]  # the same, unless the one record wraps a list: then that list
    found: Any = None  # what lies at the step's `records`
    is_list: bool = True
    # The objects on the way to `found`, and with those from there to the list. Each is under its path and a dot.
    wrapping: dict[str, Record] = field(default_factory=dict)
    holders: dict[str, Record] = field(default_factory=dict)

    @property
    def rows(self) -> PageRecords:
        inner = self.holders.values() if self.listed is not self.records else ()
        return PageRecords(self.records, self.listed, list(inner), self.reply.url)

    def hints(self) -> PagingHints:
        hints = hints_in(self.holders if self.is_list else self.wrapping, self.reply.headers)
        if not (self.is_list and (self.listed or self.listed is self.records)):
            hints.total = hints.pages = None  # a count by itself may be all that was asked for
        if hints.total and _repeats_page_size(hints.total, self.reply.url):
            hints.total = None
        return hints


def follow(data: Any, path: str) -> tuple[Any, Any, str]:
    """What lies at a dotted path, or ABSENT; then the last thing on the way there, and the rest of the path from it.

    A name may itself hold dots, as `@odata.nextLink` does, and a number is a place in a list, with -1 for the last.
    """
    if type(data) is dict and path in data:
        return data[path], data, path
    name, _, rest = path.partition(".")
    if type(data) is dict and name in data:
        return follow(data[name], rest)
    if type(data) in (list, LongList) and name.removeprefix("-").isdecimal() and -len(data) <= int(name) < len(data):
        return follow(data[int(name)], rest) if rest else (data[int(name)], data, name)
    return ABSENT, data, path


def require(data: Any, path: str) -> Any:
    value, holder, rest = follow(data, path)
    if value is ABSENT:
        cause = f"The reply has nothing at {quoted(path)}."
        name = rest.partition(".")[0]
        real = no_such("field", name, holder) if type(holder) is dict else f"It has {kind_of(holder)}."
        raise UnfitReply(cause, detail=f"{cause} {real}")
    return value


def page_of(reply: Reply, call: Call, format: str | None, path: str, reader: FormatReader) -> ReplyPage:
    if format in (None, "json") and (data := reply.json(path)) is not NOT_JSON:
        return _json_page(reply, data, path)
    is_text = [{"status": reply.status, "text": reply.text}]
    if call.method != "GET" and not path and not (format and reply.text.strip()):
        return ReplyPage(reply, NOT_JSON, is_text, is_text, is_list=False)
    if reply.status == 204 or not (reply.text.strip() or path):
        nothing: list[Record] = []
        return ReplyPage(reply, NOT_JSON, nothing, nothing)
    named = format_named_by(reply, format)
    if named and named != "json":
        return _file_page(reply, named, path, reader)
    if reply.media_type == "text/plain" and not (path or format or reply.text.lstrip().startswith(("{", "["))):
        return ReplyPage(reply, NOT_JSON, is_text, is_text, is_list=False)
    if half := next((found for found in _ESCAPES.finditer(reply.text) if found["half"]), None):
        error = RecordError(CAUSE, detail=f"{CAUSE} It ends {quoted(reply.text[: half.end()][-40:])}.")
        raise error.within("The reply")
    cause = "The reply is not valid JSON. If it is CSV, XML or JSON Lines, choose that under “Format” (format)."
    if "html" in reply.media_type:
        cause = "The reply is a web page, not JSON. Check the path and the connection's sign-in."
    raise UnfitReply(cause, detail=f"{cause} It begins: {quoted(reply.text)}")


def format_named_by(reply: Reply, chosen: str | None) -> str | None:
    return chosen or next((name for name, types in _MEDIA_TYPES.items() if types.fullmatch(reply.media_type)), None)


def xml_as_data(text: str) -> Any:
    """Nested objects in which an element that repeats is a list, or NOT_JSON. The text must have no DOCTYPE."""
    try:
        return _fields(fromstring(_DECLARATION.sub("", text)), wanted="<no element>")
    except (ParseError, RecursionError):
        return NOT_JSON


def _repeats_page_size(count: Hint, url: str) -> bool:
    """Whether it only repeats the size of page that was asked for."""
    return (count.place.rpartition(".")[2], str(count.value)) in parse_qsl(urlsplit(url).query)


def _json_page(reply: Reply, data: Any, path: str) -> ReplyPage:
    found = require(data, path) if path else data
    if path and found is not None and type(found) not in (list, LongList, dict):
        raise UnfitReply(f"At {quoted(path)} the reply has {kind_of(found)}, not a list of records.")
    items = found if type(found) in (list, LongList) else [] if found is None else [found]
    records = items.as_records() if isinstance(items, LongList) else as_records(items)
    wrapping = _around(data, path)
    page = ReplyPage(reply, data, records, records, found, found is None or items is found, wrapping, dict(wrapping))
    if type(found) is dict:
        _look_inside(page, found, f"{path}." if path else "")
    return page


def is_summary_and_list(data: Any) -> bool:
    """Some services answer with a pair: what they say of the list, and then the list."""
    return type(data) is list and len(data) == 2 and type(data[0]) is dict and type(data[1]) in (list, LongList)


def _around(data: Any, path: str) -> dict[str, Record]:
    """The objects on the path to the list. Those outside an outer list describe that one, and are left out."""
    holders: dict[str, Record] = {}
    prefix = ""
    while path:
        name, _, rest = (path, "", "") if type(data) is dict and path in data else path.partition(".")
        if is_summary_and_list(data):
            holders = {f"{prefix}0.": data[0]}
        elif data is not None:  # as an XML element is that holds nothing but the records
            holders = holders | {prefix: data} if type(data) is dict else {}
        data, prefix, path = follow(data, name)[0], f"{prefix}{name}.", rest
    return holders


def _look_inside(page: ReplyPage, holder: Record, prefix: str) -> None:
    """Finds the list in an envelope that the step takes as its one record, so that paging is still checked."""
    page.holders[prefix] = holder
    if is_entity(holder):
        return
    lists = {name: held for name, held in holder.items() if held == [] or is_list_of_records(name, held)}
    if lists:
        name = max(lists, key=lambda name: len(lists[name]))
        has_own_fields = any(type(held) is str and not meaning(other) for other, held in holder.items())
        if _WRAPPING_WORDS.fullmatch(bare(name)) or not has_own_fields or hints_in({"": holder}, {}).is_paged:
            page.listed, page.is_list = [item for item in lists[name] if type(item) is dict], True
    elif name := next((name for name in holder if _WRAPPING_WORDS.fullmatch(name) and type(holder[name]) is dict), ""):
        _look_inside(page, holder[name], f"{prefix}{name}.")


def _file_page(reply: Reply, format: str, path: str, reader: FormatReader) -> ReplyPage:
    text = _DECLARATION.sub("", reply.text)  # it is text by now, whatever encoding it declares
    try:
        batches = reader.read(FORMATS[format], BytesIO(text.encode()))
        records = [record for batch in batches for record in batch.records()]
    except Unreadable as fault:
        error = fault.naming("The reply")
        raise UnfitReply(error.message, detail=error.detail) from None
    if format != "xml":
        return ReplyPage(reply, NOT_JSON, records, records)
    if not text:
        raise UnfitReply("The reply is empty, where XML was expected.")
    data, way = _xml_envelope(text, path)
    holders = _around(data, ".".join([*way, "records"]))
    return ReplyPage(reply, data, records, records, wrapping=holders, holders=holders)


def _xml_envelope(text: str, records: str) -> tuple[Record, list[str]]:
    """What XML holds besides its records, for paging to look in, and the names that lead to the records.

    The text has been read as a file is, so it is sound XML with no entities.
    """
    top, wanted = fromstring(text), records.rpartition(":")[2]
    return _fields(top, wanted), _way_to(top, wanted) or []


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _fields(element: Element, wanted: str) -> Record:
    found: dict[str, list[Any]] = {_name(name): [value] for name, value in element.attrib.items()}
    for child in element if wanted else ():
        if (name := _name(child.tag)) != wanted:
            text = (child.text or "").strip()
            found.setdefault(name, []).append(text or _fields(child, wanted) or None)
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


def _way_to(element: Element, wanted: str) -> list[str] | None:
    for child in element:
        if _name(child.tag) == wanted:
            return []
        if (way := _way_to(child, wanted)) is not None:
            return [_name(child.tag), *way]
    return None
