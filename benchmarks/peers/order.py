"""What each peer for records is given, and how it is timed."""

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
        return [
            (int(id), customer.upper(), Decimal(price) * int(quantity), date(*map(int, placed.split("/")[::-1])))
            for id, customer, price, quantity, placed, _ in islice(csv.reader(file), 1, None)
        ]
