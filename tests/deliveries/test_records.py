"""A record that was delivered is not delivered again until the sequence has succeeded."""

from zipfile import ZipFile

from runs.deliveries.models import Delivery
from tests.deliveries.conftest import FILE, INSERT, report
from tests.failed_records.conftest import CHANGED, FILES, POST, READ
from tests.support.feeds import ical
from tests.support.web import Answer

ALL = [(1, 10), (2, 20), (3, 30)]
UPSERT = INSERT | {"table": "salaries", "from": "changed", "key": ["id"]}
EACH = {
    "id": "each",
    "type": "for_each",
    "from": "people",
    "steps": [
        {
            "id": "add",
            "type": "sql_execute",
            "connection": "hr",
            "sql": "insert into ledger (id, pay) values (:id, :pay)",
            "bind": {"id": "{{ row.id }}", "pay": "{{ row.pay }}"},
        }
    ],
}


def test_an_insert_is_not_doubled_by_a_retry_a_resubmit_or_the_next_run(payroll, engine):
    payroll.build(READ, INSERT).sql("insert into gate values (1)")
    payroll.feed.start(ical("FREQ=MINUTELY;INTERVAL=10", retries=1))
    engine.run_until("08:19")
    first, *_, last = payroll.feed.runs()
    payroll.resubmit(first)
    assert {"schedule", "retry", "resubmit"} == {run["trigger"] for run in payroll.feed.runs()}
    assert payroll.ledger() == ALL
    assert (
        report(payroll.feed.run(last["id"]), "insert")["message"] == f"3 were already delivered by run {first['id']}."
    )


def test_a_success_clears_the_log(payroll):
    payroll.build(READ, INSERT).fail()
    payroll.succeed()
    assert not Delivery.objects.exists()
    payroll.succeed()
    assert payroll.ledger() == ALL * 2


def test_equal_records_are_counted(payroll):
    payroll.build(READ | {"sql": "select 1 as id, 5 as pay from people"}, INSERT).fail()
    payroll.sql("insert into people values (4, 'Di', 40)")
    step = report(payroll.succeed(), "insert")
    assert (step["records"], len(payroll.ledger())) == (1, 4)


def test_a_record_is_the_same_whatever_a_map_adds_and_whatever_its_step_is_called(payroll):
    stamp = {"id": "stamp", "type": "map", "from": "people", "fields": {"id": "{{ row.id }}", "pay": "{{ run.id }}"}}
    first = payroll.build(READ, stamp, INSERT | {"from": "stamp"}).fail()
    payroll.build(READ, stamp, INSERT | {"from": "stamp", "id": "renamed"}).succeed()
    assert payroll.ledger() == [(id, first["id"]) for id in (1, 2, 3)]


def test_a_loop_goes_on_from_the_record_that_failed(payroll):
    payroll.build(READ, EACH).sql("update people set pay = -1 where id = 3")
    assert payroll.run()["status"] == payroll.run()["status"] == "failed"
    payroll.sql("update people set pay = 30 where id = 3")
    payroll.succeed()
    assert payroll.ledger() == ALL


def test_a_record_with_no_key_that_changes_back_is_sent_again(payroll):
    payroll.build(READ, EACH)
    for pay in (11, 12, 11):
        payroll.sql(f"update people set pay = {pay} where id = 1")
        payroll.fail()
    assert payroll.ledger() == [(1, 11), (2, 20), (3, 30), (1, 12), (1, 11)]


def test_a_value_that_is_corrected_after_a_failed_run_reaches_the_target(payroll):
    payroll.sql("create table salaries (id integer primary key, name text, pay integer)")
    payroll.build(READ, CHANGED, UPSERT).succeed()
    payroll.sql("update people set pay = 100 where id = 1")
    payroll.fail()
    payroll.sql("update people set pay = 10 where id = 1")
    assert report(payroll.succeed(), "insert")["records"] == 1
    assert payroll.sql("select id, pay from salaries") == ALL
    assert report(payroll.succeed(), "insert")["records"] == 0


def test_a_file_that_is_put_back_after_a_failed_run_is_read_again(payroll):
    payroll.sql("create table salaries (id integer primary key, pay integer)")
    payroll.build(FILES, UPSERT | {"from": "files"}).drop("pay.csv", "id,pay\n1,3000\n")
    payroll.succeed()
    payroll.drop("pay.csv", "id,pay\n1,30000\n")
    payroll.fail()
    payroll.drop("pay.csv", "id,pay\n1,3000\n")
    payroll.succeed()
    assert payroll.sql("select pay from salaries") == [(3000,)]


def test_a_bank_never_gets_a_payment_in_two_files(payroll):
    payroll.build(READ, CHANGED, FILE).fail()
    payroll.fail()
    payroll.sql("insert into people values (4, 'Di', 40)")
    payroll.succeed()
    assert payroll.files() == [["1,Ada,10", "2,Ben,20", "3,Cy,30"], ["4,Di,40"]]


