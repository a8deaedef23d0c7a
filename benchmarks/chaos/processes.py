"""Finds the parts' own processes, through /proc."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from tests.support.servers import children


def below(pids: Iterable[int]) -> list[int]:
    return [child for pid in pids for child in children(pid)]


def named(pids: Iterable[int], part: str) -> list[int]:
    """By an argument, or by the name that a fork has taken."""
    return [
        pid for pid in pids if part in _read(pid, "cmdline").split("\0") or _read(pid, "comm") == f"tickwell-{part}\n"
    ]


def _read(pid: int, file: str) -> str:
    try:
        return Path(f"/proc/{pid}/{file}").read_text()
    except OSError:
        return ""


def connected(pids: Iterable[int], ports: Collection[int]) -> list[int]:
    """Those that hold a TCP connection from or to one of these ports."""
    if not ports:
        return []
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    sockets = {f"socket:[{row[9]}]" for row in rows if any(int(end[-4:], 16) in ports for end in row[1:3])}
    return [pid for pid in pids if not sockets.isdisjoint(_open_files(pid))]


def _open_files(pid: int) -> list[str]:
    files = []
    with suppress(OSError):
        for link in list(Path(f"/proc/{pid}/fd").iterdir()):
            with suppress(OSError):
                files.append(str(link.readlink()))
    return files
