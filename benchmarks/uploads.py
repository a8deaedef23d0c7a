"""Times uploads, and shows that memory does not grow with them: `python -m benchmarks.uploads`. It needs Linux."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import django

SIZES_MB = [0.01, 10, 99.9]
HEADER, LINE = b"Order no,Customer,Ordered,Amount\n", b"%08d,Dunmore Steel and Sons of the North,13/04/2027,1234.50\n"
LOAD = {
    "name": "Load",
    "parameters": [{"name": "file", "type": "file"}],
    "steps": [{"id": "rows", "type": "read_files", "content": "{{ params.file }}"}],
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    print("| MB | Submit, s | Run, s | Start from a file, s | Peak MB: web server | worker | largest child |")
    print("|---|---|---|---|---|---|---|")
    for size in SIZES_MB:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {size} | {' | '.join(_measure(Path(folder), size))} |")


def _measure(folder: Path, megabytes: float) -> list[str]:
    from tests.support.installation import eventually, migrated

    file, rows = folder / "orders.csv", int(megabytes * 10**6 / len(LINE % 0))
    with file.open("wb") as out:
        out.write(HEADER)
        out.writelines(LINE % number for number in range(rows))
    with migrated(folder / "home") as installation:
        worker, web, api = installation.start("engine"), installation.serve("web"), installation.administrator()
        api.put("/integrations/LOAD", LOAD)
        api.post("/integrations/LOAD/activate")
        submitting, run = _upload(api, "/integrations/LOAD/runs", file)
        eventually(lambda: api.get(f"/runs/{run['id']}")["finished_at"], 300)
        [step] = api.get(f"/runs/{run['id']}")["steps"]
        assert step["records"] == rows, step
        proposing, _ = _upload(api, "/from-file", file)
        child = max(map(_peak, [*_descendants(web.pid), *_descendants(worker.pid)]))
        peaks = [_peak(web.pid), _peak(worker.pid), child]
        installation.log.unlink()
    return [f"{seconds:.2f}" for seconds in (submitting, step["seconds"], proposing)] + list(map(str, peaks))


def _upload(api: Any, path: str, file: Path) -> tuple[float, Any]:
    began = time.perf_counter()
    with file.open("rb") as content:
        reply = api.client.post(f"/api/v1{path}", files={"file": content}, timeout=120)
    return time.perf_counter() - began, reply.raise_for_status().json()


def _descendants(pid: int) -> list[int]:
    children = [int(each) for file in Path(f"/proc/{pid}/task").glob("*/children") for each in file.read_text().split()]
    return [*children, *(below for child in children for below in _descendants(child))]


def _peak(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024


if __name__ == "__main__":
    main()
