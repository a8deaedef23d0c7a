"""Files that a run must not pass over and still succeed."""

import os
import zlib

from tests.connectors.files.conftest import drop, only_in_a_folder
from tests.connectors.files.test_taking import copied, ids, named, read


def test_a_new_version_with_the_same_size_and_time_is_taken(host, root):
    for content in "12":
        (root / "a.csv").unlink(missing_ok=True)
        drop(root, {"a.csv": f"id\n{content}\n"})
        os.utime(root / "a.csv", (1000, 1000))
        assert ids(host, only_new=True) == [content]
    assert ids(host, only_new=True) == []


def test_what_the_first_release_remembered_is_still_known(host, storage, root):
    drop(root, {"a.csv": "id\n1\n"})
    (entry,), checksum = storage.entries(), zlib.crc32(b"id\n1\n")
    host.memory.kept["r"]["a.csv"] = f"5 {entry.modified_ns} {entry.changed_ns} {checksum}"
    assert ids(host, only_new=True) == []


@only_in_a_folder
def test_a_pattern_that_spells_out_a_temporary_name_matches_it(host, root):
    drop(root, named("a.tmp", ".b.csv", ".tickwell-0123.part"))
    assert [copied(host, pattern=pattern) for pattern in ("*.tmp", ".*", "*.part")] == [["a.tmp"], [".b.csv"], []]


def test_a_folder_in_other_capitals_is_named(host, root):
    drop(root, named("in/Orders/a.csv"))
    assert "there is “in/Orders”" in read(host, pattern="in/orders/*.csv").failure.detail


def test_a_name_that_is_not_text_fails_the_run(host, root):
    drop(root, {os.fsdecode(b"gr\xf6\xdfe.csv"): "id\n1\n"})
    assert "not UTF-8 text" in read(host).failure.message
