"""A database and folders that Tickwell makes in its home folder, for someone who has none to connect to yet."""

from pathlib import Path
from typing import Literal

from django.conf import settings

from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.errors import Conflict
from console.connections.models import Connection
from console.installation import home
from runs.operations.connections import editing

Purpose = Literal["database", "inbox", "outbox"]

NAMES: dict[Purpose, str] = {"database": "Local database", "inbox": "Local inbox", "outbox": "Local outbox"}


def code_of(purpose: Purpose) -> str:
    return f"{home.LOCAL}_{purpose}"


def is_offered(purpose: Purpose, user: User) -> bool:
    """Only an embedded installation's workers are sure to share the home folder, and only its backups hold it."""
    is_made = Connection.objects.filter(code__iexact=code_of(purpose)).exists()
    return settings.EMBEDDED and user.may(Ability.ADMINISTER) and not is_made


def make(purpose: Purpose, *, by: User) -> Connection:
    """Anything that is there from an earlier connection is kept."""
    by.require(Ability.ADMINISTER)
    if not settings.EMBEDDED:
        raise Conflict("Workers may be on other machines, and so can't share a file on this one. Add a connection.")
    try:
        document = _database(home.local_database()) if purpose == "database" else _folder(home.local_folder() / purpose)
    except OSError as error:
        raise Conflict(f"It could not be made in {home.local_folder()}: {error.strerror}.") from None
    return editing.save(code_of(purpose), document | {"name": NAMES[purpose]}, by=by, replace=False)


def _database(file: Path) -> dict[str, str]:
    file.parent.mkdir(exist_ok=True)
    file.touch()  # to SQLite, an empty file is an empty database
    return {"type": "database", "url": f"sqlite:///{file}"}


def _folder(path: Path) -> dict[str, str]:
    path.mkdir(parents=True, exist_ok=True)
    return {"type": "folder", "path": str(path)}
