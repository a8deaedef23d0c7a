"""Tracks the reading of a list: how much is read against what the service says of its size, and whether it shifted."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from console.common import exactjson
from console.common.wording import counted, quoted
from console.flows.errors import StepError
from console.flows.records.values import Record
from console.flows.web.paging.hints import Hint, PagingHints, bare, is_list_of_records, sums
from console.flows.web.replies import ReplyPage

_POSITION = re.compile("(row|seq(uence)?)(num(ber)?|no|index)?|rank|index|position")


class PagingProgress:
    def __init__(self) -> None:
        self.pages = self.filled_pages = self.records = 0
        self.hints = PagingHints()  # of the latest page
        self.totals: list[Hint] = []  # page by page
        self.page_counts: list[Hint] = []
        self.is_short = False  # the latest page with records has fewer than an earlier one
        self._fullest = 0
        self._sums: defaultdict[tuple[str, ...], Decimal] = defaultdict(Decimal)

    def add(self, page: ReplyPage, hints: PagingHints) -> None:
        self.pages += 1
        self.hints = hints
        size = len(page.listed)
        if page.listed:
            self.filled_pages += 1
            self.records += len(page.listed)
            self.is_short = size < self._fullest
            self._fullest = max(self._fullest, size)
        elif self.pages > 1:
            return  # past the end, some services count 0
        self.page_counts += filter(None, [hints.pages])
        if not hints.total or hints.total.value == size < self.records:
            return  # it counts this page alone
        self.totals.append(hints.total)
        if not hints.is_paged:
            self._add_up(page)

    @property
    def has_all(self) -> bool:
        """Whether exactly as much was read as the service counts."""
        if self.hints.says_more:
            return False
        if self.totals:
            return bool(self.totals[-1].value == self.records)
        return bool(self.page_counts) and self.page_counts[-1].value == self.filled_pages

    @property
    def sign_of_more(self) -> Hint | None:
        """Where the service says that there is more. Some link on even from a page that they say is the last."""
        hints = self.hints
        if hints.more:
            return hints.more if hints.says_more else None
        counts_all = not hints.total or "total" in hints.total.place.lower()  # a count may be of this page alone
        return None if self.has_all and counts_all else hints.pointer

    @property
    def seems_finished(self) -> bool:
        if (self.sign_of_more and not self.is_short) or self.hints.says_more or self.shortfall(""):
            return False
        return self.has_all or self.is_short or self.hints.more is not None

    @property
    def has_shrunk(self) -> bool:
        return len(self.totals) > 1 and self.totals[-1].value < self.totals[-2].value

    def shortfall(self, advice: str, *, by_position: bool = True) -> StepError | None:
        """A cursor rightly passes over what is added behind it, so there the least that was ever counted will do.

        The service's figure is only in the detail, as it may be a sum of money after all.
        """
        pages = max(self.filled_pages, 1) if by_position else self.pages
        for counts, noun, read in [(self.totals, "record", self.records), (self.page_counts, "page", pages)]:
            if not counts:
                continue
            hint = counts[-1] if by_position else min(counts)
            if noun == "record" and hint.value == read:
                break
            if hint.value > read and not (noun == "record" and hint.value in self._sums.values()):
                start, end = f"At {quoted(hint.place)} the service counts", f"the {read:,} that it gave. {advice}"
                return StepError(
                    f"{start} more {noun}s than {end}", detail=f"{start} {counted(hint.value, noun)}, more than {end}"
                )
        return None

    def _add_up(self, page: ReplyPage) -> None:
        for fields, amount in sums(page.listed).items():
            self._sums[fields] += amount
        for holder in list(page.holders.values())[-1:]:
            lists = [held for name, held in holder.items() if is_list_of_records(name, held)]
            self._sums[()] += sum(map(len, lists))


class Shifted(StepError):
    """The list changed between pages. A retry may help."""


def list_changed(sign: str, advice: str = "") -> Shifted:
    return Shifted(
        f"The list changed while it was read page by page, so records may be missed: {sign}. Ask the service to sort "
        f"it by something that never changes, such as its id, and check the first offset or page. {advice}".strip()
    )


class ShiftDetector:
    """Notices a list that moves while it is read by position, which repeats some records and skips others.

    Records are told apart by their id, if they have one. Equal records without one may both be real.
    """

    def __init__(self, path: str) -> None:
        self._list_name = bare(path.partition("?")[0].rstrip("/").rpartition("/")[2])
        self._key: str | None = None  # empty once it is known that there is none
        self._seen: set[bytes] = set()
        self._last: Record = {}
        self.has_repeats = False

    def add(self, records: Sequence[Record]) -> None:
        if records and self._key is None:
            self._key = self._key_of(records[0])
        if not (records and self._key):
            return
        ids = _column(records, self._key)
        if len(set(ids)) < len(ids) or b"null" in ids:
            self._key, self.has_repeats = "", False
            return
        # Two lines with their order's id may stand on either side of a page's end.
        goes_on = records[0] != self._last and records[0][self._key] == self._last.get(self._key)
        self.has_repeats |= not self._seen.isdisjoint(ids[goes_on:])
        self._seen.update(ids)
        self._last = records[-1]

    def is_unchanged(self, before: Sequence[Record], now: Sequence[Record]) -> bool:
        """Whether a page holds the same records in the same places, though their values may have changed."""
        now = now[: len(before)]
        if now == before or len(now) < len(before):
            return now == before
        if self._key:
            return _column(now, self._key) == _column(before, self._key)
        # The fields that kept their values must be enough to tell the records apart.
        columns = {name: _column(before, name) for name in before[0] if not _POSITION.fullmatch(bare(name))}
        steady = [column for name, column in columns.items() if column == _column(now, name)]
        return len(set(zip(*steady, strict=True))) == len(before) > 1

    def _key_of(self, record: Record) -> str:
        """`id`, or in a list of suppliers `SupplierId`."""
        names = {bare(name): name for name in record}
        stems = [self._list_name.removesuffix("s"), re.sub("ies$", "y", self._list_name)]
        usual = ["id", "uuid", "guid", "sysid", *(f"{stem}id" for stem in stems)]
        return next((names[name] for name in usual if name in names), "")


def _column(records: Sequence[Record], name: str) -> list[bytes]:
    return [exactjson.encode(record.get(name)) for record in records]
