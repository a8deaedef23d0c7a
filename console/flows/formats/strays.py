"""Tells the rows that are not records from those that are, by holding them against the table's first records.

One sign alone is seldom enough: a record may lack a value, and a company may be called Total.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from console.flows.formats.header import looks_like_names
from console.flows.formats.looks import FIGURES, Look, Row, filled, has_figures, look_of, rough_amount, text_at
from console.flows.formats.marks import Marked, merges_in

TOTAL_WORDS = ("total", "totaal", "summe", "gesamt", "итого", "合計", "小計", "総計", "合计", "小计", "总计", "합계")

_TOTAL = (
    r"(?:(?:grand|sub|sous|net|overall)[ -]?)?(?:totals?|totaal|totale)(?: g[eé]n[eé]ral)?"
    r"|(?:zwischen|gesamt|end)?summe|gesamt(?:ergebnis|betrag)?|" + "|".join(TOTAL_WORDS[4:])
)
_MENTIONS_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\b|.*\b(?:{_TOTAL})\W*$", re.IGNORECASE)
_NAMES_TOTAL = re.compile(rf"\W*(?:{_TOTAL})(?:\W*$| (?:for|of)\b| ?[:(])|.*\b(?:{_TOTAL})\W*$", re.IGNORECASE)
_CLOSES = re.compile(
    rf"\W*(?:{_TOTAL}|sum|summa|suma|trailer|trl|(?:record|row) count|number of (?:records|rows))\W*", re.IGNORECASE
)
_SUMS_UP = re.compile(r"(?:average|avg|mean|median|min|max|count|all|(?:sum|count) of .*|closing balance)\W*", re.I)
_NOTE = re.compile(
    r"(?:notes?|source|filters?|rows|records|count|total[\w ]*|error|warning)\s?:|page \d|end of|eof$|[*©]|#\s|.*:$"
    r"|(?:report |file )?(?:generated|printed|exported|prepared|created|run)(?:$|:| (?:on|by|at|from|with|\d))"
    r"|confidential|copyright|\(?\d+ (?:rows?|records?)\b",
    re.IGNORECASE,
)
_COUNT = re.compile(r"\((\d{1,12}) (?:rows?|row\(s\))(?: affected)?\)|(\d{1,12}) rows? selected\.")
_RULE = re.compile(r"[-=]{2}[-=+| ]*")
_LONGEST_LABEL = 200
_LONG_TABLE = 900  # rows above a total, beyond which not all of them may be at hand


class Place(NamedTuple):
    """Where a row stands."""

    above: Iterable[Row]  # the nearest first
    below: Row
    apart: bool  # it follows an empty row or a note
    first: bool  # no record stands above it
    last: bool  # no plain record follows it


def stated_count(row: Row, used: Sequence[int]) -> int | None:
    """The number in a line such as “(2 rows affected)”, with which a database's client ends its output."""
    found = _COUNT.fullmatch(text_at(row, used[0])) if len(used) == 1 else None
    return int(found[1] or found[2]) if found else None


def is_rule(row: Row, used: Sequence[int]) -> bool:
    return all(_RULE.fullmatch(text_at(row, column)) for column in used)


def is_labelled(row: Row) -> bool:
    """Whether it begins as totals and notes do."""
    text = next(_labels(row), "")
    return bool(_NOTE.match(text) or _MENTIONS_TOTAL.match(text) or _CLOSES.fullmatch(text) or _SUMS_UP.fullmatch(text))


def _labels(row: Row) -> Iterator[str]:
    return (text[:_LONGEST_LABEL] for cell in row if type(cell) is str and (text := cell.strip()))


