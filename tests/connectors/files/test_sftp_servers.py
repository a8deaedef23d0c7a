"""Mailboxes, drop boxes and other servers that allow or tell less than a disk does."""

import time
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from console.connectors.folder.driver import LocalFolder
from console.connectors.sftp import mailbox
from console.flows.dry_run import try_program
from console.flows.errors import StepError
from console.flows.program import compile_flow
from tests.connectors.files.conftest import configured, drop, files_in
from tests.connectors.files.test_storage import GO
from tests.connectors.files.test_taking import FAIL, copied, copy, ids, read
from tests.connectors.files.test_unfinished import stall
from tests.support.flows import FakeHost, flow_of
from tests.support.mailbox import vendor_sftp
from tests.support.sshd import make_key, running_sshd

BLIND = "opendir,readdir,stat,lstat,fstat"


@pytest.fixture
def serve(root, tmp_path, settings):
    """Gives a host whose `inbox` is a vendor's server, or OpenSSH with some requests forbidden."""
    settings.HOME = tmp_path / "home"
    settings.HOME.mkdir()
    (tmp_path / "out").mkdir()

    def start(forbidding="", **habits):
        if forbidding:
            document = servers.enter_context(running_sshd(tmp_path, f"internal-sftp -P {forbidding}")).connection(root)
        else:
            document = servers.enter_context(vendor_sftp(root, **habits))
        host = FakeHost({"inbox": configured(document).open, "outbox": LocalFolder("outbox", tmp_path / "out")})
        host.test, host.session = configured(document).test, configured(document).open
        return host

    with ExitStack() as servers:
        yield start


@pytest.mark.parametrize(("moment", "after"), [("open", "keep"), ("close", "archive"), ("close", "delete")])
def test_a_file_that_goes_when_read_outlasts_try_and_a_failed_run(serve, root, tmp_path, moment, after):
    host = serve(removes_on=moment)
    drop(root, {"a.csv": "id\nMonday"})
    flow = flow_of([{"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*"}])
    assert try_program(compile_flow(flow), host).samples["r"].records == [{"id": "Monday"}]
    assert files_in(root) == {}
    assert read(host, FAIL, after=after).failure
    drop(root, {"a.csv": "id\nTuesday\n"})
    assert [ids(host, after=after) for _ in range(3)] == [["Monday"], ["Tuesday"], []]
    assert files_in(tmp_path / "home") == {}


def test_a_file_that_goes_while_its_end_is_in_doubt_fails_the_run(serve, root, tmp_path):
    host = serve()
    drop(root, {"a.csv": "id\n42"})
    waits = []
    host.control.sleep = lambda seconds: waits.append(seconds) or (len(waits) == 2 and (root / "a.csv").unlink())
    assert "it then went from the server" in read(host).failure.message
    assert list(files_in(tmp_path / "home").values()) == ["id\n42"]
    assert ids(host) == []


@pytest.mark.parametrize("first", ["try", "failure"])
def test_a_file_that_goes_a_moment_after_it_is_read_is_not_lost(serve, root, tmp_path, monkeypatch, first):
    host = serve()
    drop(root, {"a.csv": "id\nMonday\n"})
    with monkeypatch.context() as patch:
        patch.setattr(mailbox, "time", Mock(time=time.time, sleep=lambda _: (root / "a.csv").unlink()))
        flow = flow_of([{"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*"}])
        try_program(compile_flow(flow), host) if first == "try" else read(host, FAIL)
    assert files_in(root) == {}
    assert [ids(host) for _ in range(2)] == [["Monday"], []]
    assert files_in(tmp_path / "home") == {}


def test_a_file_that_another_run_delivered_meanwhile_is_not_held(serve, root):
    host = serve()
    drop(root, {"a.csv": "id\nMonday\n"})
    with host.session() as storage:
        list(storage.read(storage.find("a.csv"), GO))
        assert ids(host, after="archive") == ["Monday"]
    assert ids(host) == []


def test_a_mailboxs_file_is_not_kept_so_its_copy_is_not_replaced(serve, root, tmp_path):
    host = serve(removes_on="close")
    drop(root, monday := {"a.csv": "Monday\n" * 10_000})
    assert copied(host) == ["a.csv"]
    drop(root, tuesday := {"a.csv": "Tuesday\n"})
    assert "if_exists" in copy(host).failure.message
    assert (files_in(root), files_in(tmp_path / "out")) == (tuesday, monday)


def test_nor_is_one_that_goes_a_moment_after_it_is_copied(serve, root, tmp_path):
    host = serve()
    drop(root, monday := {"a.csv": "Monday\n"})
    host.control.sleep = lambda _: files_in(tmp_path / "out") and (root / "a.csv").unlink()
    assert copied(host) == ["a.csv"]
    host.control.sleep = lambda _: None
    drop(root, {"a.csv": "Tuesday\n"})
    assert copy(host).failure
    assert files_in(tmp_path / "out") == monday


