"""A million rows from CSV through filter and map into a database, in a real `serve`.

    python -m benchmarks.million_rows [--rows N] [--database sqlite|postgresql|mysql]

It needs Linux, whose kernel records each process's peak resident memory. The sum of those peaks counts shared
libraries once for each process, so it is an upper bound. The database is a scratch one, as in the tests. It exits
with 1 if the engine, which is the process that does the work, reaches 200 MB.
"""

import argparse
import os
import re
import sys
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import django

GOAL_MB = 200
STEPS = [
    {"id": "orders", "type": "read_files", "connection": "inbox", "pattern": "orders.csv"},
    {"id": "kept", "type": "filter", "from": "orders", "where": "row.status != 'cancelled'"},
    {
        "id": "rows",
        "type": "map",
        "from": "kept",
        "fields": {
            "id": "{{ row.id | int }}",
            "customer": "{{ row.customer | upper }}",
            "total": "{{ row.price | number * row.quantity | int }}",
            "placed": "{{ row.placed | date('DD/MM/YYYY') }}",
        },
    },
    {"id": "written", "type": "sql_write", "from": "rows", "connection": "erp", "table": "orders", "key": ["id"]},
]
TABLE = "create table orders (id integer primary key, customer varchar(60), total decimal(12, 2), placed date)"


def write_orders(path: Path, rows: int) -> int:
    """Returns how many of them the filter lets through."""
    with path.open("w") as file:
        file.write("id,customer,price,quantity,placed,status\n")
        for n in range(rows):
            placed, status = f"{n % 28 + 1:02}/{n % 12 + 1:02}/{2000 + n % 27}", "open" if n % 100 else "cancelled"
            file.write(
                f'{n},"Customer {n * 7919 % 100_003}, Ltd",{n % 9973}.{n % 97:02},{n % 9 + 1},{placed},{status}\n'
            )
    return rows - len(range(0, rows, 100))


def peaks(serve: int) -> dict[str, float]:
    """In MB of a million bytes, for `serve` and for each process that it started."""
    children = Path(f"/proc/{serve}/task/{serve}/children").read_text().split()
    found = {}
    for process in (Path("/proc", str(pid)) for pid in [serve, *children]):
        [name] = {"serve", "web", "engine"} & set((process / "cmdline").read_text().split("\0"))
        found[name] = int(re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0]) * 1024 / 10**6
    return found


def run_once(api: Any) -> dict[str, Any]:
    run = api.post("/integrations/ORDERS/runs")
    while not run["finished_at"]:
        time.sleep(0.5)
        run = api.get(f"/runs/{run['id']}")
    if run["status"] != "succeeded":
        sys.exit(f"The run ended as {run['status']}. {run['reason']}")
    return run


def measure(folder: Path, rows: int, kind: str) -> dict[str, float]:
    from tests.support.databases import scratch_database
    from tests.support.installation import Installation

    (inbox := folder / "inbox").mkdir()
    expected = write_orders(inbox / "orders.csv", rows)
    with scratch_database(kind, inbox) as sql, Installation(folder / "home") as installation:
        sql(TABLE)
        api, serve = installation.administrator(), installation.serve()
        api.put("/connections/inbox", {"type": "folder", "path": str(inbox)})
        api.put("/connections/erp", sql.document())
        api.put("/integrations/ORDERS", {"name": "Orders", "steps": STEPS})
        api.post("/integrations/ORDERS/activate")
        run = run_once(api)
        found = peaks(serve.pid)
        serve.terminate()
        serve.wait()
        if (written := sql("select count(*) from orders")[0][0]) != expected:
            sys.exit(f"The table has {written:,} rows, and should have {expected:,}.")
    seconds = (datetime.fromisoformat(run["finished_at"]) - datetime.fromisoformat(run["started_at"])).total_seconds()
    print(f"{rows:,} rows read and {written:,} written to {kind} in {seconds:.1f} s")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql", "mysql"], default="sqlite")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        # The tests' support imports Django's models, which must not touch a real installation's home.
        os.environ |= {"DJANGO_SETTINGS_MODULE": "console.settings", "TICKWELL_HOME": f"{folder}/unused"}
        django.setup()
        found = measure(Path(folder), options.rows, options.database)
    for name, megabytes in (found | {"all together": sum(found.values())}).items():
        print(f"{name:<14}{megabytes:6.0f} MB")
    return int(found["engine"] >= GOAL_MB)


if __name__ == "__main__":
    sys.exit(main())
