"""petl, with one `rowmap`, which is faster than a conversion for each field. It has no upsert, so sqlite3 does that."""

import sqlite3

import petl
from order import SOURCE, TARGET, UPSERT, mapped, timed

with timed(), sqlite3.connect(TARGET) as database:
    kept = petl.fromcsv(SOURCE).selectne("status", "cancelled")
    rows = kept.rowmap(lambda row: mapped(*tuple(row)[:5]), ["id", "customer", "total", "placed"], failonerror=True)
    database.executemany(UPSERT, rows.data())
