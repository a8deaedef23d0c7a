"""The ceiling: rows that are ready in memory, in statements of 500."""

import csv
from itertools import chain
from pathlib import Path

from by_row import JOBS
from order import SOURCE, timed
from upserting import SHAPE, upsert

AT_ONCE = 500

field, test, mapped = JOBS[SHAPE]
with Path(SOURCE).open(newline="", encoding="utf-8") as file:
    reader = csv.reader(file)
    tested = next(reader).index(field)
    rows = [mapped(row) for row in reader if test(row[tested])]
statements = [list(chain(*rows[start : start + AT_ONCE])) for start in range(0, len(rows), AT_ONCE)]
with timed():
    upsert(statements, AT_ONCE)
