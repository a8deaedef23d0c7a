"""Half of a character, as an emoji that was cut in two leaves, is the fault of one record."""

import re

import pytest

from tests.failed_records.conftest import FILES, POST, READ
from tests.support.web import Answer

LIST = '[{"id": 1, "name": "\\ud83d\\ude00"},\n{"id": 2, "name": "Ben \\ud83d"},\n{"id": 3, "name": "\\\\ud83d"}]'
NAME = '{{ "Ben \\ud83d" if row.id == 2 else row.name }}'
CUT = {"id": "changed", "type": "map", "from": "people", "fields": {"id": "{{ row.id }}", "name": NAME}}
WRITE = {"id": "write", "type": "sql_write", "connection": "hr", "table": "names", "from": "changed"}
FILE = {"id": "file", "type": "write_file", "connection": "folder", "from": "changed"}
GET = {"id": "get", "type": "http", "connection": "bank", "path": "/names"}
SINKS = {
    "insert": WRITE,
    "upsert": WRITE | {"key": ["id"]},
    "body": POST,
    "path": POST | {"method": "PUT", "path": "/{{ row.name }}"},
    "header": POST | {"body": {"id": "{{ row.id }}"}, "headers": {"Name": "{{ row.name }}"}},
    **{ending: FILE | {"path": f"names.{ending}"} for ending in ("csv", "json", "jsonl", "xml", "xlsx")},
}


@pytest.fixture
def payroll(payroll):
    payroll.sql("create table names (id integer primary key, name text)")
    payroll.bank.on("*", {})
    return payroll


@pytest.mark.parametrize("sink", SINKS.values(), ids=SINKS)
def test_a_write_sets_aside_that_record_alone(payroll, sink):
    payroll.build([READ, CUT, sink], activate=False).feed.post("activate", {"tracing": "payloads"})
    run = payroll.run()
    assert (run["status"], run["steps"][-1]["records"]) == ("succeeded", 2), run["reason"]
    [item] = payroll.items()
    assert item["record"] == {"id": 2, "name": "Ben \\ud83d"}
    assert "half of a character" in item["cause"]


@pytest.mark.parametrize("sink", SINKS.values(), ids=SINKS)
def test_a_write_that_sets_nothing_aside_names_the_record(payroll, sink):
    assert re.search(
        "Record 2: .* half of a character", payroll.build([READ, CUT, sink], on_error="fail").run()["reason"]
    )


def test_such_a_record_has_one_item_and_can_be_corrected(payroll):
    changed = {"id": "new", "type": "only_changed", "from": "changed", "key": ["id"]}
    payroll.build([READ, CUT, changed, WRITE | {"from": "new"}])
    assert [payroll.run()["status"] for _ in range(2)] == ["succeeded", "succeeded"]
    [item] = payroll.items()
    payroll.api.patch(f"/failed-records/{item['id']}", {"record": {"id": 2, "name": "Ben"}})
    payroll.retry(item["id"])
    assert payroll.sql("select name from names order by id") == [("Ada",), ("Ben",), ("Cy",)]


def test_the_other_records_of_a_json_file_are_read(payroll):
    payroll.drop("names.json", LIST)
    payroll.build([FILES | {"id": "changed", "pattern": "*.json"}, WRITE]).run()
    assert payroll.sql("select * from names") == [(1, "😀"), (3, "\\ud83d")]
    [item] = payroll.items()
    assert (item["record"]["id"], "half of a character" in item["cause"]) == (2, True)


def test_a_reply_that_holds_one_is_the_fault_of_the_record_that_it_is_for(payroll):
    payroll.bank.on("GET /names/2", Answer(LIST, headers={"Content-Type": "application/json"}))
    run = payroll.build([READ, GET | {"from": "people", "path": "/names/{{ row.id }}"}]).run()
    [item] = payroll.items()
    assert (run["status"], item["record"]["id"], "half of a character" in item["cause"]) == ("succeeded", 2, True)


def test_a_list_from_a_web_service_that_holds_one_names_the_cause(payroll):
    payroll.bank.on("GET /names", Answer(LIST, headers={"Content-Type": "application/json"}))
    reason = payroll.build([GET]).run()["reason"]
    assert ("half of a character" in reason, "Ben \\ud83d" in reason) == (True, True)


def test_both_halves_in_an_expression_are_the_character(payroll):
    payroll.build([READ, CUT | {"fields": {"name": '{{ "\\ud83d\\ude00" }}'}}, WRITE]).run()
    assert payroll.sql("select distinct name from names") == [("😀",)]
