"""Paging hints: what a reply says about the size of its list, under the names that services usually use.

Names are compared in lower case, without punctuation. A vague one, such as `total`, is not trusted in an order or a
task, where it may well be a sum of money or mean something else.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from console.flows.records.values import Record
from console.flows.web import next_link
from console.flows.web.long_lists import LongList

_THINGS = "(records?|results?|items?|elements|entries|rows?|hits|objects|data)"
_NAMES = {
    "more": f"hasmore(pages?|{_THINGS})?|more(pages|{_THINGS})(available|incollection)?|moreavailable|hasnext(page)?"
    "|istruncated|incompleteresults|exceededtransferlimit",
    "last": "islast(page)?|endofstream",
    "pointer": "(odata)?next((page|records)?(url|uri|link|href|path|token|cursor|offset|start|marker|key)"
    "|page(number|id)?)|(ms)?continuation(token)?|lastevaluatedkey|sforcelocator",
    "total": f"total(count|size|available|matches|(num|numberof)?{_THINGS}(count)?)|(odata|{_THINGS})count"
    f"|{_THINGS}total|numberofresults|numfound|nbhits",
    "pages": "(total|num|nb|numberof)pages|(total)?pagecount|lastpage",
}
_VAGUE_NAMES = {
    "more": "more|truncated",
    "last": "done|last",
    "pointer": "next|after|offset|cursor",
    "total": "total|records|results|hits|found",
    "count": "count",  # of the page, or of the list
    "pages": "pages",
}
_MEANINGS = [(kind, re.compile(pattern)) for kind, pattern in _NAMES.items()]
_VAGUE_MEANINGS = [(kind, re.compile(pattern)) for kind, pattern in _VAGUE_NAMES.items()]
_GROUP = re.compile(
    "(response|result|list|search)?(meta(data)?|info|paging|pagination|pager|page(info|details|meta(data)?|context)?"
    "|links?|cursors?|navigation|results|additionaldata)"
)
_OF_PAGING = re.compile(
    "(current|per)?page(size|number|no)?|offset|limit|skip|start(at|index)|maxresults|totalsize|hasmore"
)
_OF_ENTITY = re.compile(
    "id|uuid|number|currency(code)?|subtotal|tax|vat|amount|balance|discount|shipping"
    "|(order|invoice|customer|employee|cart)(id|no|number)?"
)
_QUANTITY = re.compile(".*(quantity|qty|units|hours|count)")
_MONEY = re.compile(".*(amount|price|total|value|cost|rate|net|gross|pay|salary|cents)")
_YES, _NO = ("1", "y", "yes"), ("0", "n", "no")
_NUMERAL = re.compile(r"-?\d{1,30}(\.\d{1,30})?")


class Hint(NamedTuple):
    value: Any
    place: str  # in the reply, or a header's name


@dataclass(slots=True)
class PagingHints:
    more: Hint | None = None  # true or false
    pointer: Hint | None = None  # to the next page
    total: Hint | None = None
    pages: Hint | None = None
    is_paged: bool = False  # the reply speaks of pages, so its total is no sum of money

    @property
    def says_more(self) -> bool:
        return bool(self.more and self.more.value)


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(maxsize=4096)
def meaning(name: str, *, vague: bool = True) -> str:
    """What a field of that name would tell: more, last, pointer, total, count, pages, or nothing."""
    names = _MEANINGS + _VAGUE_MEANINGS if vague else _MEANINGS
    return next((kind for kind, pattern in names if pattern.fullmatch(bare(name))), "")


def flag(value: Any) -> bool | None:
    """XML and headers have only text."""
    if type(value) is str:
        return {"true": True, "false": False}.get(value.lower())
    return value if type(value) is bool else None


def is_entity(holder: Record) -> bool:
    """Whether it is a business object, such as an order, rather than the envelope of a list."""
    return any(_OF_ENTITY.fullmatch(bare(name)) for name in holder) and not mentions_paging(holder)


def is_list_of_records(name: str, value: Any) -> bool:
    return (
        type(value) in (list, LongList)
        and bool(value)
        and type(value[0]) is dict
        and bare(name) not in ("link", "links")
    )


def hints_in(holders: Mapping[str, Record], headers: Mapping[str, str]) -> PagingHints:
    """`holders` are the objects around the list, each by the start of its fields' paths."""
    found: defaultdict[str, list[Hint]] = defaultdict(list)
    for kind, hint in _in_headers(headers):
        found[kind].append(hint)
    hints = PagingHints(is_paged=bool(found))
    for prefix, holder in holders.items():
        for group_prefix, group in groups_in(holder, prefix):
            hints.is_paged |= mentions_paging(group)
            for kind, hint in _in_group(group, group_prefix, vague=not is_entity(holder)):
                found[kind].append(hint)
    hints.more = max(found["more"], default=None)
    hints.pointer = next(iter(found["pointer"]), None)
    hints.total = max(found["total"] or found["count"], default=None)
    hints.pages = max(found["pages"], default=None)
    return hints


