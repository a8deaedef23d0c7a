"""How fast a real `serve` joins and combines records, and what `repeat` and `transaction` cost."""

from collections.abc import Iterator
from typing import Any

from benchmarks import orders
from tests.support.databases import scratch_database

SIZES = (10_000, 1_000_000)
READ = orders.STEPS[0]
LOOKUP = {"id": "timed", "type": "lookup", "from": "orders", "in": "orders", "match": {"id": "id"}}


def joins(*, peers: bool) -> None:
    """Each step alone, in records of the file a second, with the run's peak memory."""
    for size in SIZES:
        with orders.workshop() as shop, scratch_database("sqlite", shop.inbox) as sql:
            orders.write_orders(shop.inbox / "orders.csv", size)
            sql("create table heads (id integer, customer text, total decimal(12, 2), placed date)")
            sql("create table lines (id integer, customer text, total decimal(12, 2), placed date)")
            shop.api.put("/connections/erp", sql.document())
            shop.settle()
            for name, steps in _jobs():
                flow = shop.add([READ | {"only_new": False}, *steps])
                for _ in range(2 if size == SIZES[0] else 1):  # so that a short one is not charged for its imports
                    timed = next(step for step in shop.run(flow)["steps"] if step["id"] == "timed")
                rate = size / float(timed["seconds"])
                print(f"  {name:<34}{size:>10,}: {rate:>9,.0f}/s {shop.peak_megabytes:>5.0f} MB", flush=True)


def _jobs() -> Iterator[tuple[str, list[dict[str, Any]]]]:
    leftovers = {"id": "left", "type": "combine", "from": ["timed.unmatched", "timed.unused"]}
    yield "lookup, all into a list", [LOOKUP | {"if_several": "all", "into": "lines"}]
    yield "lookup, once, with leftovers", [orders.STEPS[1], LOOKUP | {"in": "kept", "once": True}, leftovers]
    yield (
        "combine, with itself filtered",
        [orders.STEPS[1], {"id": "timed", "type": "combine", "from": ["orders", "kept"]}],
    )
    repeat = {"id": "timed", "type": "repeat", "steps": [orders.STEPS[1]], "until": "{{ kept.count > 0 }}"}
    yield "repeat, one turn of a filter", [repeat]
    write = {"type": "sql_write", "from": "rows", "connection": "erp"}
    writes = [write | {"id": table, "table": table} for table in ("heads", "lines")]
    transaction = {"id": "timed", "type": "transaction", "connection": "erp", "steps": writes}
    yield "transaction, two SQLite inserts", [orders.STEPS[2] | {"from": "orders"}, transaction]