def test_a_change_that_was_taken_back_before_it_left_sends_nothing(payroll):
    payroll.build(READ, CHANGED, INSERT | {"from": "changed"}).succeed()
    payroll.sql("update people set pay = -1 where id = 1")
    assert payroll.run()["status"] == "failed"
    payroll.sql("update people set pay = 10 where id = 1")
    payroll.succeed()
    assert payroll.ledger() == ALL


def test_a_doubt_outlasts_a_success_that_did_not_meet_the_record(payroll):
    payroll.build(READ, CHANGED, INSERT | {"from": "changed"}).succeed()
    payroll.sql("update people set pay = 11 where id = 1")
    payroll.fail()
    payroll.sql("delete from people where id = 1")
    payroll.succeed()
    payroll.sql("insert into people values (1, 'Ada', 10)")
    payroll.succeed()
    assert payroll.ledger() == [*ALL, (1, 11), (1, 10)]


def test_the_versions_of_one_key_in_one_run_are_each_sent_once_and_the_last_goes_last(payroll):
    events = READ | {"sql": "select 1 as id, pay from people order by people.id"}
    payroll.build(events, CHANGED, INSERT | {"from": "changed"}).sql("update people set pay = 10 where id = 3")
    payroll.fail()
    payroll.fail()
    payroll.sql("update people set pay = 21 where id = 2")
    payroll.fail()
    assert [pay for _, pay in payroll.ledger()] == [10, 20, 10, 21, 10]


def test_reprocess_sends_again_and_says_so(payroll):
    first = payroll.build(READ, CHANGED, INSERT | {"from": "changed"}).fail()
    said = report(payroll.succeed(reprocess=True), "insert")["message"]
    assert said == f"As asked, 3 that run {first['id']} had delivered were sent again."
    assert payroll.ledger() == ALL * 2


def test_a_file_that_holds_the_rest_states_the_totals_of_the_rest(payroll):
    lines = {"id": "lines", "type": "map", "from": "changed", "fields": {"pay": "{{ row.pay }}"}}
    total = {"id": "total", "type": "summarize", "from": "changed", "totals": {"pay": "sum(pay)"}}
    trailer = "{{ changed.count }} {{ lines.count }} {{ total.first.pay }}"
    payroll.build(READ, CHANGED, lines, total, FILE | {"from": "lines", "last_line": trailer}).fail()
    payroll.sql("insert into people values (4, 'Di', 40)")
    payroll.succeed()
    assert payroll.files() == [["10", "20", "30", "3 3 60"], ["40", "1 1 40"]]


def test_a_bank_never_gets_a_payment_in_two_archives(payroll):
    pack = {"id": "pack", "type": "pack", "files": ["file"], "connection": "out", "path": "{{ run.id }}.zip"}
    payroll.build(READ, CHANGED, FILE | {"connection": None, "path": "pay.csv"}, pack).crash(1)
    assert payroll.run()["status"] == "failed"
    payroll.sql("insert into gate values (1)")
    payroll.retry(payroll.items()[0]["id"])
    payroll.fail()
    payroll.sql("insert into people values (4, 'Di', 40)")
    payroll.succeed()
    packed = [ZipFile(path).read("pay.csv").decode().split()[1:] for path in payroll.out.glob("*.zip")]
    assert sorted(packed) == [["1,Ada,10", "2,Ben,20", "3,Cy,30"], ["4,Di,40"]]


def test_a_step_that_fails_again_still_says_what_was_delivered(payroll):
    payroll.build(READ, CHANGED, POST).bank.answers[3] = Answer(status=400)
    first, second = payroll.run(), payroll.run()
    assert report(second, "send")["message"].endswith(f"2 were already delivered by run {first['id']}.")


def test_a_record_that_was_out_of_sight_when_the_sequence_succeeded_is_not_sent_again(payroll):
    calls = {"id": "any", "type": "if", "condition": "{{ changed.count > 0 }}", "then": [POST]}
    payroll.build(READ | {"sql": "select * from people where name != 'Held'"}, CHANGED, FILE, calls).fail()
    payroll.sql("update people set name = 'Held'")
    payroll.succeed()
    for change in ("name = 'Ada' where id = 1", "name = 'Ben', pay = 21 where id = 2", "pay = 20 where id = 2"):
        payroll.sql(f"update people set {change}")
        payroll.succeed()
    assert payroll.bank.paid == [*ALL, (2, 21), (2, 20)]
    assert [file for file in payroll.files() if file][1:] == [["2,Ben,21"], ["2,Ben,20"]]
    payroll.sql("update people set name = 'Cy' where id = 3")
    payroll.succeed()
    assert (len(payroll.bank.paid), Delivery.objects.count()) == (5, 0)


def test_a_change_that_was_never_sent_is_not_undone_after_a_success_that_missed_it(payroll):
    payroll.build(READ | {"sql": "select * from people where name != 'Held'"}, CHANGED, POST).succeed()
    payroll.sql("update people set pay = -pay where id = 2")
    payroll.sql("update people set pay = 11 where id = 1")
    assert payroll.run()["status"] == "failed"
    for change in ("name = 'Held'", "name = 'Ben', pay = 20"):
        payroll.sql(f"update people set {change} where id = 2")
        payroll.succeed()
    assert payroll.bank.paid == [*ALL, (1, 11)]
