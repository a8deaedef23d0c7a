"""Retry, the log and the counts, for records that come through `combine`, `unmatched` and `unused`."""

import pytest

from console.flows.failed_records.routes import Routes
from console.flows.program import compile_flow
from tests.deliveries.conftest import FILE, INSERT
from tests.failed_records.conftest import CHANGED, READ
from tests.failed_records.test_destinations import figures
from tests.support.flows import flow_of

STAFF = READ | {"id": "staff", "sql": "select id, name, pay from staff order by id"}
BOTH = {"id": "both", "type": "combine", "from": ["people", "staff"]}
MATCH = {"id": "match", "type": "lookup", "from": "people", "in": "staff", "match": {"id": "id"}}
NUMBERS = {
    "id": "clean",
    "type": "map",
    "from": "people",
    "fields": {"id": "{{ row.id }}", "pay": "{{ row.pay | number }}"},
}


def hire(payroll, rows):
    payroll.sql("create table staff (id integer, name text, pay integer)")
    payroll.sql(f"insert into staff values {rows}")


def retry_with(payroll, **values):
    [item] = payroll.items()
    payroll.api.patch(f"/failed-records/{item['id']}", {"record": item["record"] | values})
    return payroll.retry(item["id"])


def test_a_retry_goes_through_combine_without_the_other_source(payroll):
    hire(payroll, "(7, 'Gus', 70)")
    payroll.sql("update people set pay = 'much' where id = 2")
    named = NUMBERS | {"id": "named", "from": "both", "fields": NUMBERS["fields"] | {"name": "{{ row.name }}"}}
    known = MATCH | {"from": "named", "if_missing": "keep"}
    only = named | {"id": "only", "from": "match"}
    steps = [READ, STAFF, NUMBERS, BOTH | {"from": ["clean", "staff"]}, named, known, only, INSERT | {"from": "only"}]
    assert figures(payroll.build(*steps, on_error="set_aside").succeed()) == {"read": 4, "set_aside": 1, "delivered": 3}
    assert figures(retry_with(payroll, pay=20)) == {"offered_again": 1, "delivered": 1}
    assert payroll.ledger() == [(1, 10), (3, 30), (7, 70), (2, 20)]


@pytest.mark.parametrize("source", ["both", "sorted"])
def test_a_changed_record_is_known_whatever_others_share_its_batch(payroll, source):
    hire(payroll, "(7, 'Gus', 70)")
    in_order = {"id": "sorted", "type": "sort", "from": "both", "by": "id"}
    payroll.build(READ, CHANGED, STAFF, BOTH | {"from": ["staff", "changed"]}, in_order, INSERT | {"from": source})
    payroll.fail()
    payroll.sql("delete from staff")
    payroll.fail()
    payroll.sql("insert into staff values (7, 'Gus', 70), (8, 'Hal', 80)")
    payroll.succeed()
    assert sorted(payroll.ledger()) == [(1, 10), (2, 20), (3, 30), (7, 70), (8, 80)]


def test_a_retry_goes_through_unmatched(payroll):
    hire(payroll, "(1, 'Ada', 10)")
    payroll.sql("update people set pay = 'much' where id = 2")
    steps = [READ, STAFF, NUMBERS, MATCH | {"from": "clean"}, INSERT | {"from": "match.unmatched"}]
    run = payroll.build(*steps, on_error="set_aside").succeed()
    assert figures(run) == {"read": 3, "filtered_out": 1, "set_aside": 1, "delivered": 1}
    assert figures(retry_with(payroll, pay=20)) == {"offered_again": 1, "delivered": 1}
    assert payroll.ledger() == [(3, 30), (2, 20)]


def test_an_unused_record_is_counted_from_its_own_source_and_retried(payroll):
    hire(payroll, "(1, 'Ada', 10), (2, 'Ben', 20), (7, 'Gus', -70), (8, 'Hal', 80)")
    run = payroll.build(
        READ, STAFF, MATCH | {"if_missing": "drop"}, INSERT | {"from": "match.unused"}, on_error="set_aside"
    )
    assert figures(run.succeed()) == {"read": 4, "filtered_out": 2, "set_aside": 1, "delivered": 1}
    retry_with(payroll, pay=70)
    assert payroll.ledger() == [(8, 80), (7, 70)]


def test_one_record_alone_is_not_paired_off_nor_decides_what_is_unused():
    for settings, source in [({"once": True}, "match.unmatched"), ({"if_missing": "drop"}, "match.unused")]:
        steps = [READ, STAFF, NUMBERS, MATCH | {"from": "clean"} | settings, INSERT | {"from": source}]
        program = compile_flow(flow_of(steps))
        assert "needs all of a run's records at once" in Routes(program)["clean"].obstacle


def test_two_sources_with_the_same_keys_never_put_a_payment_in_two_files(payroll):
    hire(payroll, "(1, 'Gus', 70)")
    others = CHANGED | {"id": "others", "from": "staff"}
    payroll.build(READ, STAFF, CHANGED, others, BOTH | {"from": ["changed", "others"]}, FILE | {"from": "both"}).fail()
    payroll.sql("insert into people values (4, 'Di', 40)")
    payroll.succeed()
    assert payroll.files() == [["1,Ada,10", "2,Ben,20", "3,Cy,30", "1,Gus,70"], ["4,Di,40"]]


def test_a_debit_that_was_refused_is_not_taken_for_its_credit(payroll):
    sides = [
        NUMBERS | {"id": id, "fields": {"id": "{{ row.id }}", "pay": f"{{{{ row.pay * {sign} }}}}"}}
        for id, sign in [("debit", -1), ("credit", 1)]
    ]
    steps = [READ, *sides, BOTH | {"from": ["debit", "credit"]}, INSERT | {"from": "both"}]
    payroll.build(*steps, on_error="set_aside").fail()
    run = payroll.succeed()
    assert figures(run) == {"read": 3, "added": 3, "already_delivered": 3, "set_aside": 3}
    assert (payroll.ledger(), len(payroll.items())) == ([(1, 10), (2, 20), (3, 30)], 3)
