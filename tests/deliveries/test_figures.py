"""A record that may have arrived is never counted as not sent, and one that can't have gone raises no warning."""

import copy
from threading import Event

import pytest

from console.connectors.database.sqlite.driver import SQLiteDriver
from console.connectors.http.retry import RetryPolicy
from console.flows.cancellation import Halt
from console.flows.errors import UnknownOutcome
from console.isolation.hosts import cut_short
from console.isolation.tasks import ChildLost
from runs.lifecycle import leases
from runs.models import Run
from runs.worker import finishing, slots
from tests.deliveries.conftest import INSERT, report
from tests.failed_records.conftest import POST, READ
from tests.failed_records.test_destinations import figures
from tests.history.test_made_good import ALL_CLEAR, dialog
from tests.support.web import HANG_UP, Answer

PLAIN = POST | {"from": "people"}
LOOP = {"id": "each", "type": "for_each", "from": "people", "steps": [POST | {"from": "each"}]}
CALL = {"id": "send", "type": "http", "connection": "bank", "method": "POST", "path": "/pay", "body": "{{ row }}"}
TURNS = LOOP | {"steps": [CALL]}


@pytest.fixture
def one_try(monkeypatch):
    monkeypatch.setattr(RetryPolicy, "back_off", lambda self: False)


def with_keys(payroll):
    payroll.api.put("/connections/bank", {"type": "http", "base_url": payroll.bank.url, "idempotency_header": "Key"})
    return payroll


def cut_off(payroll, ending, at=3):
    """At that call. A process that dies has last reported at the first."""
    engine, run_id, shown, over = payroll.engine, payroll.feed.submit(), [], Event()
    job = engine.claim()

    def answer(request):
        shown.append(copy.deepcopy(job.steps))
        if len(shown) == at:
            job.control.stop(Halt.ABORTED if ending == "aborted" else Halt.OUT_OF_TIME)
            over.wait(30)
        return Answer({}, 201)

    payroll.bank.answer = answer
    slots.execute(job, engine.writer)
    over.set()
    if ending == "interrupted":
        Run.objects.filter(pk=run_id).update(steps=finishing.reported(shown[0]))
        leases.interrupt(engine.writer.worker_id)
    else:
        job.outcome = job.outcome if ending == "aborted" else cut_short(shown[0], ChildLost("was killed"))
        finishing.finish([job], engine.writer.worker_id)
    engine.writer.jobs.clear()
    return payroll.feed.run(run_id)


@pytest.mark.parametrize("ending", ["aborted", "killed", "interrupted"])
@pytest.mark.parametrize("step", [PLAIN, LOOP], ids=["plain", "loop"])
def test_the_call_in_flight_may_have_arrived(payroll, step, ending):
    payroll.sql("insert into people values (4, 'Di', 40), (5, 'Ed', 50)")
    run = cut_off(payroll.build(READ, step), ending)
    assert figures(run) == {"read": 5, "delivered": 2, "unknown": 1, "not_sent": 2}
    assert payroll.states() == ["unknown"]


@pytest.mark.parametrize("ending", ["aborted", "killed"])
@pytest.mark.parametrize("step", [PLAIN, TURNS], ids=["plain", "loop"])
def test_a_call_that_is_sent_again_under_its_key_and_cut_off_again_may_have_arrived(payroll, step, ending):
    cut_off(with_keys(payroll).build(READ, step), ending, at=1)
    assert figures(cut_off(payroll, ending, at=1)) == {"read": 3, "unknown": 1, "not_sent": 2}
    assert len({request.headers["Key"] for request in payroll.bank.requests}) == 1


@pytest.mark.parametrize("on_error", ["fail", "set_aside"])
def test_a_call_that_is_sent_again_under_its_key_and_gets_no_answer_counts_as_at_first(payroll, one_try, on_error):
    with_keys(payroll).build(READ, PLAIN, on_error=on_error).bank.answers[2] = HANG_UP
    assert figures(payroll.run()) == {"read": 3, "delivered": 2, "unknown": 1}
    again = figures(payroll.run())
    assert (again.get("unknown"), again.get("not_sent"), again.get("set_aside")) == (1, None, None)


def test_the_call_that_stops_a_loop_with_no_log_may_have_arrived(payroll, one_try):
    payroll.sql("insert into people values (4, 'Di', 40), (5, 'Ed', 50)")
    payroll.bank.on("*", HANG_UP)
    run = payroll.build(READ, TURNS | {"steps": [CALL | {"method": "PUT"}]}, on_error="set_aside").run()
    assert (run["status"], figures(run)) == ("failed", {"read": 5, "set_aside": 4, "unknown": 1})