def sums(records: Sequence[Record]) -> dict[tuple[str, ...], Decimal]:
    """What a `total` that is no count might add up: each amount or quantity, and each quantity times a price."""
    names = list(records[0]) if records else []
    quantities, amounts = ([name for name in names if kind.fullmatch(bare(name))][:8] for kind in (_QUANTITY, _MONEY))
    columns = {name: [_number(record.get(name)) for record in records] for name in (*quantities, *amounts)}
    products: dict[tuple[str, ...], Decimal] = {
        (one, other): Decimal(sum(a * b for a, b in zip(columns[one], columns[other], strict=True)))
        for one in quantities
        for other in amounts
    }
    return products | {(name,): Decimal(sum(column)) for name, column in columns.items()}


def _number(value: Any) -> int | Decimal:
    if type(value) is int:
        return value
    return Decimal(value) if type(value) in (str, Decimal) and _NUMERAL.fullmatch(str(value)) else 0


def mentions_paging(names: Iterable[str]) -> bool:
    return any(_OF_PAGING.fullmatch(bare(name)) for name in names)


def groups_in(holder: Record, prefix: str, depth: int = 3) -> Iterator[tuple[str, Record]]:
    """An object, and those within it that speak of paging, each after the start of its fields' paths."""
    yield prefix, holder
    for name, held in holder.items() if depth else ():
        is_group = type(held) is dict and _GROUP.fullmatch(bare(name))
        if is_group and not any(is_list_of_records(*field) for field in held.items()):
            yield from groups_in(held, f"{prefix}{name}.", depth - 1)


def _in_group(group: Record, prefix: str, *, vague: bool) -> Iterator[tuple[str, Hint]]:
    for name, value in group.items():
        if bare(name) in ("link", "links"):
            links = [link for link in (value if type(value) is list else [value]) if type(link) is dict]
            if any(link.get("rel", link.get("relation")) == "next" for link in links):
                yield "pointer", Hint(True, prefix + name)
        elif kind := meaning(name, vague=vague or name.startswith("__") or prefix.endswith("links.")):
            yield from _parsed(kind, name, value, prefix + name)


def _in_headers(headers: Mapping[str, str]) -> Iterator[tuple[str, Hint]]:
    for header, text in headers.items():
        name = header.removeprefix("x-").removeprefix("wp-").removeprefix("pagination-")
        if header == "link" and (link := next_link(text)):
            yield "pointer", Hint(link, "Link")
        elif header == "content-range" and not text.startswith("bytes"):
            yield from _parsed("total", header, text.rpartition("/")[2], header)
        elif kind := meaning(name, vague=name == "total"):
            yield from _parsed(kind, name, text, header)


def _parsed(kind: str, name: str, value: Any, place: str) -> Iterator[tuple[str, Hint]]:
    if (truth := flag(value)) is not None:
        if kind in ("more", "last") or bare(name) in ("nextpage", "lastpage"):
            yield "more", Hint(truth == (kind in ("more", "pointer")), place)
    elif kind == "more" or meaning(name, vague=False) == "last":  # `done` and `last` may hold other numbers
        if type(value) in (int, str) and (answer := str(value).lower()) in _YES + _NO:
            yield "more", Hint((answer in _YES) == (kind == "more"), place)
    elif kind == "pointer":
        is_position = bare(name) == "offset" and (type(value) is not str or value.isdecimal())
        is_filter = bare(name) == "after" and re.match(r"\d{4}-\d\d-\d\d", str(value))
        # These mark a page's own ends, even on the last.
        is_bookmark = place.endswith("cursors.after") or (bare(name) == "cursor" and type(value) is not str)
        parts = value.values() if type(value) is dict else [value]
        is_filled = any(part and part not in ("0", "-1", -1, "null") for part in parts)
        if is_filled and not (is_position or is_filter or is_bookmark):
            yield kind, Hint(value, place)
    elif kind in ("total", "count", "pages"):
        number = value.get("value") if type(value) is dict and "relation" in value else value  # as Elasticsearch has it
        if type(number) in (int, str) and re.fullmatch(r"[0-9]{1,18}", str(number)):
            yield kind, Hint(int(str(number)), place)
