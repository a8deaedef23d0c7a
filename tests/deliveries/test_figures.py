"""A record that may have arrived is never counted as not sent, and one that can't have gone raises no warning."""

import copy
from threading import Event

import pytest

from console.flows.cancellation import Halt
from console.isolation.hosts import cut_short
from console.isolation.tasks import ChildLost
from runs.lifecycle import leases
from runs.models import Run
from runs.worker import finishing, slots
from tests.deliveries.conftest import INSERT
from tests.failed_records.conftest import POST, READ
from tests.failed_records.test_destinations import figures
from tests.history.test_made_good import ALL_CLEAR, dialog
from tests.support.web import Answer

PLAIN = POST | {"from": "people"}
LOOP = {"id": "each", "type": "for_each", "from": "people", "steps": [POST | {"from": "each"}]}


def cut_off(payroll, ending):
    """At the third call. A process that dies has last reported at the first."""
    engine, run_id, shown, over = payroll.engine, payroll.feed.submit(), [], Event()
    job = engine.claim()

    def answer(request):
        shown.append(copy.deepcopy(job.steps))
        if len(shown) == 3:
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


def test_all_that_a_write_with_no_log_had_not_confirmed_may_have_arrived(payroll):
    run = cut_off(payroll.build(READ, PLAIN | {"method": "PUT"}), "killed")
    assert figures(run) == {"read": 3, "unknown": 3}


@pytest.mark.parametrize("write", [INSERT, INSERT | {"key": ["id"]}], ids=["insert", "upsert"])
def test_nothing_can_have_gone_through_a_connection_that_could_not_be_opened(payroll, api, pages, write):
    api.put("/connections/gone", {"type": "database", "url": f"sqlite:///{payroll.folder}/gone/gone.db"})
    run = payroll.build(READ, write | {"connection": "gone"}).run()
    assert (run["status"], figures(run)) == ("failed", {"read": 3, "not_sent": 3})
    assert ALL_CLEAR in dialog(pages, run["id"])
