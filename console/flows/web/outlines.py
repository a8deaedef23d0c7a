"""The outline of a reply, in which someone picks the list of records."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from console.flows.records.values import Record, as_text, clipped
from console.flows.web import NOT_JSON, Reply
from console.flows.web.long_lists import parts_of
from console.flows.web.paging.hints import bare, is_entity
from console.flows.web.paging.proposals import PagingProposal, propose
from console.flows.web.replies import ReplyPage, UnfitReply, follow, format_named_by, is_summary_and_list, xml_as_data

MAX_DEPTH = 6
MAX_LISTS = 12
MAX_LINES = 60  # besides those of the lists
SAMPLE_SIZE = 5


class FoundList(NamedTuple):
    records: str  # as the step has it
    total: int
    fields: list[str]
    sample: list[Record]
    proposal: PagingProposal


class OutlineLine(NamedTuple):
    depth: int
    name: str
    text: str = ""
    found: FoundList | None = None


class _Place(NamedTuple):
    names: tuple[str, ...]
    value: Any


def outline(reply: Reply, format: str | None, page_at: Callable[[str], ReplyPage]) -> list[OutlineLine]:
    """`page_at` reads the reply as the step would with its records at that place, so what is shown is what it gives."""
    is_xml = format_named_by(reply, format) == "xml" and "<!DOCTYPE" not in reply.text
    data = reply.json() if format in (None, "json") else NOT_JSON
    if data is NOT_JSON and is_xml:
        data = xml_as_data(reply.text)
    places = list(_places(data, ()))
    lists = sorted((place for place in places if _is_list(place)), key=lambda place: -len(place.value))
    found: dict[tuple[str, ...], FoundList] = {}
    for names, value in lists[:MAX_LISTS]:
        if is_xml or follow(data, ".".join(names))[0] is value:  # not every name with a dot in it can be spelt
            with suppress(UnfitReply):
                found[names] = _found(page_at, names[-1] if is_xml else ".".join(names))
    lines = [
        OutlineLine(len(names) - 1, names[-1], "" if names in found else _text(value), found.get(names))
        for number, (names, value) in enumerate(places)
        if number < MAX_LINES or any(path[: len(names)] == names for path in found)
    ]
    if not found:
        return [OutlineLine(0, "The whole reply", found=_found(page_at, ""))]
    if type(data) is dict and is_entity(data) and not is_xml:  # such as one order, with its lines
        return [*lines, OutlineLine(0, "The whole reply", found=_found(page_at, ""))]
    return lines


def likeliest(lines: list[OutlineLine]) -> FoundList:
    """The longest, though a list of plain values, such as the columns' names, comes after any other."""
    return max((line.found for line in lines if line.found), key=lambda found: (found.fields != ["value"], found.total))


def _places(data: Any, names: tuple[str, ...]) -> Iterator[_Place]:
    """It does not go into a list of records, since a list within one of them is not the reply's."""
    inner = data.items() if type(data) is dict else enumerate(data) if is_summary_and_list(data) else ()
    for name, value in inner if len(names) < MAX_DEPTH else ():
        yield _Place((*names, str(name)), value)
        yield from _places(value, (*names, str(name)))


def _is_list(place: _Place) -> bool:
    return type(place.value) is list and bare(place.names[-1]) not in ("link", "links")


def _found(page_at: Callable[[str], ReplyPage], path: str) -> FoundList:
    page = page_at(path)
    sample = list(next(iter(parts_of(page.records)), ()))[:SAMPLE_SIZE]
    fields = list(dict.fromkeys(name for record in sample for name in record))
    return FoundList(path, len(page.records), fields, sample, propose(page))


def _text(value: Any) -> str:
    return "" if type(value) is dict else "…" if type(value) is list else clipped(as_text(value), 80)
