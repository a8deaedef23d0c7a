import errno
import json
import os
import shutil
import stat
import subprocess
import sys
from zipfile import ZipFile

import pytest

from console.common.errors import Conflict, Invalid
from console.connections.models import Connection
from console.installation import home, schema, scratch
from console.installation.backup import MANIFEST, write
from console.installation.restore import restore
from tests.installation.conftest import refusal, stop
from tests.support.databases import Scratch
from tests.support.installation import Forked, migrated
from tests.tables.conftest import COUNTRIES, PATH


@pytest.fixture
def installation(tmp_path):
    """Its home does not exist yet."""
    with Forked(tmp_path / "home") as installation:
        yield installation


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Of an installation whose one user is `ada`."""
    with migrated(tmp_path_factory.mktemp("original") / "home", Forked, embedded=True) as original:
        original.run("adduser", "ada", "--role", "Auditor")
        original.run("backup", file := original.home.with_name("ada.zip"))
    return file


def altered(backup, target, members):
    with ZipFile(backup) as old, ZipFile(target, "w") as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | members).items():
            if content is not None:
                new.writestr(name, content)
    return target


@pytest.mark.slow
def test_a_backup_of_a_running_installation_carries_on_in_another_home(tmp_path, payroll):
    file, keys = tmp_path / "backup.zip", {"TICKWELL_ENCRYPTION_KEY": "$given, older", "TICKWELL_SECRET_KEY": "also"}
    with Forked(tmp_path / "old home ü", **keys) as old, Forked(tmp_path / "new home") as new:
        serve = old.serve()
        api = old.administrator()
        first, sample = payroll.set_up(api), payroll.run(api, "NEW_SUPPLIERS")
        api.put("/runtimes/branch", {"name": "Branch", "time_zone": "UTC", "own_settings_only": False})
        on_branch = "/connections/sample_outbox?runtime=branch"
        api.put(on_branch, {"type": "folder", "path": str(old.home / "sample/outbox")})
        table = api.put(PATH, COUNTRIES)
        old.run("backup", file)
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert "Stop it first" in refusal(old, "restore", file, "--replace")
        stop(serve)
        shutil.rmtree(old.home)

        assert "kept" not in new.run("restore", file).stdout
        assert {stat.S_IMODE(path.stat().st_mode) for path in new.home.glob("*.key")} == {0o600}
        new.port, new.url = old.port, old.url
        new.serve()
        for runtime in ("default", "branch"):
            api.post(f"/runtimes/{runtime}/resume")
        payroll.check_carries_on(api, first)
        assert api.get(PATH) == table
        assert api.get(on_branch)["path"] == str(new.home / "sample/outbox")
        assert payroll.run(api, "NEW_SUPPLIERS")["status"] == "succeeded"  # with nothing new to write
        written = {path.name for path in (new.home / "sample/outbox").iterdir()}
        assert written == {f"suppliers-{sample['id']}.csv"}
        assert {"integration.add", "installation.restore"} <= {entry["action"] for entry in api.get("/audit")["items"]}


def test_a_database_that_tickwell_made_is_backed_up_and_follows_the_home(tmp_path, installation):
    with migrated(tmp_path / "old", Forked, embedded=True) as old:
        (old.home / "local").mkdir()
        local = Scratch("sqlite", f"sqlite:///{old.home / 'local/data.sqlite3'}")
        local("create table orders as select 7 as id")
        old._insert(Connection(code="local_database", name="Local", type="database", settings={"url": local.url}))
        old.run("backup", file := tmp_path / "backup.zip")
    installation.run("restore", file)
    [(settings,)] = installation.database("select settings from connections_connection")
    assert json.loads(settings)["url"] == f"sqlite:///{installation.home / 'local/data.sqlite3'}"
    assert Scratch("sqlite", json.loads(settings)["url"])("select id from orders") == [(7,)]


def test_held_files_outlast_a_restore_and_every_file_keeps_its_time(tmp_path, installation):
    """A held file is the only copy there is. One with a new time would be taken again, as a new file."""

    def put(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            os.utime(folder / name, ns=(monday, monday))

    def found(names):
        paths = {name: installation.home / name for name in names}
        return {name: path.read_text() for name, path in paths.items() if path.stat().st_mtime_ns == monday}

    monday = 1_700_000_000_123_456_789
    files = {"held/bank/in/a.csv": "Monday", "held/bank/b.csv": "Monday", "local/inbox/taken.csv": "Sunday"}
    with migrated(tmp_path / "old", Forked, embedded=True) as old:
        put(old.home, files)
        old.run("backup", file := tmp_path / "backup.zip")
    assert "2 files" in installation.run("restore", file).stdout
    assert found(files) == files
    assert stat.S_IMODE((installation.home / "held").stat().st_mode) == 0o700

    put(installation.home, since := {"held/bank/b.csv": "Tuesday", "held/bank/c.csv": "Tuesday"})
    assert "SFTP" not in installation.run("restore", file, "--replace").stdout
    assert found(files | since) == files | since


def test_an_installation_is_replaced_only_when_asked_and_is_kept(installation, backup):
    installation.run("adduser", "ben", "--role", "Auditor")
    assert stat.S_IMODE((installation.home / "tickwell.sqlite3").stat().st_mode) == 0o600
    key = (installation.home / "encryption.key").read_text()
    assert "--replace" in refusal(installation, "restore", backup)
    installation.run("restore", backup, "--replace")
    assert installation.run("token", "ada").stdout.startswith("tw_")
    assert next(installation.home.glob("before-restore-*-encryption.key")).read_text() == key
    assert b"ben" in next(installation.home.glob("before-restore-*-tickwell.sqlite3")).read_bytes()


def test_a_home_that_was_only_started_in_is_empty_but_a_damaged_one_is_not(installation, backup):
    refusal(installation, "token", "nobody")
    installation.run("restore", backup)
    (installation.home / "tickwell.sqlite3").write_text("scrambled" * 1000)
    assert "--replace" in refusal(installation, "restore", backup)
    installation.environment["TICKWELL_SECRET_KEY"] = "another"
    assert "TICKWELL_SECRET_KEY is not the backup's" in installation.run("restore", backup, "--replace").stdout


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({MANIFEST: None}, "is not a Tickwell backup"),
        ({MANIFEST: "[]"}, "is not a Tickwell backup"),
        ({MANIFEST: '{"format": 2}'}, "later release"),
        ({"tickwell.sqlite3": "no database"}, "is damaged"),
        ({"tickwell.sqlite3": ""}, "is damaged"),
        ({"encryption.key": None}, "is damaged"),
        ({"encryption.key": ""}, "is damaged"),
        ({"sample/../../../escaped": "x"}, "which no Tickwell backup does"),
        ({"sample/..\\..\\..\\escaped": "x"}, "which no Tickwell backup does"),
        ({"{tmp}/escaped": "x"}, "which no Tickwell backup does"),
        ({"serve.lock": "x"}, "which no Tickwell backup does"),
    ],
)
@pytest.mark.usefixtures("own_home")
def test_a_foreign_file_is_refused_by_name_and_changes_nothing(backup, tmp_path, members, cause):
    members = {name.format(tmp=tmp_path): content for name, content in members.items()}
    assert cause in refused(altered(backup, tmp_path / "odd.zip", members))
    assert not list(tmp_path.rglob("*escaped"))


@pytest.mark.usefixtures("own_home")
def test_a_file_that_is_cut_short_scratched_or_missing_is_refused(backup, tmp_path):
    whole, file = backup.read_bytes(), tmp_path / "odd.zip"
    assert "No such file" in refused(file)
    middle = len(whole) // 2
    for content in [b"", whole[:middle], whole[:middle] + bytes(20) + whole[middle + 20 :]]:
        file.write_bytes(content)
        assert "is damaged" in refused(file)


@pytest.fixture
def own_home(settings, tmp_path, monkeypatch):
    settings.HOME = tmp_path / "home"
    settings.HOME.mkdir()
    monkeypatch.setattr(home, "database_file", lambda: settings.HOME / "tickwell.sqlite3")


def refused(file):
    with pytest.raises(Invalid, match=file.name) as caught:
        restore(file, may_replace=lambda: True)
    assert not list(home.database_file().parent.iterdir())
    return caught.value.detail


def test_backup_never_reports_a_copy_that_is_of_no_use(installation, tmp_path):
    file = tmp_path / "backup.zip"
    assert "no installation" in refusal(installation, "backup", file)
    installation.run("adduser", "ada", "--role", "Auditor")
    installation.run("backup", file)
    installation.run("backup", file)  # it replaces an earlier backup
    assert "not a Tickwell backup" in refusal(installation, "backup", installation.home / "encryption.key")
    assert "No such file" in refusal(installation, "backup", tmp_path / "absent" / "backup.zip")
    installation.environment["TICKWELL_ENCRYPTION_KEY"] = "wrong"
    assert "other keys" in refusal(installation, "backup", file)


def test_a_backup_that_fails_leaves_the_earlier_one(db, backup, tmp_path, monkeypatch):
    def fill_the_disk(target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(schema, "copy_database", fill_the_disk)
    file = shutil.copy(backup, tmp_path / "backup.zip")
    with pytest.raises(Conflict, match="No space left"):
        write(file)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [backup.read_bytes()]


KILLED = """
import os, pathlib
from console.installation import scratch
with scratch.file_in(pathlib.Path({0!r})) as copy, scratch.folder_in(copy.parent) as folder:
    pathlib.Path(f"{{copy}}-journal").touch(), (folder / "sample").touch()
    os._exit(9)
"""


def test_what_a_killed_backup_left_is_cleared_away_but_not_what_another_is_writing(tmp_path):
    with scratch.file_in(tmp_path) as in_use:
        theirs = set(tmp_path.iterdir())
        assert subprocess.run([sys.executable, "-c", KILLED.format(str(tmp_path))]).returncode == 9
        assert len(set(tmp_path.iterdir()) - theirs) == 5
        with scratch.writing(tmp_path / "backup.zip"):
            pass
        assert set(tmp_path.iterdir()) == {*theirs, in_use, tmp_path / "backup.zip"}
    assert [path.name for path in tmp_path.iterdir()] == ["backup.zip"]


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_on_postgresql_both_point_to_pg_dump(installation, command):
    installation.environment["TICKWELL_DATABASE_URL"] = f"postgres://127.0.0.1:{installation.port}/unreached"
    assert "pg_dump" in refusal(installation, command, "backup.zip")
