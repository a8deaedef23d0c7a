"""Which columns tell one of a file's rows from another."""

from collections.abc import Sequence
from itertools import product

from console.common.wording import counted
from schedules.gallery.from_file.profile import FileColumn
from schedules.gallery.from_file.readings import identifies

MOST_TRIED = 8


def suggest(columns: Sequence[FileColumn]) -> list[str]:
    """A name or an amount may differ in every row by chance, and a later row would then replace another. So only a
    column that is called an id or a code is suggested: alone, or with a second such, a line's number or a date.
    """
    ids = [each for each in columns if identifies(each.name)][:MOST_TRIED]
    seconds = [each for each in columns if _is_date(each) or each.name.lower() in ("line", "position", "pos", "item")]
    keys: list[Sequence[FileColumn]] = [[each] for each in ids[:1]]
    keys += [pair for pair in product(ids[:1], [*ids[1:], *seconds[:MOST_TRIED]]) if pair[0] is not pair[1]]
    # If the first id is repeated and a later one is not, the later one is the row's own.
    keys[1:1] = [[each] for each in ids[1:]]
    return next(([each.name for each in key] for key in keys if not fault(key)), [])


def fault(key: Sequence[FileColumn]) -> str:
    """What would go wrong with this file's rows. Empty if nothing would."""
    rows = list(zip(*(each.codes for each in key), strict=True))
    if empty := sum(0 in row for row in rows):
        return f"The key is empty in {counted(empty, 'row')} of this file, which will be set aside."
    if repeated := len(rows) - len(set(rows)):
        return (
            f"This key is repeated in {counted(repeated, 'row')} of this file. Rows that share a key and differ "
            "will be set aside, so add a column to it if they are all meant to be loaded."
        )
    return ""


def _is_date(column: FileColumn) -> bool:
    typing = column.typing
    chosen = typing.rivals or [fit for fit in typing.fits if fit.reading.key == typing.proposed]
    return chosen[-1].reading.kind in ("date", "datetime")
