"""dlt: ConnectorX reads Arrow tables, Arrow does the map, and uncompressed CSV is loaded by COPY and merged."""

import os
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from order import SOURCE, TARGET, timed

os.environ |= {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "RUNTIME__LOG_LEVEL": "ERROR",
    "DATA_WRITER__DISABLE_COMPRESSION": "true",
}
os.environ["DESTINATION__POSTGRES__CREDENTIALS__PASSWORD"] = urlsplit(TARGET).password or "none"  # it insists on one

import connectorx
import dlt
import pyarrow as pa
import pyarrow.compute as pc


@dlt.resource(primary_key="id", write_disposition={"disposition": "merge", "strategy": "upsert"})
def target(query: str) -> Iterator[pa.Table]:
    rows = connectorx.read_sql(SOURCE, query, return_type="arrow")
    total = pc.multiply(rows["price"].cast(pa.decimal128(10, 2)), rows["quantity"].cast(pa.decimal128(10, 0)))
    yield pa.table(
        {
            "id": rows["id"].cast(pa.int64()),
            "customer": pc.utf8_upper(rows["customer"]),
            "total": total.cast(pa.decimal128(14, 2)),
            "placed": rows["placed"],
            "changed": rows["changed"],
        }
    )


with TemporaryDirectory() as folder:
    destination = dlt.destinations.postgres(TARGET, create_indexes=False)
    pipeline = dlt.pipeline("orders", pipelines_dir=folder, destination=destination, dataset_name="public")
    pipeline.run(target("select * from source where id = 2"), loader_file_format="csv")  # it makes its own tables once
    with timed():
        pipeline.run(target("select * from source"), loader_file_format="csv")
