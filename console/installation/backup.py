"""A backup is a zip file: a manifest, the embedded database, both keys, and the folders that Tickwell made."""

import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from django.conf import settings
from django.utils import timezone
from pydantic import BaseModel

from console.audit import trail
from console.common.errors import Conflict
from console.installation import home, schema, scratch
from console.installation.keys import Key

FORMAT = 1
MANIFEST = "tickwell-backup.json"
DATABASE = "tickwell.sqlite3"


class Manifest(BaseModel):
    format: int
    made_at: datetime
    home: str  # the connections that Tickwell made point into it
    modified_ns: dict[str, int] = {}  # by name. Runs know a file by its exact time, which a zip rounds


def require_embedded() -> None:
    if not settings.EMBEDDED:
        raise Conflict(
            "This installation is on PostgreSQL. Back it up with pg_dump and restore it with pg_restore and "
            f"then `tickwell after_restore`. Keep {Key.ENCRYPTION.variable} and {Key.SECRET.variable} safe too: "
            "a dump doesn't hold them."
        )


def write(target: Path) -> None:
    try:
        if target.exists() and not _may_replace(target):
            raise Conflict(f"{target} is already there, and is not a Tickwell backup. Choose another name.")
        with (
            scratch.writing(target) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
        ):
            _fill(archive)
    except (OSError, sqlite3.Error) as error:
        raise Conflict(f"No backup was written to {target}: {getattr(error, 'strerror', error)}.") from None
    trail.record(None, "installation.backup", "installation", after={"file": str(target.resolve())})


def _may_replace(file: Path) -> bool:
    if file.is_file() and is_zipfile(file):
        with ZipFile(file) as archive:
            return MANIFEST in archive.namelist()
    return file.is_file() and not file.stat().st_size


def _fill(archive: ZipFile) -> None:
    manifest = Manifest(format=FORMAT, made_at=timezone.now(), home=str(settings.HOME))
    for key in Key:
        archive.writestr(key.file.name, ",".join(key.in_use()))
    with scratch.file_in(settings.HOME) as copy:
        schema.copy_database(copy)
        archive.write(copy, DATABASE)
    databases = (home.sample_database(), home.local_database())
    journals = tuple(f"{database}-" for database in databases)
    for path in sorted(path for folder in home.BACKED_UP for path in (settings.HOME / folder).rglob("*")):
        name = path.relative_to(settings.HOME).as_posix()
        if path in databases:
            with scratch.file_in(settings.HOME) as copy:
                with closing(sqlite3.connect(path)) as database, closing(sqlite3.connect(copy)) as target:
                    database.backup(target)
                archive.write(copy, name)
        elif not (path.is_symlink() or str(path).startswith(journals)):
            with suppress(FileNotFoundError):  # a run may be moving it
                manifest.modified_ns[name] = path.stat().st_mtime_ns
                archive.write(path, name)
    archive.writestr(MANIFEST, manifest.model_dump_json())
