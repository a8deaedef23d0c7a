"""The ways in which services hand out a long list a page at a time."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.fields import FieldGroup, FieldName, Kind, setting
from console.flows.records.values import as_text, is_empty, kind_of
from console.flows.web import NOT_JSON, Call, resolved
from console.flows.web.paging.hints import Hint, PagingHints, bare, meaning
from console.flows.web.paging.progress import PagingProgress
from console.flows.web.replies import ABSENT, ReplyPage, follow, require

_USUAL_POINTER = re.compile("(odata)?next(page|records)?(url|uri|link|href|token|cursor)?")


class FirstPage(FieldGroup):
    model_config = ConfigDict(title="Only the first page, even if there are more")
    kind: Literal["none"]


class Paged(FieldGroup):
    most_pages: int = setting(
        Kind.NUMBER, "Most pages", "The step fails if there are more.", default=10_000, ge=1, advanced=True
    )
    ignore_total: bool = setting(
        Kind.BOOLEAN,
        "Ignore the total",
        "For a service that only estimates how many records it has, or counts some that it does not give.",
        default=False,
        advanced=True,
    )

    def first(self, call: Call) -> Call:
        return call

    @abstractmethod
    def following(self, call: Call, page: ReplyPage, progress: PagingProgress) -> Call | None:
        """The call for the next page, or None at the end."""

    def hints(self, page: ReplyPage) -> PagingHints:
        hints = page.hints()
        return replace(hints, total=None, pages=None) if self.ignore_total else hints


class LinkHeader(Paged):
    model_config = ConfigDict(title="A Link header leads to the next page")
    kind: Literal["link_header"]

    def following(self, call: Call, page: ReplyPage, progress: PagingProgress) -> Call | None:
        return _linked(call, page, page.reply.next_link)


class NextUrl(Paged):
    model_config = ConfigDict(title="The reply holds the next page's address")
    kind: Literal["next_url"]
    field: FieldName = setting(Kind.TEXT, "Next address is at", "Its place in the reply, such as links.next.")

    def following(self, call: Call, page: ReplyPage, progress: PagingProgress) -> Call | None:
        return _linked(call, page, _pointer(page, self.field, progress))


class _ByQuery(Paged):
    size: int | None = setting(Kind.NUMBER, "Page size", "If empty, the service decides.", default=None, ge=1)
    size_parameter: FieldName = setting(Kind.TEXT, "Name for the size", "In the query.", default="limit", advanced=True)
    more: str = setting(
        Kind.TEXT, "More pages flag", "A field of the reply that is false or empty on the last page.", default=""
    )

    def first(self, call: Call) -> Call:
        return _asking(call, self.size_parameter, self.size) if self.size else call

    def hints(self, page: ReplyPage) -> PagingHints:
        hints = super().hints(page)
        if self.more and page.reply.status != 204:
            flag = require(page.data, self.more)
            hints.more = Hint(not is_empty(flag) and as_text(flag).lower() not in ("false", "0"), self.more)
        return hints


class ByPosition(_ByQuery):
    total: str = setting(
        Kind.TEXT, "Total is at", "A field of the reply that counts all the records.", default="", advanced=True
    )
    check_shifts: bool = setting(
        Kind.BOOLEAN,
        "Check that the list kept still",
        "Pages are read twice for this. Turn it off only for a list that never changes.",
        default=True,
        advanced=True,
    )

    def hints(self, page: ReplyPage) -> PagingHints:
        hints = super().hints(page)
        if self.total and not self.ignore_total and page.reply.status != 204:
            if not (total := as_text(require(page.data, self.total))).isdecimal():
                raise StepError(f"At {quoted(self.total)} the reply has no whole number.")
            hint, hints.is_paged = Hint(int(total), self.total), True
            hints = replace(hints, pages=hint) if self._total_means == "pages" else replace(hints, total=hint)
        return replace(hints, total=None, pages=None) if self._skips_some else hints

    @property
    @abstractmethod
    def _skips_some(self) -> bool:
        """Whether it starts within the list, of which the total then says nothing."""

    @property
    def _total_means(self) -> str:
        return meaning(self.total.rpartition(".")[2])

    def _goes_on(self, page: ReplyPage, progress: PagingProgress) -> bool:
        """A short page is not the end, since services cap the size without saying so. Nor is a total that is passed,
        or one that the first page meets, as it may count pages or this page's records.
        """
        if not page.listed:
            return False
        if self.more:
            return progress.hints.says_more
        is_sure = self.total and (progress.pages > 1 or self._total_means == "pages" or "total" in self.total.lower())
        return not (progress.has_all and (is_sure or progress.is_short))


class Offset(ByPosition):
    model_config = ConfigDict(title="By how many records to skip")
    kind: Literal["offset"]
    parameter: FieldName = setting(Kind.TEXT, "Name for the offset", "In the query.", default="offset")
    start: int = setting(Kind.NUMBER, "First offset", "Usually 0.", default=0, ge=0, advanced=True)

    def first(self, call: Call) -> Call:
        return _asking(super().first(call), self.parameter, self.start)

    def following(self, call: Call, page: ReplyPage, progress: PagingProgress) -> Call | None:
        return _asking(call, self.parameter, self.start + progress.records) if self._goes_on(page, progress) else None

    @property
    def _skips_some(self) -> bool:
        return self.start > 1


class Numbered(ByPosition):
    model_config = ConfigDict(title="By page number")
    kind: Literal["page"]
    parameter: FieldName = setting(Kind.TEXT, "Name for the page number", "In the query.", default="page")
    start: int | None = setting(
        Kind.NUMBER, "First page", "If empty, 1, and the step checks that there is no page 0.", default=None, ge=0
    )
    size_parameter: FieldName = setting(
        Kind.TEXT, "Name for the size", "In the query.", default="per_page", advanced=True
    )

    def first(self, call: Call) -> Call:
        return _asking(super().first(call), self.parameter, self._number(0))

    def following(self, call: Call, page: ReplyPage, progress: PagingProgress) -> Call | None:
        return _asking(call, self.parameter, self._number(progress.pages)) if self._goes_on(page, progress) else None

    def page_zero(self, call: Call) -> Call:
        return _asking(self.first(call), self.parameter, 0)

    @property
    def _skips_some(self) -> bool:
        return self._number(0) > 1

    def _number(self, pages_read: int) -> int:
        return (1 if self.start is None else self.start) + pages_read


class Cursor(_ByQuery):
    model_config = ConfigDict(title="The reply holds a cursor for the next page")
    kind: Literal["cursor"]
    field: FieldName = setting(Kind.TEXT, "Cursor is at", "Its place in the reply, such as meta.next_cursor.")
    parameter: FieldName = setting(Kind.TEXT, "Name for the cursor", "In the query.", default="cursor")

    def following(self, call: Call, page: ReplyPage, progress: PagingProgress) -> Call | None:
        if self.more and not progress.hints.says_more:
            return None
        if cursor := _pointer(page, self.field, progress):
            return _asking(call, self.parameter, cursor)
        if self.more:
            raise StepError(f"The service says that there are more pages, but has no cursor at {quoted(self.field)}.")
        return None


Paging = Annotated[LinkHeader | NextUrl | Offset | Numbered | Cursor | FirstPage, Field(discriminator="kind")]


def _asking(call: Call, name: str, value: object) -> Call:
    return call._replace(query={**call.query, name: str(value)})


def _linked(call: Call, page: ReplyPage, link: str) -> Call | None:
    return call._replace(link=resolved(page.reply.url, link)) if link else None


def _pointer(page: ReplyPage, path: str, progress: PagingProgress) -> str:
    """A last page may just leave the field out, so a misspelt name would silently give the first page alone."""
    if (data := page.data) is NOT_JSON and page.records:
        raise StepError(f"The reply has nothing at {quoted(path)}, since it is neither JSON nor XML. Check the paging.")
    value, holder, rest = follow(data, path)
    if value is ABSENT and type(holder) is dict:
        names = {bare(name): name for name, held in holder.items() if held}
        if close := get_close_matches(bare(rest.partition(".")[0]), names, 1, 0.85):
            raise StepError(f"The reply has nothing at {quoted(path)}. Did you mean {quoted(names[close[0]])}?")
    if value is ABSENT and progress.pages == 1 and (likely := next(_likely_pointers(data), "")):
        raise StepError(f"The reply has nothing at {quoted(path)}. Did you mean {quoted(likely)}?")
    if value is ABSENT or value is False or is_empty(value):
        return ""
    if type(value) in (list, dict, bool):
        raise StepError(f"At {quoted(path)} the reply has {kind_of(value)}, not the way to the next page.")
    return as_text(value)


def _likely_pointers(data: Any, depth: int = 3) -> Iterator[str]:
    """The places in a reply that hold something under one of the usual names for the way to the next page."""
    for name, held in data.items() if type(data) is dict and depth else ():
        if held and type(held) in (str, dict) and _USUAL_POINTER.fullmatch(bare(name)):
            yield from [name] if type(held) is str else (f"{name}.{inner}" for inner in held if held[inner])
        else:
            yield from (f"{name}.{inner}" for inner in _likely_pointers(held, depth - 1))
