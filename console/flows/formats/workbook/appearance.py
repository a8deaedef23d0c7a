"""Chooses each column's width and number formats from all of its values."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from decimal import Context, Decimal
from functools import reduce

from console.flows.formats.workbook.number_formats import MAX_DIGITS
from console.flows.records.batches import Batch, Column
from console.flows.records.columns import as_texts
from console.flows.records.values import as_text, types_in

NARROWEST, WIDEST = 8, 60

_ROOMY = Context(1000, traps=[])
_DATE = "yyyy\\-mm\\-dd"
_TIME_FORMATS = (_DATE, f"{_DATE}\\ hh:mm", f"{_DATE}\\ hh:mm:ss")


class Appearance:
    """Of one column."""

    def __init__(self, name: str) -> None:
        self.has_figures = False
        self._length = len(name) + 1  # a heading is bold
        self._digits = self._places = 0  # before the decimal mark, and after it
        self._precision = 0  # a position in _TIME_FORMATS

    def see(self, column: Column) -> None:
        types = types_in(column)
        for kind in types - {type(None)}:
            values: Column = column if len(types) == 1 else [value for value in column if type(value) is kind]
            self.has_figures |= kind in (int, Decimal, date, datetime)
            if kind in (int, Decimal):
                self._see_numbers(values)
            elif kind in (date, datetime):
                clocks = {value.time() for value in values} - {time()} if kind is datetime else ()
                if clocks and self._precision < 2:
                    self._precision = 2 if any(clock.second or clock.microsecond for clock in clocks) else 1
                self._length = max(self._length, len(self.time_format.replace("\\", "")))
            else:
                self._length = max(self._length, *map(len, as_texts(values)))

    def _see_numbers(self, numbers: Column) -> None:
        ends = (as_text(number).partition(".")[0] for number in (min(numbers), max(numbers)))
        self._digits = max(self._digits, *map(len, ends))
        # An exact sum has as many places as any of its terms.
        total = reduce(_ROOMY.add, numbers) if type(numbers[0]) is Decimal else 0
        self._places = max(self._places, len(as_text(total).partition(".")[2]))

    @property
    def places(self) -> int:
        """As many as any number has. Amounts such as 12.5 get their two."""
        return self._places and max(2, min(self._places, MAX_DIGITS))

    @property
    def number_format(self) -> str:
        """Whole numbers are as often years or ids as amounts, and so are not grouped."""
        return f"#,##0.{'0' * self.places}" if self.places else "0"

    @property
    def time_format(self) -> str:
        return _TIME_FORMATS[self._precision]

    @property
    def width(self) -> int:
        number = self._digits + (self.places and self._digits // 3 + 1 + self.places)
        return max(NARROWEST, min(WIDEST, max(self._length, number) + 2))


def appearances(batches: Iterable[Batch], fields: Sequence[str]) -> list[Appearance]:
    columns = list(map(Appearance, fields))
    for batch in batches:
        for field, column in zip(fields, columns, strict=True):
            column.see(batch.column(field))
    return columns
