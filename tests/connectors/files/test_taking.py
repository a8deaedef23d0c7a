"""Which files read_files and copy_files take, and when."""

import os
import re

import pytest

from console.flows.dry_run import try_program
from console.flows.program import compile_flow
from console.flows.storage import file_stability
from tests.connectors.files.conftest import drop, files_in, in_a_bucket_too, in_an_inbox_too, only_in_a_folder
from tests.support.flows import flow_of, run

FAIL = {"id": "fail", "type": "stop", "outcome": "failed", "text": "No."}


def read(host, *later, **fields):
    return run([{"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*.csv"} | fields, *later], host)


def ids(host, **fields):
    return [record["id"] for record in read(host, **fields).records("r")]


def copy(host, *later, **fields):
    step = {"id": "c", "type": "copy_files", "connection": "inbox", "pattern": "*", "to": "outbox"}
    return run([step | fields, *later], host)


def copied(host, **fields):
    return [record["path"] for record in copy(host, **fields).records("c")]


def named(*paths):
    return {path: f"id\n{path}\n" for path in paths}


def append(file, text):
    with file.open("a") as opened:
        opened.write(text)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", ["B.CSV", "a [1].csv"]),
        ("a [1].csv", ["a [1].csv"]),
        ("in/*.csv", ["in/c.csv"]),
        ("*/?.csv", ["in/c.csv"]),
        ("**/[cd].csv", ["in/c.csv", "in/deep/d.csv"]),
        ("in/**", ["in/c.csv", "in/deep/d.csv"]),
        ("absent/*.csv", []),
        ("{{ '*' }}.csv", []),
    ],
)
@in_a_bucket_too
def test_patterns(host, root, pattern, expected):
    drop(root, named("a [1].csv", "B.CSV", "in/c.csv", "in/deep/d.csv", "e.txt"))
    assert ids(host, pattern=pattern) == expected


def test_unfinished_hidden_and_linked_files_are_never_taken(host, root, tmp_path):
    drop(root, named("a.csv", "b.csv.part", "c.TMP", ".d.csv", "~$e.xlsx", ".git/f.csv", "../outside/g.csv"))
    (root / "link.csv").symlink_to(tmp_path / "outside/g.csv")
    (root / "door").symlink_to(tmp_path / "outside")
    assert copied(host, pattern="**") == ["a.csv"]


def test_files_just_dropped_are_watched_together_whatever_their_times_say(host, root):
    drop(root, named("a.csv", "b.csv"))
    for file in root.iterdir():
        os.utime(file, (0, 0))
    assert ids(host) == ["a.csv", "b.csv"]
    (waited,) = host.control.slept
    assert 0 < waited <= file_stability.STILL_SECONDS


def test_a_file_is_taken_once_it_has_stopped_growing(host, root):
    drop(root, named("a.csv"))
    rest = ["more\n"]
    host.control.sleep = lambda seconds: rest and append(root / "a.csv", rest.pop())
    assert ids(host) == ["a.csv", "more"]


def test_a_file_that_keeps_growing_is_left_for_the_next_run(host, root):
    drop(root, named("a.csv", "b.csv"))
    host.control.sleep = lambda seconds: append(root / "a.csv", "more\n")
    ran = read(host, after="delete")
    assert ran.records("r") == [{"id": "b.csv"}]
    assert "“a.csv” was still changing" in ran.report("r").message
    assert list(files_in(root)) == ["a.csv"]


@pytest.mark.parametrize("take", [ids, copied])
def test_a_file_that_changes_while_it_is_read_is_not_half_taken(host, storage, root, tmp_path, monkeypatch, take):
    drop(root, named("a.csv", "b.csv"))
    really_read = storage._read

    def read_and_disturb(entry):
        yield from really_read(entry)
        append(root / "a.csv", "more\n")

    monkeypatch.setattr(storage, "_read", read_and_disturb)
    assert take(host, after="delete") == ["b.csv"]
    assert list(files_in(root)) == ["a.csv"]
    assert set(files_in(tmp_path / "out")) <= {"b.csv"}


