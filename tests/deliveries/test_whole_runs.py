"""An effect for a whole run is skipped by a retry or resubmit that has the same records."""

import pytest

from tests.deliveries.conftest import EMAIL, FILE, INSERT, report
from tests.failed_records.conftest import READ

CLEAR = {"id": "clear", "type": "sql_execute", "connection": "hr", "sql": "delete from ledger"}
COPY = {"id": "copy", "type": "copy_files", "connection": "folder", "pattern": "*.csv", "to": "out"}


def test_an_email_is_sent_once_for_each_due_time_and_each_set_of_records(payroll):
    first = payroll.build(READ, EMAIL | {"subject": "Run {{ run.id }}"}).fail()
    payroll.sql("insert into gate values (1)")
    said = report(payroll.resubmit(first), "email")["message"]
    assert (said, len(payroll.mail.emails)) == (f"This was already delivered by run {first['id']}.", 1)
    payroll.sql("update people set pay = 11 where id = 1")
    payroll.resubmit(first)
    assert len(payroll.mail.emails) == 2
    payroll.run()
    assert len(payroll.mail.emails) == 3


@pytest.mark.parametrize("change", ["update people set pay = 2 where id = 1150", "delete from people where id = 150"])
def test_a_change_to_a_record_that_a_filter_dropped_sends_no_second_email(payroll, change):
    numbers = "with recursive n(id) as (select 100 union all select id + 1 from n where id < 1200) select id from n"
    payroll.sql(f"insert into people (id, name, pay) select id, 'Ann', 1 from ({numbers})")
    kept = {"id": "kept", "type": "filter", "from": "people", "where": "row.id not in [150, 1150]"}
    first = payroll.build(READ, kept, EMAIL | {"text": "{{ kept.count }}"}).fail()
    payroll.sql(change)
    payroll.resubmit(first)
    assert len(payroll.mail.emails) == 1


def test_a_corrected_recipient_gets_the_email_and_the_others_get_no_second(payroll):
    first = payroll.build(READ, EMAIL | {"to": "ops@example.com, ada@refused.example"}).run()
    payroll.build(READ, EMAIL | {"to": "ops@example.com, ada@example.com"})
    assert payroll.resubmit(first)["status"] == "succeeded"
    assert [each.rcpt_tos for each in payroll.mail.envelopes] == [["ops@example.com"], ["ada@example.com"]]


def test_later_steps_get_what_the_skipped_ones_gave_at_first(payroll):
    say = {"id": "say", "type": "message", "text": "{{ file.path }} {{ file.count }} {{ insert.count }}"}
    first = payroll.build(READ, FILE | {"from": "people"}, INSERT, say).fail()
    again = payroll.resubmit(first)
    assert report(again, "say")["message"] == report(first, "say")["message"]
    assert f"pay-{first['id']}.csv 3 3" in report(again, "say")["message"]
    assert len(payroll.files()) == 1


@pytest.mark.parametrize("steps", [(READ, CLEAR, INSERT), (CLEAR, READ, INSERT)], ids=["read first", "cleared first"])
def test_a_table_that_is_emptied_and_reloaded_ends_as_its_source(payroll, steps):
    def is_same():
        return payroll.ledger() == payroll.sql("select id, pay from people")

    first = payroll.build(*steps).fail()
    payroll.sql("insert into gate values (1)")
    payroll.resubmit(first)
    assert is_same()
    payroll.sql("delete from people where id = 2")
    payroll.resubmit(first)
    assert is_same()
    payroll.run()
    assert is_same()


def test_a_statement_is_not_run_again_for_the_same_records(payroll):
    post = CLEAR | {"sql": "update ledger set pay = pay + 1"}
    payroll.resubmit(payroll.build(READ, INSERT, post).fail())
    assert payroll.ledger() == [(1, 11), (2, 21), (3, 31)]


def test_later_steps_hear_of_files_that_a_failed_run_copied(payroll):
    payroll.build(COPY, EMAIL | {"text": "{{ copy.count }}"}).drop("a.csv", "id\n1\n")
    payroll.mail.faults["MAIL"] = ["550 No"]
    assert payroll.run()["status"] == "failed"
    (payroll.out / "a.csv").unlink()
    payroll.succeed()
    assert [email.get_body(["plain"]).get_content().strip() for email in payroll.mail.emails] == ["1"]
    assert not payroll.names()


def test_a_loop_that_deletes_and_reloads_what_it_reads_leaves_no_stale_row(payroll):
    bound = {"bind": {"odd": "{{ row.odd }}"}}
    steps = [CLEAR | bound | {"sql": "delete from ledger where id % 2 = :odd"}]
    steps += [READ | bound | {"sql": "select * from people where id % 2 = :odd"}, INSERT]
    teams = READ | {"id": "teams", "sql": "select 1 as odd union all select 0"}
    payroll.build(teams, {"id": "each", "type": "for_each", "from": "teams", "steps": steps}).fail()
    for change in ("update people set pay = 11 where id = 1", "delete from people where id = 2"):
        payroll.sql(change)
        payroll.fail()
        assert sorted(payroll.ledger()) == payroll.sql("select id, pay from people")
