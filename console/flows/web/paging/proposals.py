"""Recognises how a service hands out a long list from its first page, and proposes the paging for it.

A wrong guess can't pass off one page as the whole list: the reader fails on a page that repeats, or on too few records.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from console.flows.web.paging.hints import PagingHints, bare, groups_in, is_entity, meaning
from console.flows.web.replies import ReplyPage

_OFFSET = re.compile("offset|skip|start(at|index|position)?")
_PAGE = re.compile("(current)?page(number|num|no|index)?")
_ADDRESS = re.compile(r"https?://|[/?]")
_NAME_OF_ADDRESS = re.compile("(odata)?next((page|records)?(url|uri|link|href|path))?")
_USUAL_SIZES = {10, 20, 25, 30, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000}


class PagingProposal(NamedTuple):
    paging: dict[str, Any] | None  # as the step has it
    reason: str
    is_sure: bool = True


class _Field(NamedTuple):
    """Of the objects around the list."""

    place: str
    name: str
    value: Any


def propose(page: ReplyPage) -> PagingProposal:
    hints, fields = page.hints(), list(_fields_of(page))
    if page.reply.next_link:
        return PagingProposal({"kind": "link_header"}, "Its Link header leads to the next page.")
    pointer = _pointer(fields, hints)
    by_pointer = pointer and _by_pointer(pointer)
    if by_pointer and pointer and pointer.value:
        return by_pointer
    return _by_position(page, fields, hints) or by_pointer or _by_last_id(page, hints) or _unrecognised(page, hints)


def _fields_of(page: ReplyPage) -> Iterator[_Field]:
    for prefix, holder in page.holders.items():
        for start, group in () if is_entity(holder) else groups_in(holder, prefix):
            yield from (_Field(start + name, name, value) for name, value in group.items())


def _pointer(fields: list[_Field], hints: PagingHints) -> _Field | None:
    """Where the way to the next page is, or would be if the list were longer."""
    found = next((field for field in fields if hints.pointer and field.place == hints.pointer.place), None)
    if found and type(found.value) is dict:
        inner = [_Field(f"{found.place}.{name}", name, value) for name, value in found.value.items()]
        texts = [field for field in inner if field.value and type(field.value) is str]
        return next((field for field in texts if _ADDRESS.match(field.value)), next(iter(texts), None))
    empty = (field for field in fields if field.value in (None, "") and meaning(field.name) == "pointer")
    return found or next((field for field in empty if "next" in bare(field.name)), None)


def _by_pointer(pointer: _Field) -> PagingProposal | None:
    place, name, value = pointer
    if type(value) is list or (bare(name) in ("nextpage", "nextpagenumber") and not _is_token(value)):
        return None
    if (type(value) is str and _ADDRESS.match(value)) or (not value and _NAME_OF_ADDRESS.fullmatch(bare(name))):
        return PagingProposal({"kind": "next_url", "field": place}, f"The next page's address is at “{place}”.")
    parameter = re.sub(r"(?i)^next[-_]?", "", name) or "cursor"
    parameter = parameter[0].lower() + parameter[1:] if name[0].islower() else parameter
    reason = f"The cursor for the next page is at “{place}”. It would be sent back as “{parameter}”."
    return PagingProposal({"kind": "cursor", "field": place, "parameter": parameter}, reason, is_sure=False)


def _is_token(value: Any) -> bool:
    return type(value) is str and bool(value) and not value.isdecimal()


def _by_position(page: ReplyPage, fields: list[_Field], hints: PagingHints) -> PagingProposal | None:
    """The query of a link tells the name to ask by. Failing that, services mostly repeat it in the reply."""
    linked = [_Field(name, name, value) for url in _next_links(fields) for name, value in _query_of(url)]
    asked = [_Field(name, name, value) for name, value in _query_of(page.reply.url)]
    stated = [field for field in fields if type(field.value) in (int, str) and str(field.value).isdecimal()]
    starts = {bool(_OFFSET.fullmatch(bare(f.name))): int(f.value) for f in stated if _is_start(f, hints)}
    more = {"more": hints.more.place} if _says_more_itself(fields, hints) and hints.more else {}
    for name in (field.name for field in (*linked, *asked, *stated) if str(field.value).isdecimal()):
        if _OFFSET.fullmatch(bare(name)):
            start = {"start": 1} if starts.get(True) == 1 else {}
            reason = f"It hands out the list by how many records to skip, as “{name}”."
            return PagingProposal({"kind": "offset", "parameter": name, **start, **more}, reason)
        if _PAGE.fullmatch(bare(name)):
            parameter = "page" if bare(name) == "currentpage" else name
            start = {"start": 0} if starts.get(False) == 0 else {}
            reason = f"It hands out the list by page number, as “{parameter}”."
            return PagingProposal({"kind": "page", "parameter": parameter, **start, **more}, reason)
    has_next_number = any(bare(field.name) in ("nextpage", "nextpagenumber") for field in fields)
    if hints.pages or has_next_number or "x-next-page" in page.reply.headers:
        start = {"start": 0} if starts.get(False) == 0 else {}
        reason = "It numbers its pages. The number would be sent as “page”."
        return PagingProposal({"kind": "page", **start, **more}, reason, is_sure=False)
    return None


def _is_start(field: _Field, hints: PagingHints) -> bool:
    name = bare(field.name)
    return bool(_OFFSET.fullmatch(name) or _PAGE.fullmatch(name) or (name == "number" and hints.pages))


def _says_more_itself(fields: list[_Field], hints: PagingHints) -> bool:
    """Whether the reply has a flag that is true while there is more, and not one that marks the end."""
    return any(hints.more and field.place == hints.more.place and meaning(field.name) == "more" for field in fields)


def _next_links(fields: list[_Field]) -> Iterator[str]:
    """From a list of links, where the next one has no fixed place."""
    for links in (field.value for field in fields if bare(field.name) in ("link", "links")):
        for link in links if type(links) is list else ():
            if type(link) is dict and link.get("rel", link.get("relation")) == "next":
                yield str(link.get("href", link.get("url", "")))


def _query_of(url: str) -> list[tuple[str, str]]:
    return parse_qsl(url.partition("?")[2].partition("#")[0])


def _by_last_id(page: ReplyPage, hints: PagingHints) -> PagingProposal | None:
    """As Stripe has it."""
    data = page.data
    if not (type(data) is dict and data.get("object") == "list" and page.found is data.get("data") and hints.more):
        return None
    paging = {"kind": "cursor", "field": "data.-1.id", "parameter": "starting_after", "more": hints.more.place}
    return PagingProposal(paging, "The last record's id leads to the next page.", is_sure=False)


def _unrecognised(page: ReplyPage, hints: PagingHints) -> PagingProposal:
    count, advice = len(page.listed), "Choose the paging by the service's guide."
    if hints.says_more or hints.pointer or (hints.total and hints.total.value > count):
        return PagingProposal(None, f"There are more records, but the reply doesn't show how to ask. {advice}", False)
    if count in _USUAL_SIZES and not (hints.total or hints.more):
        doubt = f"Nothing speaks of more pages, but {count:,} is a usual size for one. Check the service's guide."
        return PagingProposal(None, doubt, is_sure=False)
    return PagingProposal(None, "Nothing in the reply speaks of more pages.")
