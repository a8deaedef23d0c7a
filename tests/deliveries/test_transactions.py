"""A transaction's writes are delivered together or not at all, whatever fails and whichever run repeats it."""

import pytest

from tests.deliveries.conftest import INSERT, report
from tests.deliveries.test_unknowns import answer
from tests.failed_records.conftest import CHANGED, READ
from tests.failed_records.test_destinations import figures

CLEAR = {"id": "clear", "type": "sql_execute", "connection": "hr", "sql": "delete from ledger"}
ALL = [(1, 10), (2, 20), (3, 30)]


def together(source, *first):
    steps = [*first, INSERT | {"id": "head", "table": "heads", "from": source}, INSERT | {"from": source}]
    return {"id": "all", "type": "transaction", "connection": "hr", "steps": steps}


def each(source, *steps):
    return {"id": "one", "type": "for_each", "from": source, "steps": list(steps)}


WHOLE, BY_ORDER = together("people"), each("people", together("one"))
LOOP_INSIDE = WHOLE | {"steps": [each("people", together("one")["steps"][0]), INSERT]}


@pytest.fixture(autouse=True)
def _heads(payroll):
    payroll.sql("create table heads (id integer, name text, pay integer)")


def saved(payroll):
    assert payroll.sql("select id, pay from heads order by rowid") == payroll.ledger()
    return sorted(payroll.ledger())


@pytest.mark.parametrize("step", [WHOLE, BY_ORDER, LOOP_INSIDE])
def test_what_was_committed_is_not_added_again_and_what_was_undone_is(payroll, step):
    payroll.sql("update people set pay = -10 where id = 1")
    assert (payroll.build(READ, step).run()["status"], saved(payroll)) == ("failed", [])
    payroll.sql("update people set pay = 10 where id = 1")
    payroll.resubmit(payroll.fail())
    assert saved(payroll) == ALL


@pytest.mark.parametrize("step", [WHOLE, BY_ORDER, LOOP_INSIDE])
def test_the_next_run_adds_only_what_is_new(payroll, step):
    payroll.build(READ, step).fail()
    payroll.sql("insert into people values (4, 'Di', 40)")
    run = payroll.succeed()
    assert (saved(payroll), report(run, "insert")["message"][:24]) == ([*ALL, (4, 40)], "3 were already delivered")


@pytest.mark.parametrize("step", [WHOLE, BY_ORDER, LOOP_INSIDE])
@pytest.mark.parametrize(("commits", "after", "how"), [(1, True, "retry"), (2, False, "confirm")])
def test_an_unknown_commit_is_one_item_with_one_answer(payroll, step, commits, after, how):
    payroll.build(READ, step).crash(commits, after=after)
    assert [(item["step"], item["state"]) for item in payroll.items()] == [("all", "unknown")]
    payroll.run()
    saved(payroll)
    answer(payroll, how)
    if step is BY_ORDER or how == "confirm":
        assert payroll.states() == ["delivered"]
    if not (step is BY_ORDER or how == "retry"):
        payroll.succeed()
    assert saved(payroll) == ALL


def test_the_sequence_waits_for_the_answer_even_if_all_writes_are_in_a_loop(payroll):
    payroll.build(READ, WHOLE | {"steps": [each("people", INSERT | {"from": "one"})]}).crash(1)
    assert "It is not known whether" in payroll.run()["reason"]


ARRANGEMENTS = {
    "a transaction in each turn": lambda steps: each("people", WHOLE | {"steps": steps}),
    "a loop in the transaction": lambda steps: WHOLE | {"steps": [each("people", *steps)]},
    "no transaction": lambda steps: each("people", *steps),
}
DELETE = CLEAR | {"sql": "delete from ledger where id = :id", "bind": {"id": "{{ row.id }}"}}
OF_ROW = {"bind": {"id": "{{ row.id }}", "pay": "{{ row.pay }}"}}
SET_PAY = CLEAR | OF_ROW | {"id": "set", "sql": "update ledger set pay = :pay where id = :id"}


