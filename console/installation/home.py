"""The home folder: what is in it, and who is using it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import locks

from console.common.errors import Conflict
from console.connectors.sftp.declaration import HELD

LOCAL = "local"
# Those that Tickwell makes for connections, whose codes start with the folder's name and _.
OWN_FOLDERS = ("sample", LOCAL)
BACKED_UP = (*OWN_FOLDERS, HELD)


def database_file() -> Path:
    return Path(str(settings.DATABASES["default"]["NAME"]))


def sample_folder() -> Path:
    return settings.HOME / "sample"


def sample_database() -> Path:
    return sample_folder() / "suppliers.sqlite3"


def local_folder() -> Path:
    return settings.HOME / LOCAL


def local_database() -> Path:
    return local_folder() / "data.sqlite3"


def moved_marker() -> Path:
    return settings.HOME / "moved-to-postgresql"


def restoring_marker() -> Path:
    return settings.HOME / "restore-unfinished"


def refuse_if_half_restored() -> None:
    """Its schedules may not have been paused yet."""
    if restoring_marker().exists():
        raise Conflict(f"A restore to {settings.HOME} was interrupted. Run `tickwell restore` again.")


def refuse_if_empty() -> None:
    """For commands that would otherwise make an empty installation, work on that, and report success."""
    if settings.EMBEDDED and not database_file().exists():
        raise Conflict(f"There is no installation in {settings.HOME}. Set TICKWELL_HOME to the folder that holds it.")


def refuse_if_moved() -> None:
    """The copy that was left behind would fire every schedule a second time."""
    if settings.EMBEDDED and moved_marker().exists():
        raise Conflict(
            f"This installation has moved to PostgreSQL ({moved_marker().read_text()}). Set TICKWELL_DATABASE_URL to "
            f"it. To go back to the embedded database as it was before the move, delete {moved_marker()}."
        )


@contextmanager
def using(*, shared: bool) -> Iterator[None]:
    """A lock on the home folder: shared for most commands, exclusive for one that replaces the database or keys."""
    if not settings.EMBEDDED:
        yield
        return
    with _lock_file("use.lock") as file:
        if not locks.lock(file, (locks.LOCK_SH if shared else locks.LOCK_EX) | locks.LOCK_NB):
            raise Conflict(
                f"A restore, upgrade, move or change of keys is under way in {settings.HOME}. Try again when it ends."
                if shared
                else f"Tickwell is running from {settings.HOME}. Stop it first."
            )
        yield


@contextmanager
def serving() -> Iterator[None]:
    with _lock_file("serve.lock") as file:
        if not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
            raise Conflict(f"Tickwell is already running from {settings.HOME}. For a second one, set TICKWELL_HOME.")
        yield


def _lock_file(name: str) -> IO[str]:
    file = (settings.HOME / name).open("a+")
    os.set_inheritable(file.fileno(), True)  # `serve` goes on as another program, which must keep the lock
    return file
