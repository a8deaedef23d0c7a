"""Checks each row below a table's header, and gives those that are records."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress, count, islice, pairwise, takewhile, zip_longest

from console.common.wording import counted
from console.flows.formats.base import MAX_COLUMNS, Unreadable
from console.flows.formats.tables import closing_sums, notes, subtotals
from console.flows.formats.tables.at_hand import RowsAtHand
from console.flows.formats.tables.cells import AnnotatedRow, Row, errors_in, filled, has_figures, text_at
from console.flows.formats.tables.earlier import EarlierRows, ReadAgain
from console.flows.formats.tables.first_row import has_usual_names, looks_like_names
from console.flows.formats.tables.header import Header, quotation
from console.flows.formats.tables.options import NO_HEADER, TableReadOptions
from console.flows.formats.tables.sample import RowPosition, RowSample
from console.flows.formats.tables.screening import Screen
from console.flows.formats.tables.totals import is_total, may_be_record
from console.flows.records.batches import Batch, Column, ColumnBatch, Origins, free_name
from console.flows.records.packing import PackedTable, pack

LOOK_AHEAD = 30

Resolve = Callable[[AnnotatedRow, int, Header], None]  # fills in a row's merged cells and error cells, given its line

_TOTAL = "This row looks like a total. Set the total row to Skip or Keep, under More options."
_EITHER = (
    "Under More options, set {} to Keep if it is a record and the file has no {}, "
    "or to “Skip, even if it may be a record” if it is no record."
)
_TOTAL_OR_RECORD = _EITHER.format("the total row", "totals")
_NO_SUM = f"This row looks like a total, but is not clearly the sum of those above. {_TOTAL_OR_RECORD}"
_ONLY_SUM = f"This row comes to as much as those above it, so it may be a total or a record. {_TOTAL_OR_RECORD}"
_SUBTOTALS = (
    "This table seems to have subtotals, which in so long a table need a label such as Total. If they are records, set "
    "the total row to Keep, under More options."
)
_NO_RECORD = "This row looks like {}, not a record. Set notes to Skip or Keep, under More options."
_NOTE_OR_RECORD = "This row looks like {}, but may be a record that lacks values. " + _EITHER.format("notes", "notes")
_IF_RIGHT = "If it is right as it stands, set notes to Keep, under More options."


class TableBody:
    """The rows below the header."""

    def __init__(
        self,
        header: Header,
        rows: Sequence[Row],
        lines: Sequence[int],
        options: TableReadOptions,
        empty: str | None,
        resolve: Resolve | None,
        read_again: ReadAgain,
    ) -> None:
        self._header, self._options, self._empty, self._resolve = header, options, empty, resolve
        self._names, self._columns = header.names, list(header.names)
        self._span = self._columns[-1] + 1
        self._heading = [text_at(header.cells, column).casefold() for column in self._columns]
        top = self._resolved(rows[:LOOK_AHEAD], lines)
        fills = list(map(filled, top))
        self._is_double_spaced = sum(map(bool, fills)) > 1 and not any(map(all, pairwise(fills)))
        records = self._first_records(top, fills)
        self._sample = RowSample(records, self._columns, is_text=empty is not None)
        lengths = [min(len(row), MAX_COLUMNS) for row in records if empty is not None]
        self._width = max(self._span, max(set(lengths), key=lengths.count, default=0))  # with any trailing delimiters
        self._screen = Screen(header, self._sample.usual, empty=empty, for_totals=options.total_row != "keep")
        self._at_hand = RowsAtHand([])
        self._earlier = EarlierRows(self._sample, self._names, read_again)
        self._apart = self._is_long = False
        self._count = 0  # records, good or bad, since the last line that counted them
        self._passed: Counter[str] = Counter()
        self._first_passed: dict[str, int] = {}
        if len(records) > 1 and all(not self._names.keys() >= set(filled(row)) for row in records):
            self._refuse_header(records[0], lines[top.index(records[0])])
        if options.columns and any(fills):
            first = next(compress(count(), fills))
            self._check_columns(top[first], lines[first], records)

    def _first_records(self, top: Sequence[Row], fills: Sequence[Sequence[int]]) -> list[Row]:
        """A sample of records: the first unbroken run of rows, without headings, totals and notes."""
        records: list[Row] = []
        at_hand, number = RowsAtHand(top), 0
        for at, (row, used) in enumerate(zip(top, fills, strict=True)):
            if not used and number > 1 and not self._is_double_spaced:
                break
            if len(used) < min(2, len(self._names)) or notes.is_labelled(row) or self._is_heading(row, used):
                continue
            if not number:
                first = used
            # A subtotal with no label would make its gaps seem usual, and so vouch for the next.
            is_gapped = len(used) < len(first) or used[0] > first[0]
            if is_gapped and self._is_subtotal(row, used, records[:2], RowPosition(at_hand, at, number, False, False)):
                at_hand.end_group(at, is_total=True, is_sure=True)
            else:
                records.append(row)
            number += 1
        return records

    def _is_subtotal(self, row: Row, used: Sequence[int], records: Sequence[Row], place: RowPosition) -> bool:
        return is_total(RowSample(records, self._columns, is_text=self._empty is not None), row, used, place)

    def _refuse_header(self, first: Row, line: int) -> None:
        """Fails the file when no row fits the header, since setting them all aside would hide the cause."""
        cause = self._fault(first, filled(first), self._sample)
        if self._header.line and not self._options.header_row:
            cause += f" If line {self._header.line} is only a title, set the header row, under More options."
        raise Unreadable(cause, line, quote=quotation(first))

    def _check_columns(self, first: Row, line: int, records: Sequence[Row]) -> None:
        if self._empty is not None and (widest := max(map(len, [first, *records]))) < self._span:
            raise Unreadable(f"The step names {self._span} columns, but the file has {widest}.", line)
        if self._header.line or self._options.notes == "keep" or len(filled(first)) < min(2, self._span):
            return
        below = [row for row in records if row != first]
        is_named = not has_figures(first) and has_usual_names(first, below)
        is_header = is_named or (self._options.header_row != NO_HEADER and looks_like_names(first, below))
        if is_header and not self._is_heading(first, filled(first)):
            cause = f"This row looks like a header. To replace its names with the step's, set the header row to {line}."
            advice = _IF_RIGHT if is_named else f"If it is a record, set the header row to {NO_HEADER}."
            raise Unreadable(f"{cause} {advice}", line, quote=quotation(first))

    def _resolved(self, rows: Sequence[Row], lines: Sequence[int]) -> Sequence[Row]:
        if self._resolve and AnnotatedRow in set(map(type, rows)):
            for row, line in zip(rows, lines, strict=False):
                if isinstance(row, AnnotatedRow):
                    self._resolve(row, line, self._header)
        return rows

    def records(self, rows: Sequence[Row], lines: Sequence[int], *, ends: bool) -> Batch:
        columns: list[Column] = list(
            islice(zip_longest(*self._resolved(rows, lines), fillvalue=self._empty), self._width)
        )
        columns += [[self._empty] * len(rows)] * (self._width - len(columns))
        self._is_long |= not ends
        self._at_hand = RowsAtHand(rows, self._at_hand)
        tail = self._tail(rows) if ends else len(rows)
        closing = closing_sums.start(rows, tail) if ends else len(rows)
        self._earlier.note(columns)
        doubtful = self._screen.doubtful(rows, columns)
        summing = self._subtotals(rows, columns, doubtful, closing)
        doubtful.update(range(closing, len(rows)), summing)
        if rows and (self._apart or not self._count):
            doubtful.add(0)
        blank: list[int] = []
        others: list[int] = []
        after_gap = 0 if self._apart else -1
        waiting = sorted(doubtful, reverse=True)
        while waiting:
            row = rows[at := waiting.pop()]
            if used := filled(row):
                number = self._count + at - len(blank) - len(others)
                earlier = self._earlier if at >= closing else None
                place = RowPosition(self._at_hand, at, number, at == after_gap, at >= tail, earlier)
                if self._is_record(row, used, lines[at], place, sums_group=at in summing):
                    continue
            (others if used else blank).append(at)
            if len(used) == 1 or not (used or self._is_double_spaced):
                self._at_hand.end_group(at, is_total=False)
            if at == after_gap if used else not self._is_double_spaced:
                after_gap = at + 1
            if (used or after_gap > at) and at + 1 < len(rows) and at + 1 not in doubtful:
                waiting.append(at + 1)
        self._screen.learn(blank, others)
        dropped = {*blank, *others}
        self._apart, self._count = after_gap == len(rows), self._count + len(rows) - len(dropped)
        table = ColumnBatch({name: columns[column] for column, name in self._names.items()}, Origins(lines=lines))
        if not ends:  # while the cells are in the processor's cache. They are then freed by row, as they were made
            table = PackedTable(pack(table), table.origins, len(table))
        return table.where([at not in dropped for at in range(len(rows))]) if dropped else table

    def _tail(self, rows: Sequence[Row]) -> int:
        """Where the rows begin that may be a footer. The last always may."""
        doubtful = takewhile(
            lambda row: (
                len(filled(row)) < min(2, len(self._names)) or notes.is_labelled(row) or self._sample.lacking(row)
            ),
            reversed(rows[-LOOK_AHEAD:]),
        )
        return max(0, len(rows) - max(1, len(list(doubtful))))

    def _subtotals(self, rows: Sequence[Row], columns: Sequence[Column], doubtful: set[int], last: int) -> set[int]:
        if self._options.total_row == "keep" or len(rows) < 3:
            return set()
        if last < len(rows):
            distances = subtotals.found(self._sample, self._at_hand.above(last + 1), is_whole=self._at_hand.is_first)
            if distances:
                return {last - distance for distance in distances if distance <= last}
        if self._at_hand.is_first:
            return subtotals.lone(self._sample, rows, columns, last)
        inner = (at for at in doubtful if at < last)
        return subtotals.late(self._sample, rows, inner, self._at_hand.above)

    def _is_record(self, row: Row, used: Sequence[int], line: int, place: RowPosition, *, sums_group: bool) -> bool:
        """Whether the row is a record. If not, this also skips or rejects it."""
        options, sample = self._options, self._sample.without(row)
        if self._is_heading(row, used) and (len(used) > 1 or not place.number):
            return self._pass("that repeat or underline the header", line)
        if options.notes != "keep":
            if (stated := notes.stated_count(row, used)) is not None:
                if stated != place.number:
                    cause = f"This footer counts {counted(stated, 'row')}, but there are {place.number:,}."
                    raise Unreadable(cause, line)
                self._count -= place.number
                return self._pass("that count the records", line)
            if notes.begins_another_table(sample, row, used, place) or self._is_other_heading(row, used):
                cause = (
                    "This row looks like the header of a second table. Give each table a file or a sheet of its own."
                )
                raise Unreadable(f"{cause} {_IF_RIGHT}", line, quote=quotation(row))
        if options.total_row != "keep" and is_total(sample, row, used, place):
            is_doubtful = options.total_row != "skip_unchecked" and may_be_record(sample, row, used, place)
            return self._total(row, line, place, _NO_SUM if is_doubtful else "")
        if sums_group and self._is_long:  # those of other batches would go on as records
            raise Unreadable(_SUBTOTALS, line, quote=quotation(row))
        if sums_group:
            return self._total(row, line, place, _ONLY_SUM)
        if options.total_row != "keep" and place.earlier and (sums := closing_sums.found(sample, row, used, place)):
            return self._total(row, line, place, _ONLY_SUM * closing_sums.may_be_chance(sample, row, sums, place))
        is_cut = options.notes != "keep" and notes.is_broken(sample, row, place)
        is_faulty = (is_cut and len(row) > 1) or errors_in(row)
        may_be_note = options.notes != "keep" and (not is_faulty or notes.is_labelled(row))
        if may_be_note and (what := _kind_of_note(sample, row, used, place)):
            return self._note(row, line, what, notes.may_be_record(sample, row, used, place))
        if is_cut:
            cause = f"This row has only {len(row)} of {self._span} cells, and seems to be cut or broken. {_IF_RIGHT}"
        elif not (cause := self._fault(row, used, sample)):
            return True
        self._count += 1
        return self._reject(row, line, cause)

    def _total(self, row: Row, line: int, place: RowPosition, doubt: str) -> bool:
        """`doubt` says why it may be a record after all."""
        self._at_hand.end_group(place.at, is_total=True, is_sure=not doubt)
        choice = self._options.total_row
        if choice == "skip_unchecked" or (choice == "skip" and not doubt):
            return self._pass("of totals", line)
        return self._reject(row, line, doubt or _TOTAL)

    def _note(self, row: Row, line: int, what: str, may_be_record: bool) -> bool:
        choice = self._options.notes
        if choice == "skip_unchecked" or (choice == "skip" and not may_be_record):
            return self._pass("of notes", line)
        return self._reject(row, line, (_NOTE_OR_RECORD if may_be_record else _NO_RECORD).format(what))

    def _is_heading(self, row: Row, used: Sequence[int]) -> bool:
        """Whether it is the header again, as where files were joined, or a line of dashes."""
        cells = (text_at(row, column).lstrip("\ufeff").strip('"').casefold() for column in self._columns)
        return all(map(str.__eq__, cells, self._heading)) or notes.is_rule(row, used)

    def _is_other_heading(self, row: Row, used: Sequence[int]) -> bool:
        """The header of an appended file whose columns differ, or are in another order."""
        shared = {text_at(row, column).casefold() for column in used}.intersection(self._heading)
        return len(shared) > max(1, len(used) // 2) and not has_figures(row)

    def _fault(self, row: Row, used: Sequence[int], sample: RowSample) -> str:
        unnamed = next((column for column in used if column not in self._names), None)
        if unnamed is None and (self._options.notes == "keep" or not notes.is_shifted_right(sample, row, self._width)):
            return row.fault if isinstance(row, AnnotatedRow) else ""
        if unnamed is not None and unnamed < self._span:
            return f"Column {unnamed + 1} holds a value, but has no name in the header."
        too_many = f"This row has {counted(len(row) if unnamed is None else used[-1] + 1, 'cell')}, but "
        too_many += f"the header has only {self._span}." if self._header.line else f"the step names only {self._span}."
        return f"{too_many} {_IF_RIGHT}" if unnamed is None else too_many

    def _reject(self, row: Row, line: int, cause: str) -> bool:
        record = {name: row[column] if column < len(row) else self._empty for column, name in self._names.items()}
        for column in filled(row):
            if column not in self._names:
                record[free_name(f"column_{column + 1}", record)] = row[column]
        self._options.reject(record, Unreadable(cause, line, quote=quotation(row)))
        return False

    def _pass(self, what: str, line: int) -> bool:
        self._passed[what] += 1
        self._first_passed.setdefault(what, line)
        return False

    def report(self) -> None:
        for what, line in self._first_passed.items():
            more = self._passed[what] - 1
            self._options.tell(f"Rows {what} were passed over: line {line}{f' and {more:,} more' if more else ''}.")


def _kind_of_note(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> str:
    if notes.continues_header(sample, row, used, place):
        return "units or more of the header"
    return "a note or a footer" if notes.is_note(sample, row, used, place) else ""
