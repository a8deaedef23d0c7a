"""Notices a list that moves while it is read by position, which repeats some records and passes over others."""

import re

from console.common import exactjson
from console.flows.errors import StepError
from console.flows.records.values import Record
from console.flows.web.paging.hints import bare

_POSITION = re.compile("(row|seq(uence)?)(num(ber)?|no|index)?|rank|index|position")


class Shifted(StepError):
    """The list changed between pages. A retry may help."""


def changed(sign: str, advice: str = "") -> Shifted:
    return Shifted(
        f"The list changed while it was read page by page, so records may be missed: {sign}. Ask the service to sort "
        f"it by something that never changes, such as its id, and check the first offset or page. {advice}".strip()
    )


class ShiftDetector:
    """Records are told apart by their id, if they have one. Equal records without one may both be real."""

    def __init__(self, path: str) -> None:
        self._list_name = bare(path.partition("?")[0].rstrip("/").rpartition("/")[2])
        self._key: str | None = None  # empty once it is known that there is none
        self._seen: set[bytes] = set()
        self._last: Record = {}
        self.has_repeats = False

    def add(self, records: list[Record]) -> None:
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

    def is_unchanged(self, before: list[Record], now: list[Record]) -> bool:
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

    def is_same(self, before: Record, now: Record) -> bool:
        return before[self._key] == now.get(self._key) if self._key else before == now

    def _key_of(self, record: Record) -> str:
        """`id`, or in a list of suppliers `SupplierId`."""
        names = {bare(name): name for name in record}
        stems = [self._list_name.removesuffix("s"), re.sub("ies$", "y", self._list_name)]
        usual = ["id", "uuid", "guid", "sysid", *(f"{stem}id" for stem in stems)]
        return next((names[name] for name in usual if name in names), "")


def _column(records: list[Record], name: str) -> list[bytes]:
    return [exactjson.encode(record.get(name)) for record in records]
