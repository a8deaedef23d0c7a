"""The sample's target: a folder whose files can be looked at without leaving the browser."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from console.common.errors import NotFound
from console.installation import home

SHOWN = 50
SHOWN_CHARACTERS = 20_000


class WrittenFile(NamedTuple):
    written_at: datetime
    name: str
    size: int


def folder() -> Path:
    return home.sample_folder() / "outbox"


def newest() -> list[WrittenFile]:
    found = [(path.name, path.stat()) for path in _files()]
    files = [WrittenFile(datetime.fromtimestamp(stat.st_mtime, UTC), name, stat.st_size) for name, stat in found]
    return sorted(files, reverse=True)[:SHOWN]


def text_of(name: str) -> str:
    if folder() / name not in _files():
        raise NotFound(f"The sample's folder has no file called “{name}”.")
    with (folder() / name).open(encoding="utf-8", errors="replace") as file:
        return file.read(SHOWN_CHARACTERS)


def _files() -> list[Path]:
    return [path for path in folder().glob("[!.]*") if path.is_file() and not path.is_symlink()]
