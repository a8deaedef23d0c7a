"""Records that 0.1.0 remembered still count as unchanged, whatever zone their times now come with."""

import json
import sqlite3
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace
from openpyxl import Workbook

from console.connectors.folder.driver import LocalFolder
from tests.connectors.database.conftest import opened
from tests.support.flows import FakeHost, run

# What `remembering` left in the memory when the code of 0.1.0 ran it.
REMEMBERED = Path(__file__).with_name("memory-0.1.0.json")
CONVERTED = {
    "id": "{{ row.id | number }}",
    "at": "{{ row.at | date }}",
    "day": "{{ row.at | date | date_only }}",
    "later": "{{ [row.at | date + hours(1), {'start': row.at | date | start_of('month')}] }}",
    "formatted": "{{ row.at | date('YYYY-MM-DD HH:mm') | format('DD MMM YYYY HH:mm') }}",
    "zoned": "{{ row.at | date(zone='Asia/Tokyo') }}",
    "due": "{{ run.event_time }}",
}
STEPS = {
    "text": {"type": "read_files", "connection": "inbox", "pattern": "a.csv"},
    "converted": {"type": "map", "from": "text", "fields": CONVERTED},
    "workbook": {"type": "read_files", "connection": "inbox", "pattern": "a.xlsx"},
    "objects": {"type": "read_files", "connection": "inbox", "pattern": "a.json"},
    "rows": {"type": "sql_query", "connection": "db", "sql": "select * from t"},
}


@pytest.fixture
def host(tmp_path):
    (tmp_path / "a.csv").write_text("id,at\n007,2027-07-01 09:00\n1.50,2027-10-31 02:30\n")
    (tmp_path / "a.json").write_text('[{"id": 1.0, "at": "x", "a": null}, {"id": 2, "at": null, "A": {"b": 1.50}}]')
    book = Workbook()
    for row in [("id", "at"), (1, datetime(2027, 7, 1, 9)), (2.5, date(2027, 7, 1))]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript(
            "create table t (id integer, at timestamp, day date, price decimal(12, 2));"
            "insert into t values (1, '2027-02-01 00:00:00', '2027-02-01', 12.5), (2, '2027-10-31 02:30:00', null, 3)"
        )
    with opened(f"sqlite:///{tmp_path / 'db'}", time_zone="Europe/Berlin") as session:
        host = FakeHost({"inbox": LocalFolder("inbox", tmp_path), "db": session.driver})
        host.run = replace(host.run, time_zone="Australia/Sydney")
        yield host


def remembering(host):
    steps = [{"id": id, **step} for id, step in STEPS.items()]
    steps += [{"id": f"new_{id}", "type": "only_changed", "from": id, "key": ["id", "at"]} for id in STEPS]
    return run(steps, host)


def test_what_was_remembered_is_held_back(host):
    host.memory.kept.update(json.loads(REMEMBERED.read_text()))
    ran = remembering(host)
    assert {id: (len(ran.records(id)), ran.records(f"new_{id}")) for id in STEPS} == dict.fromkeys(STEPS, (2, []))
