"""What each peer for records is given, and the work that it does on one order."""

import csv
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from itertools import islice
from pathlib import Path

SOURCE, TARGET = sys.argv[1:3]
UPSERT = (
    "insert into orders values (?, ?, ?, ?) on conflict (id) do update "
    "set customer = excluded.customer, total = excluded.total, placed = excluded.placed"
)


def mapped(number: str, customer: str, price: str, quantity: str, placed: str) -> tuple[int, str, str, str]:
    """The date is cut up by position, which is several times faster than strptime."""
    day = date(int(placed[6:]), int(placed[3:5]), int(placed[:2]))
    return int(number), customer.upper(), str(Decimal(price) * int(quantity)), day.isoformat()


@contextmanager
def timed() -> Iterator[None]:
    """Prints the seconds, which leave out starting and importing, and the peak memory in MB."""
    began = time.perf_counter()
    yield
    seconds = time.perf_counter() - began
    # Not getrusage, whose peak is inherited from the process that started this one.
    [peak] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(seconds, int(peak) * 1024 / 10**6)


def typed_orders() -> list[tuple[int, str, Decimal, date]]:
    """For the peers that only write. TARGET is then a folder."""
    with Path(SOURCE).open(newline="") as file:
        rows = (mapped(*row[:5]) for row in islice(csv.reader(file), 1, None))
        return [(id, customer, Decimal(total), date.fromisoformat(day)) for id, customer, total, day in rows]
