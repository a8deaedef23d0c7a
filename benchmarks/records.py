"""How fast records go through each step, on a real `serve`."""

from collections.abc import Iterator
from typing import Any

from benchmarks import orders
from tests.support.databases import scratch_database

READ = orders.STEPS[0]


def steps(*, peers: bool) -> None:
    """Each step alone, in records a second, at a usual size and at ten times that."""
    small, large = (dict(_rates(scale)) for scale in (1, 10))
    for name, (size, rate) in small.items():
        print(f"  {name:<34}{size:>9,}: {rate:>9,.0f}/s {large[name][0]:>11,}: {large[name][1]:>9,.0f}/s", flush=True)


def _rates(scale: int) -> Iterator[tuple[str, tuple[int, float]]]:
    with orders.workshop() as shop:

        def timed(name: str, size: int, flow: list[dict[str, Any]] | str) -> tuple[str, tuple[int, float]]:
            step = next(
                step
                for step in shop.run(flow if isinstance(flow, str) else shop.add(flow))["steps"]
                if step["id"] == "timed"
            )
            return name, (size, size / float(step["seconds"]))

        rows, keys, files = 10_000 * scale, 100_000 * scale, 1000 * scale
        for name, size in [("orders", rows), ("keys", keys)]:
            orders.write_orders(shop.inbox / f"{name}.csv", size)
        (shop.inbox / "many").mkdir()
        for number in range(files):
            (shop.inbox / "many" / f"{number}.csv").write_text(f"id,name\n{number},Name\n")
        shop.settle()
        shop.run(shop.add([READ]))  # so that no step is charged for what it imports

        for name, step in _shaping().items():
            yield timed(name, rows, [READ, {"id": "timed", "type": name, "from": "orders", **step}])

        for kind in ["sqlite", "postgresql", "mysql"]:
            with scratch_database(kind, shop.inbox) as sql:
                sql(orders.TABLE)
                shop.api.put("/connections/erp", sql.document())
                query = {"id": "timed", "type": "sql_query", "connection": "erp", "sql": "select * from orders"}
                shop.run(shop.add([query]))
                yield timed(f"sql_write, {kind}", rows, [*orders.STEPS[:3], orders.STEPS[3] | {"id": "timed"}])
                yield timed(f"sql_query, {kind}", rows, [query])

        formats = ["csv", "json", "jsonl", "xml", "xlsx"]
        for kind in formats:
            write = {
                "id": "timed",
                "type": "write_file",
                "from": "orders",
                "connection": "inbox",
                "path": f"out.{kind}",
            }
            yield timed(f"write_file, {kind}", rows, [READ, write])
        shop.settle()
        for kind in formats:
            yield timed(f"read_files, {kind}", rows, [READ | {"id": "timed", "pattern": f"out.{kind}"}])

        changed = shop.add(
            [READ | {"pattern": "keys.csv"}, {"id": "timed", "type": "only_changed", "from": "orders", "key": ["id"]}]
        )
        yield timed("only_changed, all new", keys, changed)
        yield timed("only_changed, none new", keys, changed)

        yield timed("read_files, small files", files, [READ | {"id": "timed", "pattern": "many/*.csv"}])
        copy = {
            "id": "timed",
            "type": "copy_files",
            "connection": "inbox",
            "pattern": "many/*.csv",
            "to": "inbox",
            "folder": "copies",
        }
        yield timed("copy_files, all new", files, copying := shop.add([copy]))
        yield timed("copy_files, none new", files, copying)


def _shaping() -> dict[str, dict[str, Any]]:
    return {
        "filter": {"where": orders.STEPS[1]["where"]},
        "map": {"fields": orders.STEPS[2]["fields"]},
        "sort": {"by": ["customer"]},
        "expand": {"field": "status"},
        "lookup": {"in": "orders", "match": {"id": "id"}},
        "summarize": {"by": ["placed"], "totals": {"orders": "count"}},
        "for_each": {"steps": [{"id": "inner", "type": "message", "text": "{{ row.id }}"}]},
    }
