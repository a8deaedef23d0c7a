"""The ways in which services hand out a long list a page at a time."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import ConfigDict, Field

from console import exactjson
from console.flows.errors import RecordError, StepError
from console.flows.fields import FieldName, Kind, Part, ask
from console.flows.values import Record, as_text, is_empty, kind_of
from console.flows.web import READING, Call, Reply, resolved
from console.flows.web.replies import ABSENT, follow, require
from console.wording import quoted


class Page(NamedTuple):
    reply: Reply
    records: list[Record]


class Progress(NamedTuple):
    pages: int
    records: int


class _Paging(Part):
    most_pages: int = ask(
        Kind.NUMBER, "Most pages", "The step fails if there are more.", default=10_000, ge=1, advanced=True
    )

    def first(self, call: Call) -> Call:
        return call

    @abstractmethod
    def following(self, call: Call, page: Page, so_far: Progress) -> Call | None: ...

    def pages(self, call: Call, fetch: Callable[[Call], Page]) -> Iterator[Page]:
        """Fails, and never just stops, if the pages go round in a circle: a part must not pass for the whole."""
        call, count = self.first(call), 0
        asked, received = {_place(call)}, set()
        for number in range(1, self.most_pages + 1):
            try:
                page = fetch(call)
            except StepError as error:
                raise _on_page(error, number) from None
            if page.records and (fingerprint := hash(exactjson.encode(page.records))) in received:
                raise StepError(f"Page {number:,} repeats an earlier page. {_ENDLESS}")
            if page.records:
                received.add(fingerprint)
            count += len(page.records)
            yield page
            following = self.following(call, page, Progress(number, count))
            if not following or (following == call and not page.records):  # a feed stays at its end
                return
            if _place(call := following) in asked:
                raise StepError(f"Page {number:,} leads back to a page that was already read. {_ENDLESS}")
            asked.add(_place(call))
        raise StepError(f"There are more than {self.most_pages:,} pages. Ask for larger ones, or raise “Most pages”.")


_USUAL_POINTER = re.compile("(odata)?next(page|records)?(url|uri|link|href|token|cursor)?")
_ENDLESS = "The paging would never end, so check its settings against the service's guide."


def _place(call: Call) -> int:
    return hash(call.link or str(call.query))


def _on_page(error: StepError, number: int) -> StepError:
    if number == 1:
        return error
    if isinstance(error, RecordError):  # too late to set the record aside: its first pages have been passed on
        error = StepError(error.message, detail=error.detail)
    return error.within(f"Page {number:,}")


class LinkHeader(_Paging):
    model_config = ConfigDict(title="A Link header leads to the next page")
    kind: Literal["link_header"]

    def following(self, call: Call, page: Page, so_far: Progress) -> Call | None:
        return _linked(call, page, page.reply.next_link)


class NextUrl(_Paging):
    model_config = ConfigDict(title="The reply holds the next page's address")
    kind: Literal["next_url"]
    field: FieldName = ask(Kind.TEXT, "Next address is at", "Its place in the reply, such as links.next.")

    def following(self, call: Call, page: Page, so_far: Progress) -> Call | None:
        return _linked(call, page, _pointer(page.reply.data, self.field, so_far))


class _ByQuery(_Paging):
    size: int | None = ask(Kind.NUMBER, "Page size", "If empty, the service decides.", default=None, ge=1)
    size_parameter: FieldName = ask(Kind.TEXT, "Name for the size", "In the query.", default="limit", advanced=True)
    more: str = ask(
        Kind.TEXT, "More pages flag", "A field of the reply that is false or empty on the last page.", default=""
    )

    def first(self, call: Call) -> Call:
        return _asking(call, self.size_parameter, self.size) if self.size else call

    def _says_more(self, page: Page) -> bool | None:
        if not self.more or page.reply.status == 204:
            return None
        flag = require(page.reply.data, self.more)
        return not is_empty(flag) and as_text(flag).lower() not in ("false", "0")


class _Counted(_ByQuery):
    total: str = ask(
        Kind.TEXT, "Total is at", "A field of the reply that counts all the records.", default="", advanced=True
    )

    def _goes_on(self, page: Page, so_far: Progress) -> bool:
        """A short page is not the end, since services cap the size without saying so."""
        more = self._says_more(page)
        if more is None and self.total and page.reply.status != 204:
            if not (total := as_text(require(page.reply.data, self.total))).isdecimal():
                raise StepError(f"At {quoted(self.total)} the reply has no whole number.")
            more = so_far.records < int(total)
        if more and not page.records:
            raise StepError(f"Page {so_far.pages:,} is empty, though the service says that there are more records.")
        return bool(page.records) if more is None else more


class Offset(_Counted):
    model_config = ConfigDict(title="By how many records to skip")
    kind: Literal["offset"]
    parameter: FieldName = ask(Kind.TEXT, "Name for the offset", "In the query.", default="offset")
    start: int = ask(Kind.NUMBER, "First offset", "Usually 0.", default=0, ge=0, advanced=True)

    def first(self, call: Call) -> Call:
        return _asking(super().first(call), self.parameter, self.start)

    def following(self, call: Call, page: Page, so_far: Progress) -> Call | None:
        return _asking(call, self.parameter, self.start + so_far.records) if self._goes_on(page, so_far) else None


class Numbered(_Counted):
    model_config = ConfigDict(title="By page number")
    kind: Literal["page"]
    parameter: FieldName = ask(Kind.TEXT, "Name for the page number", "In the query.", default="page")
    start: int | None = ask(
        Kind.NUMBER, "First page", "If empty, 1, and the step checks that there is no page 0.", default=None, ge=0
    )
    size_parameter: FieldName = ask(Kind.TEXT, "Name for the size", "In the query.", default="per_page", advanced=True)

    def first(self, call: Call) -> Call:
        return _asking(super().first(call), self.parameter, self._number(0))

    def following(self, call: Call, page: Page, so_far: Progress) -> Call | None:
        return _asking(call, self.parameter, self._number(so_far.pages)) if self._goes_on(page, so_far) else None

    def pages(self, call: Call, fetch: Callable[[Call], Page]) -> Iterator[Page]:
        """A service that counts from 1 answers for page 0 with a refusal, nothing, or its first or last page."""
        ends: list[list[Record]] = []
        for page in super().pages(call, fetch):
            ends[1:] = [page.records] if page.records else ends[1:]
            yield page
        if self.start is not None or call.method not in READING:
            return
        try:
            records = fetch(_asking(self.first(call), self.parameter, 0)).records
        except StepError:
            return
        if records and set(map(exactjson.encode, records)).isdisjoint(map(exactjson.encode, chain(*ends))):
            raise StepError("The service has a page 0, whose records would be missed. Set “First page” to 0.")

    def _number(self, pages_read: int) -> int:
        return (1 if self.start is None else self.start) + pages_read


class Cursor(_ByQuery):
    model_config = ConfigDict(title="The reply holds a cursor for the next page")
    kind: Literal["cursor"]
    field: FieldName = ask(Kind.TEXT, "Cursor is at", "Its place in the reply, such as meta.next_cursor.")
    parameter: FieldName = ask(Kind.TEXT, "Name for the cursor", "In the query.", default="cursor")

    def following(self, call: Call, page: Page, so_far: Progress) -> Call | None:
        if (more := self._says_more(page)) is False:
            return None
        if cursor := _pointer(page.reply.data, self.field, so_far):
            return _asking(call, self.parameter, cursor)
        if more:
            raise StepError(f"The service says that there are more pages, but has no cursor at {quoted(self.field)}.")
        return None


Paging = Annotated[LinkHeader | NextUrl | Offset | Numbered | Cursor, Field(discriminator="kind")]


def hints_at_more(reply: Reply) -> bool:
    """Whether a reply says, in one of the usual ways, that it is not the last page."""
    data = reply.data if type(reply.data) is dict else {}
    flags = [data.get(name) is True for name in ("hasMore", "has_more")]
    return bool(reply.next_link or any(flags) or data.get("nextRecordsUrl") or data.get("@odata.nextLink"))


def _asking(call: Call, name: str, value: object) -> Call:
    return replace(call, query={**call.query, name: str(value)})


def _linked(call: Call, page: Page, link: str) -> Call | None:
    return replace(call, link=resolved(page.reply.url, link)) if link else None


def _pointer(data: Any, path: str, so_far: Progress) -> str:
    """A last page may just leave the field out, so a misspelt name would silently give the first page alone."""
    value, holder, rest = follow(data, path)
    if value is ABSENT and type(holder) is dict:
        names = {_bare(name): name for name, held in holder.items() if held}
        if close := get_close_matches(_bare(rest.partition(".")[0]), names, 1, 0.85):
            raise StepError(f"The reply has nothing at {quoted(path)}. Did you mean {quoted(names[close[0]])}?")
    if value is ABSENT and so_far.pages == 1 and (likely := next(_likely_pointers(data), "")):
        raise StepError(f"The reply has nothing at {quoted(path)}. Did you mean {quoted(likely)}?")
    if value is ABSENT or value is False or is_empty(value):
        return ""
    if type(value) in (list, dict, bool):
        raise StepError(f"At {quoted(path)} the reply has {kind_of(value)}, not the way to the next page.")
    return as_text(value)


def _likely_pointers(data: Any, depth: int = 3) -> Iterator[str]:
    """The places in a reply that hold something under one of the usual names for the way to the next page."""
    for name, held in data.items() if type(data) is dict and depth else ():
        if held and type(held) in (str, dict) and _USUAL_POINTER.fullmatch(_bare(name)):
            yield from [name] if type(held) is str else (f"{name}.{inner}" for inner in held if held[inner])
        else:
            yield from (f"{name}.{inner}" for inner in _likely_pointers(held, depth - 1))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
