"""The job that the benchmarks of records share: orders from CSV, through filter and map, into a database."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from console.flows.storage.file_stability import STILL_SECONDS
from tests.support.installation import Installation
from tests.support.servers import children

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


class Workshop:
    """A real `serve`, with a folder as the connection `inbox`."""

    def __init__(self, installation: Installation, inbox: Path) -> None:
        self.inbox, self.numbers = inbox, count()
        self.peak_megabytes = 0.0  # the most that the last run's process had resident, shared pages included
        self.api, self.serve = installation.administrator(), installation.serve()
        self.api.put("/connections/inbox", {"type": "folder", "path": str(inbox)})

    def add(self, steps: list[dict[str, Any]]) -> str:
        path = f"/integrations/FLOW_{next(self.numbers)}"
        self.api.put(path, {"name": "Benchmark", "steps": steps})
        self.api.post(f"{path}/activate")
        return path

    def run(self, path: str) -> dict[str, Any]:
        run = self.api.post(f"{path}/runs")
        self.peak_megabytes = 0
        while not run["finished_at"]:
            for _ in range(5):
                time.sleep(0.05)
                self._note_peak()
            run = self.api.get(f"/runs/{run['id']}")
        if run["status"] != "succeeded":
            sys.exit(f"The run ended as {run['status']}. {run['reason']}")
        return run

    def settle(self) -> None:
        """A file that has only just been written is watched before it is taken, which is not what is measured."""
        time.sleep(STILL_SECONDS + 0.5)

    def _note_peak(self) -> None:
        """While it runs, because a child that has used much memory ends with its run."""
        fork_servers = [pid for part in children(self.serve.pid) for pid in children(part)]
        for child in [pid for fork_server in fork_servers for pid in children(fork_server)]:
            with suppress(OSError, IndexError):
                kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{child}/status").read_text())[0]
                self.peak_megabytes = max(self.peak_megabytes, int(kilobytes) * 1024 / 10**6)


@contextmanager
def workshop() -> Iterator[Workshop]:
    with TemporaryDirectory() as folder:
        (inbox := Path(folder, "inbox")).mkdir()
        installation = Installation(Path(folder, "home"))
        try:
            yield Workshop(installation, inbox)
        finally:
            installation.kill()


def seconds_of(run: dict[str, Any]) -> float:
    return (datetime.fromisoformat(run["finished_at"]) - datetime.fromisoformat(run["started_at"])).total_seconds()