@in_a_bucket_too
def test_only_new_remembers_by_path_and_only_with_success(host, root):
    drop(root, named("a.csv"))
    assert read(host, FAIL, only_new=True).failure
    assert ids(host, only_new=True) == ["a.csv"]
    assert list(host.memory.kept["r"]) == ["a.csv"]
    host.control.slept.clear()
    assert ids(host, only_new=True) == []
    assert host.control.slept == []
    drop(root, {"a.csv": "id\nchanged\n"} | named("b.csv"))
    assert ids(host, only_new=True) == ["changed", "b.csv"]


@only_in_a_folder
def test_content_decides_when_size_and_time_are_the_same(host, root):
    for content, expected in [("id\n1\n", ["1"]), ("id\n2\n", ["2"]), ("id\n2\n", [])]:
        before = [file.stat().st_ctime_ns for file in root.iterdir()]
        drop(root, {"a.csv": content})
        os.utime(root / "a.csv", (0, 0))
        while (root / "a.csv").stat().st_ctime_ns in before:  # the file system's clock is coarse
            os.utime(root / "a.csv", (0, 0))
        assert ids(host, only_new=True) == expected


def test_a_lookalike_is_not_deleted_unread(host, root, tmp_path):
    for content in "12":
        drop(root, {"a.csv": content})
        os.utime(root / "a.csv", (0, 0))
        copy(host, after="delete")
        assert (files_in(root), files_in(tmp_path / "out")) == ({}, {"a.csv": content})
        (tmp_path / "out/a.csv").unlink()


@in_an_inbox_too
def test_files_are_archived_only_when_the_whole_run_succeeds(host, root):
    drop(root, named("a.csv"))
    assert read(host, FAIL, after="archive").failure
    assert list(files_in(root)) == ["a.csv"]
    assert ids(host, after="archive") == ["a.csv"]
    assert list(files_in(root)) == ["archive/a.csv"]


@in_a_bucket_too
def test_a_name_in_the_archive_is_kept_and_never_read_again(host, root):
    drop(root, {"a.csv": "id\nnew\n", "archive/a.csv": "id\nold\n", "bad/b.csv": "id\nbad\n"})
    fields = {"pattern": "**/*.csv", "after": "archive", "error_folder": "bad"}
    assert (ids(host, **fields), ids(host, **fields)) == (["new"], [])
    assert files_in(root / "archive") == {"a.csv": "id\nold\n", "a (2).csv": "id\nnew\n"}


@pytest.mark.parametrize(
    ("name", "numbered"),
    [("a.csv.gz", "a (2).csv.gz"), ("a.csv.zip.pgp", "a (2).csv.zip.pgp"), ("a.2027.zip", "a.2027 (2).zip")],
)
def test_a_number_comes_before_all_of_a_files_endings(host, name, numbered):
    with host.connect(next(iter(host.connections))) as storage:
        assert [storage.write(name, [b"x"], host.control, if_exists="keep_both") for _ in "12"] == [name, numbered]


def test_a_file_that_could_not_be_archived_is_not_read_twice(host, root):
    drop(root, named("a.csv") | {"archive": "a file in the way"})
    ran = read(host, after="archive")
    assert ran.records("r") == [{"id": "a.csv"}]
    assert "“a.csv” stays where it is" in ran.report("r").message
    assert ids(host, after="archive") == []
    (root / "archive").unlink()
    assert ids(host, after="archive") == []
    (root / "archive/a.csv").rename(root / "a.csv")
    assert ids(host, after="archive") == ["a.csv"]  # put back on purpose


@in_an_inbox_too
def test_a_run_that_may_leave_no_mark(host, root):
    drop(root, files := named("a.csv") | {"b.csv": 'id\n"'})
    host.memory.writable = False
    assert ids(host, after="delete", only_new=True, error_folder="bad") == ["a.csv"]
    assert files_in(root) == files


