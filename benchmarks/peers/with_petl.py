"""petl, with one `rowmap`, which is faster than a conversion for each field."""

import petl
from by_row import JOBS
from order import SOURCE, timed
from upserting import SHAPE, upsert

field, test, mapped = JOBS[SHAPE]
with timed():
    kept = petl.fromcsv(SOURCE, encoding="utf-8").select(field, test)
    upsert(kept.rowmap(mapped, header=[], failonerror=True).data())