@pytest.mark.parametrize("loops", [False, True], ids=["plain", "loop"])
@pytest.mark.parametrize(("answer", "went"), [(Answer({}), "unknown"), (Answer({}, 422), "not_sent")])
def test_a_write_with_no_log_whose_reply_does_not_fit_may_have_arrived(payroll, loops, answer, went):
    payroll.bank.on("*", answer)
    put = {"method": "PUT", "succeeded_if": "{{ row.state == 'paid' }}"}
    run = payroll.build(READ, TURNS | {"steps": [CALL | put]} if loops else PLAIN | put).run()
    assert (run["status"], figures(run)) == ("failed", {"read": 3, went: 3})


def test_a_write_with_no_log_that_went_beside_a_refused_one_may_have_arrived(payroll, one_try):
    has_second = Event()
    payroll.bank.on("PUT /pay/1", lambda _: has_second.wait(30) and Answer({}, 422))
    payroll.bank.on("PUT /pay/2", lambda _: has_second.set() or HANG_UP)
    put = PLAIN | {"method": "PUT", "path": "/pay/{{ row.id }}", "parallel": 2}
    run = payroll.build(READ | {"sql": "select * from people where id < 3"}, put).run()
    assert figures(run) == {"read": 2, "unknown": 2}


def test_a_transaction_with_no_log_whose_commit_got_no_answer_may_have_been_saved(payroll, monkeypatch):
    def lost(self):
        raise UnknownOutcome("The connection was lost.")

    monkeypatch.setattr(SQLiteDriver, "commit", lost)
    payroll.sql("create table copies (id integer primary key, name text, pay integer)")
    upsert = INSERT | {"table": "copies", "key": ["id"]}
    run = payroll.build(READ, {"id": "all", "type": "transaction", "connection": "hr", "steps": [upsert]}).run()
    assert figures(run) == {"read": 3, "unknown": 3}
    assert "3 records were in doubt" in report(run, "insert")["message"]


def test_all_that_a_write_with_no_log_had_not_confirmed_may_have_arrived(payroll):
    run = cut_off(payroll.build(READ, PLAIN | {"method": "PUT"}), "killed")
    assert figures(run) == {"read": 3, "unknown": 3}


@pytest.mark.parametrize("write", [INSERT, INSERT | {"key": ["id"]}], ids=["insert", "upsert"])
def test_nothing_can_have_gone_through_a_connection_that_could_not_be_opened(payroll, api, pages, write):
    api.put("/connections/gone", {"type": "database", "url": f"sqlite:///{payroll.folder}/gone/gone.db"})
    run = payroll.build(READ, write | {"connection": "gone"}).run()
    assert (run["status"], figures(run)) == ("failed", {"read": 3, "not_sent": 3})
    assert ALL_CLEAR in dialog(pages, run["id"])


@pytest.mark.parametrize("on_error", ["fail", "set_aside"])
def test_a_record_that_is_offered_again_under_its_key_and_gets_no_answer_may_have_arrived(payroll, one_try, on_error):
    cut_off(with_keys(payroll).build(READ, PLAIN, on_error=on_error), "killed", at=1)
    payroll.sql("delete from people where id = 1")
    payroll.bank.on("*", lambda request: HANG_UP if request.json["id"] == 1 else {})
    run = payroll.run()
    assert (run["status"], figures(run)) == ("succeeded", {"read": 2, "offered_again": 1, "delivered": 2, "unknown": 1})


@pytest.mark.parametrize(("refused", "went"), [(2, {"not_sent": 2}), (4, {"not_sent": 1, "delivered": 1})])
def test_a_record_that_is_offered_again_to_a_step_that_fails_is_not_sent(payroll, one_try, refused, went):
    payroll.sql("update people set pay = 5")
    payroll.sql("insert into people values (4, 'Di', 40)")
    stamped = PLAIN | {"headers": {"Day": "{{ run.event_time }}"}}  # so they go apart from the run's own records
    payroll.bank.answers = dict.fromkeys([2, 4], Answer({}, 429, {"Retry-After": "9999"}))
    assert figures(payroll.build(READ, stamped, on_error="set_aside").run())["set_aside"] == 2
    payroll.sql("delete from people")
    payroll.bank.answers = {refused: Answer({}, 401)}
    payroll.engine.move_to("08:00", days=1)
    run = payroll.run()
    assert (run["status"], figures(run)) == ("succeeded", {"offered_again": 2, **went})
