"""The same promises hold in a folder, over SFTP and in a bucket."""

import errno
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from console.connectors.folder.driver import LocalFolder
from console.flows.errors import StepError
from console.flows.host import Halted
from console.flows.storage.base import CHUNK, Changed
from console.flows.storage.paths import inside
from tests.connectors.files.conftest import files_in, in_a_bucket_too


class Going:
    def check(self):
        pass

    def before_write(self):
        pass


GO = Going()


def halt():
    raise Halted


def only(storage, folder=""):
    (entry,) = storage.entries(folder)
    return entry


@pytest.mark.parametrize("size", [0, 1, 32768, 32769, 2 * CHUNK + 5])
@in_a_bucket_too
def test_what_is_written_is_read_back(storage, root, size):
    content = random.Random(size).randbytes(size)
    storage.write("a/b/größe.bin", [content[:7], b"", content[7:]], GO)
    assert (root / "a/b/größe.bin").read_bytes() == content
    assert b"".join(storage.read(only(storage, "a/b"), GO)) == content


def test_the_name_appears_only_when_the_file_is_whole(storage, root):
    def chunks():
        yield b"half"
        (draft,) = root.iterdir()
        assert draft.name.startswith(".")
        assert draft.name.endswith(".part")
        yield b" and half"

    storage.write("out.csv", chunks(), GO)
    assert files_in(root) == {"out.csv": "half and half"}


@pytest.mark.parametrize("moment", ["check", "before_write"])
@in_a_bucket_too
def test_a_halted_write_leaves_the_old_file_and_nothing_else(storage, root, moment):
    (root / "out.csv").write_text("old")
    control = Going()

    def chunks():
        yield b"new"
        setattr(control, moment, halt)
        yield b"er"

    with pytest.raises(Halted):
        storage.write("out.csv", chunks(), control, if_exists="replace")
    assert files_in(root) == {"out.csv": "old"}


@in_a_bucket_too
def test_a_file_is_replaced_only_when_that_is_asked_for(storage, root):
    storage.write("out.csv", [b"first"], GO, if_exists="replace")
    with pytest.raises(StepError, match="already exists") as failure:
        storage.write("out.csv", [b"second"], GO)
    assert "out.csv" in failure.value.detail
    assert files_in(root) == {"out.csv": "first"}
    storage.write("out.csv", [b"third"], GO, if_exists="replace")
    assert files_in(root) == {"out.csv": "third"}


def race(connection, root):
    together = threading.Barrier(4, timeout=20)

    def write(number):
        def chunks():
            yield b"%d" % number
            together.wait()

        with connection.open() as storage:
            try:
                storage.write("new/out.csv", chunks(), GO)
            except StepError as error:
                return error.message
            return number

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(write, range(4)))
    (winner,) = [result for result in results if "already exists" not in str(result)]
    return files_in(root), winner


@in_a_bucket_too
def test_of_runs_that_race_for_a_name_one_wins(connection, root):
    files, winner = race(connection, root)
    assert files == {"new/out.csv": str(winner)}


@pytest.mark.parametrize("connection", ["folder"], indirect=True)
def test_one_wins_on_a_share_without_hard_links(connection, root, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    monkeypatch.setattr(os, "link", refuse)
    files, winner = race(connection, root)
    assert files == {"new/out.csv": str(winner)}


def test_a_full_disk_is_named_and_leaves_nothing(root, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(StepError, match="the disk is full"):
        LocalFolder("outbox", root).write("out.csv", [b"x"], GO)
    assert files_in(root) == {}


def test_the_connections_own_folder_is_never_made(connection, storage, root):
    root.rmdir()
    for attempt in [
        lambda: storage.write("out.csv", [b"x"], GO),
        lambda: storage.write("sub/out.csv", [b"x"], GO),
        lambda: storage.entries("sub"),
        connection.test,
    ]:
        with pytest.raises(StepError, match=r"The folder of connection “(inbox|Partner)” does not exist") as failure:
            attempt()
        assert f"{root}, does not exist" in failure.value.detail
        assert failure.value.connection == "inbox"
    assert not root.exists()


def test_a_file_in_place_of_the_folder_is_named(connection, root):
    root.rmdir()
    root.write_text("")
    with pytest.raises(StepError, match="is a file, not a folder"):
        connection.test()


def test_a_folder_is_not_replaced_by_a_file(storage, root):
    (root / "out.csv").mkdir()
    with pytest.raises(StepError, match="a folder has that name"):
        storage.write("out.csv", [b"x"], GO, if_exists="replace")
    assert files_in(root) == {}


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/x", " /x", "..\\x", "C:\\x", "a\nb", "a\x00", "x" * 256])
def test_a_path_that_leads_out_is_refused(path):
    with pytest.raises(StepError):
        inside(path)


def test_links_lead_nowhere(storage, root, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret.csv").write_text("secret")
    (root / "door").symlink_to(outside)
    (root / "window.csv").symlink_to(outside / "secret.csv")
    with pytest.raises(StepError, match="links are not followed"):
        storage.write("door/x.csv", [b"x"], GO)
    with pytest.raises(StepError, match="links are not followed"):
        storage.entries("door")
    storage.write("window.csv", [b"x"], GO, if_exists="replace")
    assert files_in(outside) == {"secret.csv": "secret"}


@pytest.mark.parametrize(
    ("connection", "change"),
    [("folder", "grows"), ("folder", "shrinks"), ("folder", "goes"), ("sftp", "grows"), ("sftp", "shrinks")],
    indirect=["connection"],
)
def test_a_file_that_changes_while_it_is_read_is_not_taken_as_whole(storage, root, change):
    file = root / "in.csv"
    file.write_bytes(b"x" * 2 * CHUNK)
    chunks = storage.read(only(storage), GO)
    next(chunks)
    file.unlink() if change == "goes" else os.truncate(file, 3 * CHUNK if change == "grows" else 5)
    with pytest.raises(Changed):
        list(chunks)


@in_a_bucket_too
def test_a_newer_file_of_the_same_name_is_neither_moved_nor_deleted(storage, root):
    (root / "in.csv").write_text("old")
    entry = only(storage)
    (root / "in.csv").write_text("newer")
    with pytest.raises(Changed):
        storage.move(entry, "archive/in.csv", GO)
    with pytest.raises(Changed):
        storage.delete(entry)
    assert files_in(root) == {"in.csv": "newer"}


@in_a_bucket_too
def test_moving_onto_a_taken_name_keeps_both(storage, root):
    (root / "in").mkdir()
    for number in range(1, 7):
        (root / "in/a.csv").write_text(str(number))
        storage.move(only(storage, "in"), "archive/a.csv", GO)
    assert files_in(root) == {"archive/a.csv": "1"} | {f"archive/a ({n}).csv": str(n) for n in range(2, 7)}