def test_an_unreadable_file_from_a_mailbox_reaches_the_error_folder(serve, root):
    drop(root, {"a.csv": 'id\n"\n'})
    assert ids(serve(removes_on="close"), error_folder="bad") == []
    assert files_in(root) == {"bad/a.csv": 'id\n"\n'}


def test_comparing_with_a_file_in_a_mailbox_leaves_it_there(serve, root, tmp_path):
    drop(root, {"a.csv": "theirs\n"})
    drop(tmp_path / "out", {"a.csv": "my own\n"})
    assert copy(serve(removes_on="close"), connection="outbox", to="inbox").failure
    assert files_in(root) == {"a.csv": "theirs\n"}


@pytest.mark.parametrize("renames", [True, False])
def test_a_file_that_is_refused_as_it_is_closed_was_not_written(serve, root, tmp_path, renames):
    drop(tmp_path / "out", files := {"a.csv": "id\n1\n"})
    ran = copy(serve(refuses_close=True, renames=renames), connection="outbox", to="inbox", after="delete")
    assert "quota exceeded" in ran.failure.message
    assert (files_in(root), files_in(tmp_path / "out")) == ({}, files)


@pytest.mark.parametrize(
    "habits",
    [{"omits": ["st_size"]}, {"omits": ["st_size", "st_mtime"]}, {"rounds_listing": True, "most_per_read": 8000}],
)
def test_a_whole_file_comes_whatever_the_server_tells_of_it(serve, root, tmp_path, habits):
    host = serve(**habits)
    drop(root, {"a.csv": "id\n" * 20_000 + "42"})
    stall(host, root / "a.csv", 10, ["50.00\n"])
    assert copied(host, after="delete") == ["a.csv"]
    assert (files_in(root), files_in(tmp_path / "out")) == ({}, {"a.csv": "id\n" * 20_000 + "4250.00\n"})


def test_a_server_that_refuses_to_rename_only_when_it_comes_to_it(serve, root):
    with serve(renames=False).connect("inbox") as storage:
        storage.write("a.csv", [b"id\n", b"1\n"], GO)
    assert files_in(root) == {"a.csv": "id\n1\n"}


@pytest.mark.parametrize(
    "forbidden",
    ["rename", "rename,posix-rename", BLIND, f"{BLIND},rename,remove", f"{BLIND},rename,posix-rename,remove"],
)
def test_a_drop_box(serve, root, forbidden):
    host = serve(forbidden)
    assert ("can be sent there but not taken" in host.test().message) == (BLIND in forbidden)

    def failing():
        yield b"half"
        raise StepError("A record is bad.")

    with host.connect("inbox") as storage:
        storage.write("in/a.csv", [b"first"], GO)
        with pytest.raises(StepError, match="already exists"):
            storage.write("in/a.csv", [b"second"], GO)
        with pytest.raises(StepError, match="A record is bad"):
            storage.write("in/a.csv", failing(), GO, if_exists="replace")
        assert files_in(root) == {"in/a.csv": "first"}
        for text in (b"2", b"3"):
            storage.write("in/a.csv", [text], GO, if_exists="keep_both")
        storage.write("in/a.csv", [b"last"], GO, if_exists="replace")
    assert files_in(root) == {"in/a.csv": "last", "in/a (2).csv": "2", "in/a (3).csv": "3"}


def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(serve):
    assert "could not be listed: permission was denied" in read(serve(BLIND)).failure.message


def test_files_are_taken_from_a_server_that_only_lists(serve, root):
    drop(root, {"in/a.csv": "id\n1\n"})
    assert ids(serve("stat,lstat,fstat,rename"), pattern="in/*.csv", after="archive") == ["1"]
    assert list(files_in(root)) == ["archive/a.csv"]


def test_a_part_that_cannot_be_taken_back_is_mentioned(serve):
    with serve("rename,posix-rename,remove,write").connect("inbox") as storage, pytest.raises(StepError) as failure:
        storage.write("a.csv", [b"x"], GO)
    assert "permission was denied. Part of it may be there" in failure.value.message


@pytest.mark.parametrize("options", ["KexAlgorithms diffie-hellman-group14-sha1", "HostKeyAlgorithms ssh-rsa"])
def test_a_server_with_only_sha1_is_named(root, tmp_path, options):
    if "rsa" in options:
        options += f"\nHostKey {make_key(tmp_path / 'rsa', '-t', 'rsa', '-b', '1024')}"
    with running_sshd(tmp_path, options=options) as server, pytest.raises(StepError) as failure:
        configured(server.connection(root)).test()
    assert f"only SHA-1 algorithms, which are no longer safe ({options.split()[1]})" in failure.value.message