@pytest.mark.parametrize("arranged", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_a_statement_for_a_record_that_changes_back_is_run_again(payroll, arranged):
    payroll.sql("insert into ledger select id, name, 0 from people")
    payroll.build(READ, arranged([SET_PAY]))
    for pay in (20, 99, 20):
        payroll.sql(f"update people set pay = {pay} where id = 2")
        run = payroll.fail()
        assert payroll.ledger() == [(1, 10), (2, pay), (3, 30)]
    assert report(run, "set")["message"].startswith("2 were already delivered")


@pytest.mark.parametrize("arranged", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_a_statement_that_is_held_back_has_the_count_that_it_had(payroll, monkeypatch, arranged):
    payroll.sql("insert into ledger values (2, 'Ben', 0), (2, 'Ben', 0)")
    monkeypatch.setattr("console.flows.deliveries.effect.TURNS_AT_ONCE", 1)
    say = {"id": "say", "type": "message", "text": "{{ row.id }} changed {{ set.count }}."}
    payroll.build(READ, arranged([SET_PAY, say]))
    first, second = (report(payroll.fail(), "say") for _ in range(2))
    assert second["message"] == first["message"] == "1 changed 0.\n2 changed 2.\n3 changed 0."


@pytest.mark.parametrize("after_loop", [False, True])
@pytest.mark.parametrize("pays", [(20, 20, 99, 20, 20), (20, -1, 20, 20)])
def test_a_record_that_a_loop_has_deleted_is_inserted_again(payroll, pays, after_loop):
    steps = [each("people", DELETE), INSERT] if after_loop else [each("people", DELETE, INSERT | {"from": "one"})]
    payroll.build(READ, *steps)
    payroll.sql("insert into gate values (1)")
    for pay in pays:
        payroll.sql(f"update people set pay = {pay} where id = 2")
        payroll.run()
        assert pay < 0 or sorted(payroll.ledger()) == [(1, 10), (2, pay), (3, 30)]


def test_equal_records_are_not_inserted_again_for_each_other_s_delete(payroll):
    twice = READ | {"sql": "select id, name, pay from people, (select 1 union select 2) where id = 1"}
    payroll.build(twice, each("people", CLEAR | {"sql": "delete from heads"}, INSERT | {"from": "one"})).fail()
    payroll.succeed()
    assert payroll.ledger() == [(1, 10), (1, 10)]


@pytest.mark.parametrize("arranged", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_an_order_that_changes_and_changes_back_ends_as_the_source_has_it(payroll, arranged):
    payroll.build(READ, arranged([DELETE, INSERT | {"from": "one"}]))
    for pay in (20, 99, 20, 20):
        payroll.sql(f"update people set pay = {pay} where id = 2")
        payroll.fail()
        assert sorted(payroll.ledger()) == [(1, 10), (2, pay), (3, 30)]


def test_a_table_that_is_emptied_again_is_filled_again(payroll):
    payroll.build(READ, WHOLE | {"steps": [CLEAR, INSERT]})
    first = payroll.fail()
    payroll.sql("update people set pay = -1 where id = 3")
    assert (payroll.run()["status"], payroll.ledger()) == ("failed", ALL)
    payroll.sql("update people set pay = 30 where id = 3")
    payroll.resubmit(first)
    assert payroll.ledger() == ALL


def test_a_bad_order_is_set_aside_whole_and_retried_whole(payroll):
    payroll.sql("update people set pay = -20 where id = 2")
    run = payroll.build(READ, CHANGED, each("changed", together("one")), on_error="set_aside").succeed()
    [item] = payroll.items()
    assert (item["step"], saved(payroll)) == ("all", [ALL[0], ALL[2]])
    assert run["destinations"]["head"] == run["destinations"].pop("insert")
    assert figures(run) == {"read": 3, "set_aside": 1, "delivered": 2}
    payroll.api.patch(f"/failed-records/{item['id']}", {"record": {"id": 2, "name": "Ben", "pay": 20}})
    retry = payroll.retry(item["id"])
    assert (saved(payroll), payroll.states()) == (ALL, ["delivered"])
    del retry["destinations"]["insert"]
    assert figures(retry) == {"offered_again": 1, "delivered": 1}


def test_the_integrations_switch_lets_no_line_go_missing_before_the_transaction(payroll):
    payroll.sql("update people set pay = 'much' where id = 2")
    lines = {"id": "lines", "type": "map", "from": "people", "fields": {"pay": "{{ row.pay | number }}"}}
    step = WHOLE | {"steps": [WHOLE["steps"][0], INSERT | {"from": "lines"}]}
    assert (payroll.build(READ, lines, step, on_error="set_aside").run()["status"], saved(payroll)) == ("failed", [])