@in_an_inbox_too
def test_an_unreadable_file_fails_the_run_or_goes_whole_to_the_error_folder(host, root):
    drop(root, named("a.csv", "c.csv") | {"b.csv": "id\n" + "1\n" * 5000 + "secret,2\n"})
    failure = read(host, after="archive").failure
    assert re.match("“([^”]*/)?b.csv”, line 5002: This row has 2 cells", failure.message)
    assert ("secret" in failure.message, "secret" in failure.detail) == (False, True)
    ran = read(host, after="archive", error_folder="bad")
    assert ran.records("r") == [{"id": "a.csv"}, {"id": "c.csv"}]
    assert re.search("Not read: “([^”]*/)?b.csv”, line 5002", ran.report("r").message)
    assert sorted(files_in(root)) == ["archive/a.csv", "archive/c.csv", "bad/b.csv"]


@only_in_a_folder
@pytest.mark.parametrize("error_folder", ["", "bad"])
def test_each_record_knows_its_file_and_line(host, root, error_folder):
    drop(root, {"a.csv": "id\n1\n", "b.csv": 'ID\n"2\n"\n\nx\n'})
    convert = {"id": "m", "type": "map", "from": "r", "fields": {"n": "{{ row.id | number }}"}}
    assert read(host, convert, error_folder=error_folder).failure.message.startswith("Record 3 (b.csv, line 5)")


@in_a_bucket_too
def test_a_file_is_copied_once_and_again_when_it_changes(host, root, tmp_path):
    drop(root, named("a.csv"))
    ran = copy(host, folder="today")
    assert ran.outcome.summary == "Copied 1 file"
    assert [(record["copied_to"], record["size"]) for record in ran.records("c")] == [("today/a.csv", 9)]
    (tmp_path / "out/today/a.csv").unlink()
    assert copied(host) == []
    drop(root, files := {"a.csv": "newer", "b.bin": "new"})
    assert copied(host) == ["a.csv", "b.bin"]
    assert files_in(tmp_path / "out") == files


@in_a_bucket_too
def test_each_copy_is_remembered_as_it_lands(host, root, tmp_path):
    drop(root, named("a.csv", "b.csv"))
    (tmp_path / "out/b.csv").mkdir()
    assert copy(host, after="archive").failure
    assert sorted(files_in(root)) == ["a.csv", "b.csv"]
    (tmp_path / "out/b.csv").rmdir()
    assert copied(host, after="archive") == ["b.csv"]
    assert sorted(files_in(root)) == ["archive/a.csv", "archive/b.csv"]


@in_a_bucket_too
def test_copies_within_one_connection_are_not_copied_again(host, root):
    drop(root, {"in/a.bin": "x" * 2_500_000})
    fields = {"pattern": "**", "to": "inbox", "folder": "copies/{{ run.id }}"}
    assert (copied(host, **fields), copied(host, **fields)) == (["in/a.bin"], [])
    assert files_in(root / "copies") == {"1/in/a.bin": "x" * 2_500_000}
    assert "where the files are taken from" in copy(host, pattern="in/*", to="inbox", folder="in").failure.message


@in_a_bucket_too
def test_a_trial_writes_moves_and_remembers_nothing(host, root, tmp_path):
    drop(root, files := named("a.csv") | {"b.csv": 'id\n"'})
    taking = {"connection": "inbox", "pattern": "*.csv", "after": "delete"}
    steps = [
        {"id": "r", "type": "read_files", "only_new": True, "error_folder": "bad"} | taking,
        {"id": "c", "type": "copy_files", "to": "outbox"} | taking,
        {"id": "w", "type": "write_file", "from": "r", "connection": "outbox", "path": "all.csv"},
    ]
    dry_run = try_program(compile_flow(flow_of(steps)), host)
    assert not dry_run.outcome.failure
    assert dry_run.samples["r"].records == [{"id": "a.csv"}]
    assert [record["name"] for record in dry_run.samples["c"].records] == ["a.csv", "b.csv"]
    assert (files_in(root), files_in(tmp_path / "out")) == (files, {})
    assert not any([*host.memory.kept.values(), *host.memory.staged.values()])


@in_an_inbox_too
def test_a_halted_run_leaves_its_files(host, root):
    drop(root, files := {"a.csv": "id\n" + "1\n" * 50_000})
    host.control.halt_after = 20
    assert read(host, after="delete").outcome.halted
    assert files_in(root) == files