class Sample:
    """Some of a table's first records, which show what the others should be like."""

    def __init__(self, rows: Sequence[Row], columns: Sequence[int], *, is_text: bool) -> None:
        self._rows = rows
        self._ids = set(map(id, rows))
        self._columns = columns
        self._is_text = is_text
        self._width = columns[-1] + 1
        self._looks: dict[int, Collection[Look]] = {}

    def without(self, row: Row) -> "Sample":
        """No row may vouch for itself."""
        if id(row) not in self._ids:
            return self
        others = Sample([other for other in self._rows if other is not row], self._columns, is_text=self._is_text)
        if len(self.usual) == len(self._columns) and len(self._rows) > 1:
            others.usual = self.usual
        return others

    @cached_property
    def usual(self) -> list[int]:
        """The columns that every record fills."""
        return [at for at in self._columns if self._rows and all(text_at(row, at) for row in self._rows)]

    @cached_property
    def _whole(self) -> Sequence[Row]:
        return [row for row in self._rows if not self._is_text or len(row) >= self._width]

    @cached_property
    def _is_even(self) -> bool:
        """Whether this is text in which every line has all its delimiters."""
        return self._is_text and len(self._whole) == len(self._rows) > 0

    @cached_property
    def _most_words(self) -> int:
        return max((len(next(_labels(row), "").split()) for row in self._rows), default=_LONGEST_LABEL)

    def looks(self, column: int) -> Collection[Look]:
        if column not in self._looks:
            self._looks[column] = {look_of(row[column]) for row in self._whole or self._rows if text_at(row, column)}
        return self._looks[column]

    def lacking(self, row: Row) -> list[int]:
        return [column for column in self.usual if not text_at(row, column)]

    def _is_word_among_figures(self, row: Row, column: int) -> bool:
        return look_of(row[column]) is Look.WORDS and bool(looks := self.looks(column)) and FIGURES.issuperset(looks)

    def is_total(self, row: Row, used: Sequence[int], place: Place) -> bool:
        texts = {at: row[at].strip()[:_LONGEST_LABEL] for at in used[:3] if type(row[at]) is str}
        closes = place.last and len(used) > 1 and _CLOSES.fullmatch(texts.get(used[0], ""))
        if closes and all(_may_be_sum(row[at]) for at in used[1:]):
            return True
        if place.last and _SUMS_UP.fullmatch(texts.get(used[0], "")) and has_figures(row):
            return self._sums_up(row, used, place)
        label = next((at for at, text in texts.items() if _MENTIONS_TOTAL.match(text)), None)
        if label is None:
            return place.last and self._is_bare_total(row, used, place)
        sums = [at for at in used if at > label and look_of(row[at]) is Look.NUMBER]
        is_likely = _NAMES_TOTAL.match(texts[label]) or (place.last and label == used[0] and len(sums) == len(used) - 1)
        return bool(sums) and bool(
            self._is_word_among_figures(row, label)
            or (is_likely and self.lacking(row))
            or _adds_up(row, sums, place.above, least=1 if is_likely else 2)
        )

    def _sums_up(self, row: Row, used: Sequence[int], place: Place) -> bool:
        """“Average” and “All” may as well be the names of groups."""
        above = list(islice(place.above, _LONG_TABLE))
        is_beside_total = any(_MENTIONS_TOTAL.match(next(_labels(other), "")) for other in [*above[:1], place.below])
        is_odd = place.apart or self.lacking(row) or self._is_word_among_figures(row, used[0])
        return bool(is_beside_total or is_odd) or _adds_up(row, used[1:], above, least=2)

    def _is_bare_total(self, row: Row, used: Sequence[int], place: Place) -> bool:
        """Sums with no label, or under one that we don't know, where records have their first value."""
        first, lacking = self._columns[0], self.lacking(row)
        sums = [at for at in used if at != first]
        if not sums or any(look_of(row[at]) is not Look.NUMBER for at in sums):
            return False
        if first in lacking and (place.apart or len(lacking) > 1):
            return True
        is_odd = first in lacking or (first in used and self._is_word_among_figures(row, first))
        return is_odd and _adds_up(row, sums, place.above, least=2)

    def is_note(self, row: Row, used: Sequence[int], place: Place) -> bool:
        first, is_alone = used[0], len(used) == 1 < len(self._columns)
        is_bare = self._is_even and len(row) == 1 < self._width
        if look_of(row[first]) is not Look.WORDS:
            return is_alone and ((place.apart and place.last) or (is_bare and self._width > 2 and place.last))
        text = row[first].strip()[:_LONGEST_LABEL]
        is_unlike = bool(self._rows) and Look.WORDS not in self.looks(first)
        if is_alone:
            return bool(
                is_unlike
                or place.apart
                or (is_bare and (place.last or self._width > 2))
                or len(text.split()) > max(self._most_words, 2)
                or _NOTE.match(text)
                or any(merge.left == first and merge.right >= self._columns[-1] for merge in merges_in(row))
            )
        if len(self._columns) == 1:
            return place.last and bool(_NOTE.match(text)) + is_unlike + place.apart > 1
        is_out = (place.apart and place.last) or bool(self.lacking(row))
        if _NOTE.match(text):
            return is_out or is_unlike
        is_brief = len(used) <= max(2, len(self._columns) // 2)
        return is_out and is_brief and first == self._columns[0] and self._is_word_among_figures(row, first)

    def goes_on_with_header(self, row: Row, used: Sequence[int], place: Place) -> bool:
        """Units, or other names for the columns, right below the header."""
        if not place.first or not self._rows or any(look_of(row[at]) is not Look.WORDS for at in used):
            return False
        unlike = {row[at].strip() for at in used if (looks := self.looks(at)) and Look.WORDS not in looks}
        return len(unlike) > 1 or any(text[0] in "([" for text in unlike)

    def begins_another_table(self, row: Row, used: Sequence[int], place: Place) -> bool:
        is_heading = place.apart and len(used) > 1 and has_figures(place.below) and not is_labelled(row)
        return is_heading and looks_like_names(row, self._rows)

    def is_broken(self, row: Row, place: Place) -> bool:
        """Some programs leave out the delimiters of empty last cells. A short line may also have lost a part."""
        if not self._is_text or len(row) >= self._width:
            return False
        if isinstance(row, Marked) and row.unended and self._is_even and self._columns[-1] in self.usual:
            return True
        goes_on = len(row) + len(place.below) == self._width + 1 and self._ends_early(place.below)
        return goes_on or self._ends_early(row)

    def _ends_early(self, row: Row) -> bool:
        """Whether its last cell is unlike the column that it is in, but like the table's last."""
        if not 1 < len(row) < self._width or not row[-1].strip():
            return False
        look, own = look_of(row[-1]), self.looks(len(row) - 1)
        return bool(own) and look not in own and look is not Look.CODE and look in self.looks(self._columns[-1])

    def is_pushed_along(self, row: Row, width: int) -> bool:
        """A delimiter in a value moves the cells after it to the right, unseen if the last of them is empty."""
        has_spare = self._is_even and len(row) > width and all(len(other) == width for other in self._rows)
        return has_spare and bool(text_at(row, self._columns[-1])) and self._columns[-1] not in self.usual


def _may_be_sum(cell: object) -> bool:
    """Figures, a dash, or a count such as “2 people”."""
    return look_of(cell) in FIGURES or not next(filter(str.isalnum, str(cell)), "0").isalpha()


def _adds_up(row: Row, columns: Sequence[int], above: Iterable[Row], *, least: int) -> bool:
    """Whether one of these cells is the sum of the cells above it, as far up as some row."""
    stated = {column: amount for column in columns if (amount := rough_amount(text_at(row, column)))}
    sums, count = dict.fromkeys(stated, Decimal()), 0
    for other in filter(filled, above):
        if any(map(_MENTIONS_TOTAL.match, islice(_labels(other), 3))):
            return False
        count += 1
        for column in sums:
            sums[column] += rough_amount(text_at(other, column)) or 0
        if count >= least and any(sums[column] == stated[column] for column in sums):
            return True
    return count > _LONG_TABLE and any(0 < sums[column] < stated[column] for column in sums)
