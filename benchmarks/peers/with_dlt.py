"""dlt, merging on the primary key. It is given lists of rows, large buffers and no compression."""

import csv
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from order import SOURCE, TARGET, mapped, timed

os.environ |= {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DATA_WRITER__BUFFER_MAX_ITEMS": "20000",
    "DATA_WRITER__DISABLE_COMPRESSION": "true",
}

import dlt

FIELDS = ["id", "customer", "total", "placed"]


@dlt.resource(name="orders_by_dlt", write_disposition="merge", primary_key="id")
def orders() -> Iterator[list[dict[str, object]]]:
    with Path(SOURCE).open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        records = (dict(zip(FIELDS, mapped(*row[:5]), strict=True)) for row in rows if row[5] != "cancelled")
        while batch := list(islice(records, 10_000)):
            yield batch


destination = dlt.destinations.sqlalchemy(f"sqlite:///{TARGET}")
pipeline = dlt.pipeline("orders", pipelines_dir=f"{TARGET}-dlt", destination=destination, dataset_name="main")
with timed():
    pipeline.run(orders())
