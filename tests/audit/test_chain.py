import hashlib
import json
from threading import Barrier

import pytest
from django.conf import settings
from django.db import DatabaseError, connection, transaction

from console.audit import chain, trail
from console.audit.models import Entry, Pending
from console.integrations import deployments
from tests.audit.conftest import as_owner, faults, in_threads
from tests.support.feeds import Feed


@pytest.fixture
def five(db):
    for number in range(5):
        trail.record(None, "user.change", f"ünï “{number}”\n", after={"tiny": 1e-7, "name": "=1"})


@pytest.mark.parametrize(
    "change",
    [
        lambda: Entry.objects.get(id=1).save(),
        lambda: Entry.objects.get(id=1).delete(),
        lambda: Entry.objects.update(actor="eve"),
        lambda: Entry.objects.all().delete(),
        lambda: connection.cursor().execute("update audit_entry set actor = 'eve'"),
        lambda: connection.cursor().execute("delete from audit_entry"),
    ],
)
def test_an_entry_cannot_be_changed(five, change):
    with pytest.raises(DatabaseError, match="can only be added to"), transaction.atomic():
        change()


@pytest.mark.parametrize(
    ("sql", "first"),
    [
        *[
            (f"update audit_entry set {change} where id = 3", "Entry 3 was altered")
            for change in [
                *("actor = 'eve'", "address = '::1'", "action = 'x'", "target = ''", "hash = ''"),
                *("at = '2020-01-01 00:00:00'", "changes = '{}'", "changes = 'not JSON'"),
            ]
        ],
        ("delete from audit_entry where id = 1", "Entry 1 is missing."),
        ("delete from audit_entry where id in (2, 3)", "Entries 2 to 3 are missing."),
        ("delete from audit_entry where id = 5", "Entry 5 is missing."),
        ("delete from audit_entry", "Entries 1 to 5 are missing."),
        ("update audit_entry set id = 0 where id = 5", "Entry 5 is missing."),
    ],
)
def test_the_first_broken_entry_is_named_and_later_entries_do_not_mend_it(five, sql, first):
    assert faults() == []
    as_owner(sql)
    assert faults()[0].startswith(first)
    trail.record(None, "user.change", "later")
    assert faults()[0].startswith(first)


def test_only_a_kept_head_shows_a_chain_that_was_rewritten(auditor, five):
    head = auditor.get("/audit/head")
    trail.record(None, "user.change", "later")
    assert f"that of entry {head['number']}" in auditor.get(f"/audit/verify?head= {head['hash'].upper()}")["detail"]

    as_owner("delete from audit_entry where id > 3")
    as_owner("delete from audit_head")
    for _ in range(9):
        trail.record(None, "user.change", "innocent")
    assert faults() == []
    checked = auditor.get(f"/audit/verify?head={head['hash']}")
    assert (checked["intact"], "rewritten or shortened" in checked["detail"]) == (False, True)
    assert "whole of it" in auditor.get("/audit/verify?head=abc", status=422)["detail"]


def test_an_export_can_be_checked_without_tickwell(five, auditor):
    export = json.loads(auditor.send("GET", "/api/v1/audit/export?format=json", b"")[1])
    previous = "0" * 64
    for entry in export["items"][5:]:
        previous = export["items"][entry["id"] - 2]["hash"]
        fields = [entry[name] for name in ["id", "at", "actor", "address", "action", "target", "changes"]]
        line = json.dumps([previous, *fields], separators=(",", ":"), ensure_ascii=False)
        assert hashlib.sha256(line.encode()).hexdigest() == entry["hash"]
    assert (export["head"], entry["action"]) == (entry["hash"], "export.download")


def test_an_entry_goes_with_its_rolled_back_change_and_leaves_no_gap(five):
    with transaction.atomic():
        trail.record(None, "user.add", "never")
        transaction.set_rollback(True)
    trail.record(None, "user.reset", "ben")
    assert (Entry.objects.get(id=6).target, faults()) == ("ben", [])


def test_writers_make_one_chain_whichever_lock_they_take_first(transactional_db, api):
    Feed(api)
    deployment, before = deployments.find("FEED"), chain.head().number
    barrier = Barrier(1 if settings.EMBEDDED else 2)  # SQLite lets in one transaction at a time

    def write(*steps):
        for _ in range(10):
            with transaction.atomic():
                steps[0]()
                barrier.wait(20)
                steps[1]()
            barrier.wait(20)

    def record():
        trail.record(None, "schedule.edit", "FEED")

    def hold():
        deployments.lock(deployment)

    in_threads(lambda: write(record, hold), lambda: write(hold, record), lambda: [record() for _ in range(20)])
    assert (chain.head().number, Pending.objects.count(), faults()) == (before + 40, 0, [])
