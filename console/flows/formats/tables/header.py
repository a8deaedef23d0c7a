"""Finds the header among a table's first rows, and names the columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from console.flows.formats.base import MAX_COLUMNS, Unreadable
from console.flows.formats.tables.cells import Row, column_letters, errors_in, filled, has_figures, merges_in, text_at
from console.flows.formats.tables.first_row import (
    has_usual_names,
    is_evidently_header,
    is_likely_header,
    looks_like_data,
)
from console.flows.formats.tables.options import NO_HEADER, TableReadOptions
from console.flows.records.results import OpenQuestion
from console.flows.records.values import clipped

_MAY_BE_TITLE = "This may be a title above line {}, or the header{}. Set the header row, under More options."


class NumberedRow(NamedTuple):
    row: Row
    number: int


class Header(NamedTuple):
    names: dict[int, str]  # by column
    cells: Row  # as the file has them
    line: int  # 0 if the file has none
    height: int  # how many filled rows it takes up, with the titles above it


def find_header(top: Sequence[NumberedRow], options: TableReadOptions) -> Header:
    """`top` holds the first filled rows, from the header row on if that is set."""
    if options.columns and not options.header_row:
        return Header(_distinct(dict(enumerate(options.column_names))), options.column_names, 0, 0)
    titles = 0 if options.header_row else _titles(top)
    cells, line = top[titles]
    if len(cells) > MAX_COLUMNS:
        raise Unreadable(f"There are more than {MAX_COLUMNS:,} columns.", line)
    if errors_in(cells) and not options.columns:
        raise Unreadable("A column's name is an error. Fix it in the workbook.", line, quote=quotation(cells))
    tiers = _tiers(top[titles:])
    below = [row for row, _ in top[titles + len(tiers) :]]
    if not options.header_row and len(tiers) == 1 and (doubt := _doubt(top[titles:], options)):
        raise Unreadable(doubt, line, quote=quotation(cells))
    if titles:
        options.tell(f"The title above line {line} was passed over.")
    names = dict(enumerate(options.column_names)) or _names(tiers)
    if below and list(names) == list(range(1, len(names) + 1)) and text_at(below[0], 0):
        names = {0: "column_1"} | names  # row labels, which statistics programs save without a name
    return Header(_distinct(names), tiers[-1], top[titles + len(tiers) - 1].number, titles + len(tiers))


def _doubt(top: Sequence[NumberedRow], options: TableReadOptions) -> str:
    """A record that is taken for the header is lost, so something must show that it is none."""
    (first, line), below = top[0], [row for row, _ in top[1:]]
    advice = (
        "If the file has no header, name its columns under More options. "
        f"If this is the header, set the header row to {line}."
    )
    if looks_like_data(first, below):
        return f"This row looks like a record, not a header. {advice}"
    if is_evidently_header(first, below):
        return ""
    if is_expected := options.expects([text_at(first, column) for column in filled(first)], bool(below)):
        return ""
    if is_expected is None and (not below or is_likely_header(first, below)):
        options.ask(_question(top))
        return ""
    if below and not has_figures(below[0]) and has_usual_names(below[0], below[1:]):
        return _MAY_BE_TITLE.format(top[1].number, "")
    return f"Nothing shows whether this row is the header or a record. {advice}"


def _question(top: Sequence[NumberedRow]) -> OpenQuestion:
    (first, line), width = top[0], max(filled(row)[-1] + 1 for row, _ in top)
    return OpenQuestion(
        f"Is line {line} the header? It reads: {clipped(quotation(first), 200)}",
        {"Yes, it names the columns": {"header_row": line}, "No, it is a record": without_header(width)},
    )


def without_header(width: int) -> dict[str, Any]:
    """The settings for a table that has none, with names that will do until someone gives better ones."""
    return {"header_row": NO_HEADER, "columns": [f"Column {column_letters(at)}" for at in range(width)]}


def quotation(row: Row) -> str:
    return " | ".join(str(row[column]) for column in filled(row))


def _distinct(names: dict[int, str]) -> dict[int, str]:
    """A second `phone` is `phone_2`, or the next that no column has."""
    taken, counts, distinct = {name.casefold() for name in names.values()}, dict[str, int](), {}
    for column, name in names.items():
        distinct[column] = name
        if name in counts:
            while distinct[column].casefold() in taken:
                counts[name] += 1
                distinct[column] = f"{name}_{counts[name]}"
            taken.add(distinct[column].casefold())
        counts.setdefault(name, 1)
    return distinct


# Titles


def count_titles(rows: Sequence[Row]) -> int:
    """How many rows of one cell stand above what looks like a table."""
    position = next((position for position, row in enumerate(rows) if len(filled(row)) > 1), 0)
    table = rows[position:]
    return position if position and sum(len(row) > 1 for row in table) * 2 > len(table) else 0


def _titles(top: Sequence[NumberedRow]) -> int:
    titles = count_titles([row for row, _ in top])
    if titles and _heads_labelled_column(top[titles - 1 :]):
        return titles - 1
    if titles and not _is_surely_header(top, titles):
        doubt = _MAY_BE_TITLE.format(top[titles].number, " of one column")
    elif not titles and _may_be_wide_title(top):
        doubt = _MAY_BE_TITLE.format(top[1].number, "")
    else:
        return titles
    raise Unreadable(doubt, top[0].number, quote=quotation(top[0].row))


def _heads_labelled_column(top: Sequence[NumberedRow]) -> bool:
    """`,amount` right above `0,12.5` is how statistics programs save one column with its row labels."""
    (name, line), (first, next_line) = top[:2]
    is_shaped = filled(name) == [1] and filled(first) == [0, 1] and next_line == line + 1
    return is_shaped and looks_like_data(first, [row for row, _ in top[2:]])


def _may_be_wide_title(top: Sequence[NumberedRow]) -> bool:
    """“Prices, January” has as many cells as `sku,price`. It stands apart, over a row of words that heads figures."""
    if len(top) < 3 or top[1].number - top[0].number == 1 or top[2].number - top[1].number > 1:
        return False
    (second, _), (third, _) = top[1:3]
    return len(filled(second)) >= len(filled(third)) and not has_figures(second) and has_figures(third)


def _is_surely_header(top: Sequence[NumberedRow], position: int) -> bool:
    """What looks like a title may be the header of a single column, whose first record must not be lost."""
    (title, title_line), (header, line) = top[position - 1], top[position]
    below = [row for row, _ in top[position + 1 :]]
    if looks_like_data(header, below):
        return False
    stands_apart = line > title_line + 1 or len(title) > 1 or bool(merges_in(title))
    return stands_apart or any(map(has_figures, below)) or has_usual_names(header, below)


# Headers in merged cells


def _tiers(top: Sequence[NumberedRow]) -> list[Row]:
    """The header's rows. It has several where merged cells group its columns: Q1 over Units and Amount."""
    tiers = [top[0].row]
    for (upper, line), (lower, next_line) in pairwise(top):
        if not (merges := merges_in(upper)):
            break
        reaches_down = any(merge.bottom >= next_line for merge in merges)
        groups = {merge.left for merge in merges if len(filled(lower[merge.left : merge.right + 1])) > 1}
        only_groups = bool(groups) and all(at in groups or not text_at(lower, at) for at in filled(upper))
        if not (reaches_down or (only_groups and next_line == line + 1 and not has_figures(lower))):
            break
        tiers.append(lower)
    return tiers


def _names(tiers: Sequence[Row]) -> dict[int, str]:
    """The lowest row names a column. Those above it go in front of a name that several columns have."""
    if len(tiers) == 1 and not merges_in(tiers[0]):
        return {at: text_at(tiers[0], at) for at in filled(tiers[0])}
    columns = {column for row in tiers for column in filled(row)}
    columns |= {merge.left for merge in merges_in(tiers[0]) if merge.value is not None}
    parts = {at: list(dict.fromkeys(filter(None, (_shown_at(row, at) for row in tiers)))) for at in sorted(columns)}
    uses = Counter(words[-1] for words in parts.values() if words)
    return {at: words[-1] if uses[words[-1]] == 1 else " ".join(words) for at, words in parts.items() if words}


def _shown_at(row: Row, column: int) -> str:
    merged = [merge.value for merge in merges_in(row) if merge.left <= column <= merge.right]
    return text_at(row, column) or text_at(merged, 0)
