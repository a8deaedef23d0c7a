"""A disk for the database that can be filled."""

import resource
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class Disk:
    """A small tmpfs where one may be mounted. Otherwise a plain folder, and a limit on the size of files stands in."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir()

    def __enter__(self) -> "Disk":
        mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "tmpfs", self.path], capture_output=True)
        self.is_mounted = mounting.returncode == 0
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_mounted:
            shutil.copytree(self.path, self.path.with_suffix(".kept"), ignore_dangling_symlinks=True)  # to look into
            subprocess.run(["umount", "--lazy", self.path], check=True)

    def __str__(self) -> str:
        return "a tmpfs" if self.is_mounted else "RLIMIT_FSIZE"

    @contextmanager
    def full(self, writers: Callable[[], list[int]]) -> Iterator[None]:
        ballast = self.path / "ballast"
        if self.is_mounted:
            with ballast.open("wb", buffering=0) as file, suppress(OSError):
                while True:
                    file.write(bytes(1_000_000))
        else:
            _limit(writers(), 0)
        try:
            yield
        finally:
            if self.is_mounted:
                ballast.unlink()
            else:
                _limit(writers(), resource.RLIM_INFINITY)


def _limit(pids: list[int], size: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
