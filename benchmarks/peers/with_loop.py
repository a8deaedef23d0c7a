"""A plain loop: the most that Python does with no framework, no checks and no history."""

import csv
import sqlite3
from pathlib import Path

from order import SOURCE, TARGET, UPSERT, mapped, timed

with timed(), Path(SOURCE).open(newline="") as file, sqlite3.connect(TARGET) as database:
    rows = csv.reader(file)
    next(rows)
    database.executemany(UPSERT, (mapped(*row[:5]) for row in rows if row[5] != "cancelled"))
