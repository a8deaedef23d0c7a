"""Temporary files. They may hold keys and be as large as the database, so they are removed even after a crash."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from django.core.files import locks

PREFIX = ".tickwell-"


@contextmanager
def file_in(folder: Path) -> Iterator[Path]:
    """Only its owner can read it, and it is gone afterwards unless it was renamed."""
    with _name_in(folder) as path:
        path.touch(mode=0o600, exist_ok=False)
        yield path


@contextmanager
def folder_in(folder: Path) -> Iterator[Path]:
    with _name_in(folder) as path:
        path.mkdir(mode=0o700)
        yield path


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """An atomic write: a private file that appears whole or not at all, even if the power fails."""
    with file_in(path.parent) as draft:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    sync(path.parent)


def sync(folder: Path) -> None:
    with suppress(PermissionError):  # Windows can't open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _name_in(folder: Path) -> Iterator[Path]:
    """A temporary name with a lock file. The lock ends with its process, so unlocked leftovers can be removed."""
    for other in folder.glob(f"{PREFIX}*.lock"):
        with suppress(OSError), other.open("r+") as file:  # it may be another user's, or have just gone
            if locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
                _remove(other)
    descriptor, name = mkstemp(dir=folder, prefix=PREFIX, suffix=".lock")
    try:
        with os.fdopen(descriptor) as file:
            with suppress(OSError):  # where a shared drive has no locks, nobody clears up either
                locks.lock(file, locks.LOCK_SH)
            yield Path(name).with_suffix(".part")
    finally:
        _remove(Path(name))


def _remove(lock: Path) -> None:
    for path in [*lock.parent.glob(f"{glob.escape(lock.stem)}.part*"), lock]:  # with SQLite's journals
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
