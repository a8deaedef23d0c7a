"""Putting a backup back. It is unpacked and checked in full before anything in the home folder is touched.

What is unpacked or set aside lies directly in the home folder, where no connection may reach it.
"""

import os
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.db import connection
from django.utils import timezone

from console import environment, keyfiles
from console.common import exactjson
from console.common.errors import Conflict, Invalid
from console.connections.models import Connection, RuntimeSettings
from console.connectors.sftp.declaration import HELD
from console.installation import home, schema, scratch
from console.installation.backup import DATABASE, FORMAT, MANIFEST, Manifest
from console.installation.keys import Key

DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, sqlite3.DatabaseError)


class Restored(NamedTuple):
    manifest: Manifest
    kept: list[Path]  # what was there before
    held: int  # how many files from SFTP servers are held again
    overridden: list[Key]  # by a variable that lacks the backup's key


def restore(file: Path, *, may_replace: Callable[[], bool]) -> Restored:
    """The caller goes on to `runs.operations.restoring.finish`. Until then nothing else will use the home folder."""
    with ExitStack() as stack:
        with _translating_errors(file), ZipFile(file) as archive:
            manifest = _manifest(archive, file)
            keys = {key: archive.read(key.file.name).decode().split(",") for key in Key}
            if any("" in listed for listed in keys.values()):
                raise ValueError("A key is empty.")
            database = stack.enter_context(scratch.file_in(home.database_file().parent))
            _unpack(archive, DATABASE, database)
            _check_database(database, file)
            folder = stack.enter_context(scratch.folder_in(settings.HOME))
            _unpack_folders(archive, manifest, folder, file)
        if _holds_installation() and not may_replace():
            raise Conflict(f"{settings.HOME} already holds an installation. To replace it, add --replace.")
        home.restoring_marker().touch()
        kept = _set_aside()
        for key in Key:
            key.store(keys[key])
        for name in home.OWN_FOLDERS:
            if (folder / name).exists():
                (folder / name).rename(settings.HOME / name)
        held = _hold_again(folder)
        database.rename(home.database_file())  # last, so that an interrupted restore leaves an empty home
        scratch.sync(home.database_file().parent)

    schema.prepare(upgrade=True)
    for name in home.OWN_FOLDERS:
        _repoint(name, manifest.home)
    overridden = [key for key in Key if not set(keys[key]) <= set(environment.keys(key.variable, key.file))]
    return Restored(manifest, kept, held, overridden)


@contextmanager
def _translating_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"{file} can't be restored: {error.strerror or error}. Nothing was changed.") from None
    except DAMAGE:
        raise Invalid(f"{file} is damaged, or is not a Tickwell backup. Nothing was changed.") from None


def _manifest(archive: ZipFile, file: Path) -> Manifest:
    fields = exactjson.decode(archive.read(MANIFEST))
    if fields["format"] > FORMAT:
        raise _too_new(file)
    return Manifest.model_validate(fields)


def _too_new(file: Path) -> Invalid:
    return Invalid(f"A later release of Tickwell made {file}. Install that release to restore it.")


def _unpack(archive: ZipFile, name: str, target: Path) -> None:
    """Reading a member to its end checks its checksum. A link comes out as a plain file."""
    with archive.open(name) as member, target.open("wb") as copy:
        shutil.copyfileobj(member, copy)
        copy.flush()
        os.fsync(copy.fileno())


def _check_database(path: Path, file: Path) -> None:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        if database.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError
        if schema.is_later(database.execute("SELECT app, name FROM django_migrations")):
            raise _too_new(file)


def _unpack_folders(archive: ZipFile, manifest: Manifest, folder: Path, file: Path) -> None:
    for name in sorted(set(archive.namelist()) - {MANIFEST, DATABASE, *(key.file.name for key in Key)}):
        path = PurePosixPath(name)
        is_inside = any((folder / path).is_relative_to(folder / own) for own in home.BACKED_UP)
        if ".." in PureWindowsPath(name).parts or not is_inside:
            raise Invalid(f"{file} holds {name!r}, which no Tickwell backup does. Nothing was changed.")
        (folder / (path if name.endswith("/") else path.parent)).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            _unpack(archive, name, folder / path)
            if (modified_ns := manifest.modified_ns.get(name)) is not None:
                os.utime(folder / path, ns=(modified_ns, modified_ns))


def _hold_again(unpacked: Path) -> int:
    """Files that are held now stay, as there is no other copy of them. One of the same name is the later version."""
    files = [path.relative_to(unpacked) for path in unpacked.glob(f"{HELD}/*/**/*") if path.is_file()]
    missing = [path for path in files if not (settings.HOME / path).exists()]
    for path in missing:
        (settings.HOME / HELD).mkdir(mode=0o700, exist_ok=True)
        (settings.HOME / path).parent.mkdir(parents=True, exist_ok=True)
        (unpacked / path).rename(settings.HOME / path)
    return len(missing)


def _holds_installation() -> bool:
    """Any command makes keys and an empty database, so those don't count. A database that can't be read does."""
    if not home.database_file().exists():
        return False
    try:
        with closing(sqlite3.connect(home.database_file())) as database:
            has_tables = database.execute("SELECT 1 FROM sqlite_master").fetchall()
            return bool(has_tables) and schema.is_used(database.cursor())
    except sqlite3.DatabaseError:
        return True


def _set_aside() -> list[Path]:
    connection.close()
    prefix = f"before-restore-{timezone.now():%Y%m%dT%H%M%S.%fZ}-"
    database = [Path(f"{home.database_file()}{ending}") for ending in ("", "-wal", "-shm", "-journal")]
    folders = [settings.HOME / name for name in home.OWN_FOLDERS]
    old = [*database, *(key.file for key in Key), *folders, home.moved_marker()]
    kept = [path for path in old if path.exists() and path not in keyfiles.made_just_now]
    return [path.rename(path.with_name(prefix + path.name)) for path in kept]


def _repoint(folder: str, old_home: str) -> None:
    """Points that folder's connections at this home folder. They must not go on writing to the old one."""
    old, new = str(Path(old_home, folder)), str(settings.HOME / folder)
    made = Connection.objects.filter(code__startswith=f"{folder}_")
    placed: list[Connection | RuntimeSettings] = [*made, *RuntimeSettings.objects.filter(connection__in=made)]
    for each in placed:
        each.settings = {
            name: value.replace(old, new) if isinstance(value, str) else value for name, value in each.settings.items()
        }
        each.save(update_fields=["settings"])
