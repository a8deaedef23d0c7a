"""What copy_files does when the target already has a file of the name."""

import pytest

from console.connectors.folder.driver import LocalFolder
from console.flows.dry_run import try_program
from console.flows.program import compile_flow
from tests.connectors.files.conftest import drop, files_in
from tests.connectors.files.test_taking import copy
from tests.support.flows import FakeHost, flow_of


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def host(storage, inbox):
    """Here the connection under test is the target."""
    return FakeHost({"inbox": LocalFolder("inbox", inbox), "outbox": storage})


def send(host, inbox, text, **fields):
    drop(inbox, {"pay.csv": text})
    return copy(host, **fields)


@pytest.mark.parametrize("after", ["delete", "archive"])
def test_an_uncollected_copy_is_not_replaced(host, inbox, root, after):
    send(host, inbox, "Monday\n", after=after)
    assert "if_exists" in send(host, inbox, "Tuesday\n", after=after).failure.message
    assert (files_in(root), (inbox / "pay.csv").read_text()) == ({"pay.csv": "Monday\n"}, "Tuesday\n")
    step = {"id": "c", "type": "copy_files", "connection": "inbox", "pattern": "*", "to": "outbox", "after": after}
    assert "if_exists" in try_program(compile_flow(flow_of([step])), host).outcome.failure.message
    assert copy(host).failure  # Monday's original is gone, whatever the step says now
    (root / "pay.csv").unlink()
    assert not copy(host, after=after).failure
    assert files_in(root) == {"pay.csv": "Tuesday\n"}


def test_replacing_and_keeping_both(host, inbox, root):
    send(host, inbox, "Monday\n", after="delete")
    ran = send(host, inbox, "Tuesday\n", after="delete", if_exists="keep_both")
    assert ran.records("c")[0]["copied_to"] == "pay (2).csv"
    send(host, inbox, "Wednesday\n", after="delete", if_exists="replace")
    assert files_in(root) == {"pay.csv": "Wednesday\n", "pay (2).csv": "Tuesday\n"}


def test_only_its_own_copy_of_a_kept_file_is_replaced(host, inbox, root):
    send(host, inbox, "first\n")
    assert not send(host, inbox, "second\n").failure
    assert files_in(root) == {"pay.csv": "second\n"}
    drop(root, {"pay.csv": "theirs\n"})
    assert send(host, inbox, "the third\n").failure
    assert files_in(root) == {"pay.csv": "theirs\n"}


@pytest.mark.parametrize("if_exists", ["fail", "keep_both"])
def test_a_copy_that_landed_just_before_a_crash_is_no_obstacle(host, inbox, root, if_exists):
    drop(root, {"pay.csv": "Monday\n"})
    assert not send(host, inbox, "Monday\n", after="delete", if_exists=if_exists).failure
    assert (files_in(inbox), files_in(root)) == ({}, {"pay.csv": "Monday\n"})
