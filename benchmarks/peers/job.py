"""What each scheduling peer is given, and the job that it runs: the counterpart of one `message` step."""

import json
import os
import time
from pathlib import Path

DATABASE_URL = os.environ["BENCHMARK_DATABASE_URL"]
FOLDER = Path(os.environ["BENCHMARK_FOLDER"])

_log = os.open(FOLDER / "started", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def due_times() -> list[int]:
    """One for each schedule, in seconds since 1970."""
    return json.loads((FOLDER / "due").read_text())


def ready() -> None:
    (FOLDER / "ready").touch()


def job(due: int) -> None:
    os.write(_log, f"{due} {time.time()}\n".encode())
