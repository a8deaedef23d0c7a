"""Where Tickwell keeps its own files. This library reads no settings, so the application tells it at start-up."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class OwnFiles(NamedTuple):
    home: Path
    database: str  # the SQLite file, or empty when the database is a server


_locate: Callable[[], OwnFiles] | None = None


def configure(locate: Callable[[], OwnFiles]) -> None:
    global _locate
    _locate = locate


def locate() -> OwnFiles:
    """Raises until it is configured, so that no path is allowed for want of knowing which ones to protect."""
    if _locate is None:
        raise RuntimeError("Call own_files.configure() before using a connection that reaches files.")
    return _locate()
