"""What a Retry does again, and what it refuses, in flows of other shapes."""

from tests.failed_records.conftest import CHANGED, FILES, POST, READ
from tests.failed_records.test_destinations import figures
from tests.failed_records.test_items import INSERT, NUMBERS
from tests.support.web import Answer


def test_a_lookup_is_read_again(payroll):
    rates = READ | {"id": "rates", "sql": "select id, pay as rate from paid"}
    found = {"id": "found", "type": "lookup", "from": "changed", "in": "rates", "match": {"id": "id"}}
    payroll.sql("insert into paid values (1, 1), (2, 2)")
    payroll.bank.overdraws = True
    payroll.build([READ, rates, CHANGED, found, POST | {"from": "found"}]).run()
    payroll.sql("insert into paid values (3, 3)")
    assert figures(payroll.retry(payroll.items()[0]["id"])) == {"offered_again": 1, "delivered": 1}
    assert payroll.bank.requests[-1].json == {"id": 3, "name": "Cy", "pay": 30, "rate": 3}
    payroll.run()
    assert len(payroll.bank.paid) == 3


def test_a_turn_of_a_loop_goes_on_from_where_it_stopped(payroll):
    note = {"id": "note", "type": "sql_execute", "connection": "hr", "sql": "insert into paid values (:id, 0)"}
    note["bind"] = {"id": "{{ row.id }}"}
    send = POST | {"from": None, "body": "{{ row }}"}
    loop = {"id": "each", "type": "for_each", "from": "changed", "steps": [note, send, note | {"id": "after"}]}
    run = payroll.build([READ, CHANGED, loop]).run()
    assert run["destinations"]["send"]["delivered"] == 2
    payroll.bank.overdraws = True
    payroll.retry(payroll.items()[0]["id"])
    payroll.run()
    assert payroll.bank.paid == [(1, 10), (3, 30), (2, -20)]
    assert [id for id, _ in payroll.sql("select * from paid")] == [1, 1, 2, 3, 3, 2]


def test_a_row_that_a_later_file_of_the_same_run_replaced_is_refused(payroll):
    payroll.sql("create unique index one on paid (id)")
    payroll.drop("1.csv", "id,pay\n1,lots\n2,lots\n")
    payroll.drop("2.csv", "id,pay\n1,10\n2,more\n")
    payroll.build([FILES, NUMBERS, INSERT | {"key": ["id"]}]).run()
    replaced, older, newer = (item["id"] for item in payroll.items())
    for id in (replaced, older, newer):
        payroll.api.patch(f"/failed-records/{id}", {"record": {"pay": id}})
    assert "newer version" in payroll.api.post("/failed-records/retry", {"ids": [replaced]}, status=409)["detail"]
    payroll.retry(newer)
    payroll.api.post("/failed-records/retry", {"ids": [older]}, status=409)
    assert payroll.sql("select * from paid") == [(1, 10), (2, newer)]


def test_a_record_is_refused_once_a_run_that_then_failed_has_sent_a_newer_version(payroll):
    payroll.build().run()
    [item] = payroll.items()
    payroll.sql("update people set pay = 50 where id > 1")
    payroll.bank.answers[3], payroll.bank.overdraws = Answer(status=401), True
    assert payroll.run()["status"] == "failed"
    assert "newer version" in payroll.api.post("/failed-records/retry", {"ids": [item["id"]]}, status=409)["detail"]
    payroll.bank.answers.clear()
    payroll.run()
    assert (payroll.states(), payroll.bank.paid[2:]) == (["delivered"], [(2, 50), (3, 50)])


def test_a_number_in_doubt_is_read_by_the_mark_that_has_since_been_stated(payroll):
    payroll.drop("may.csv", "id;pay\n1;950\n2;1.200\n")
    write = INSERT | {"from": "files"}
    payroll.build([FILES, write]).run()
    [item] = payroll.items()
    payroll.build([FILES | {"decimal": ","}, write]).retry(item["id"])
    assert payroll.sql("select * from paid") == [(1, 950), (2, 1200)]


def test_a_row_that_could_not_be_read_is_corrected_first(payroll):
    payroll.drop("may.csv", "id,pay\n1,10\n2,1,000\n3,30\n")
    payroll.build([FILES, NUMBERS, INSERT]).run()
    [item] = payroll.items()
    assert "Correct it first" in payroll.api.post("/failed-records/retry", {"ids": [item["id"]]}, status=409)["detail"]
    payroll.api.patch(f"/failed-records/{item['id']}", {"record": {"pay": "1000"}})
    assert figures(payroll.retry(item["id"])) == {"offered_again": 1, "delivered": 1}
    assert payroll.sql("select * from paid") == [(1, 10), (3, 30), (2, 1000)]
