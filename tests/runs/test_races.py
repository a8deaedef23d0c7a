"""Real threads, each with its own connection to the database."""

from concurrent.futures import ThreadPoolExecutor, wait
from threading import Barrier

import pytest
from django.db import connection, transaction

from console.accounts.roles import Role
from console.integrations import deployments
from runs.models import Run
from runs.operations import holds
from runs.operations.schedules import settling
from runs.operations.submission import Submission, submit
from runs.operations.users import editing
from runs.runtimes.models import Hold
from runs.scheduler.firing import fire
from schedules import revisions
from schedules.models import Schedule
from tests.support.clients import add_user
from tests.support.engine import Engine
from tests.support.feeds import Feed, ical

pytestmark = pytest.mark.django_db(transaction=True)


def together(*functions):
    barrier = Barrier(len(functions))

    def run(function):
        barrier.wait()
        try:
            function()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        list(pool.map(run, functions))


@pytest.mark.slow
def test_several_schedulers_give_one_run_per_due_time(engine, api):
    for number in range(10):
        Feed(api, code=f"FEED{number}").start(ical("FREQ=HOURLY;BYMINUTE=30"))
    ids = list(Schedule.objects.values_list("pk", flat=True))
    for hour in range(8, 13):
        engine.move_to(f"{hour}:30")
        together(*[lambda: fire(ids)] * 4)
        engine.work()
    assert sorted(Run.objects.values_list("status", "covers")) == [("succeeded", 1)] * 50


def test_people_submitting_and_workers_claiming_keep_one_sequence(admin, api):
    steps = [{"id": "add", "type": "assign", "parameter": "count", "value": "{{ params.count + 1 }}"}]
    feed = Feed(api, steps, parameters=[{"name": "count", "type": "number"}])

    def person():
        for _ in range(10):
            submit(deployments.find("FEED"), Submission(), by=admin)

    def worker():
        engine = Engine()
        for _ in range(20):
            engine.work()

    together(person, person, person, worker, worker)
    Engine().work()
    assert [run["parameters_before"]["count"] for run in feed.runs()] == list(range(30))


def test_deleting_a_user_waits_for_whoever_is_changing_their_schedule(engine, admin, api):
    ben, feed = add_user("ben", Role.USER), Feed(api)
    feed.start(ical("FREQ=HOURLY;BYMINUTE=30"), run_as="ben")
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            schedule, since = settling.settle(deployments.lock(deployments.find("FEED")))
            deleting = pool.submit(together, lambda: editing.delete(ben, by=admin))
            wait([deleting], timeout=1)
            revisions.revise(schedule, since, by=admin)
        deleting.result()
    engine.run_until("08:30")
    assert feed.history() == ["08:30 skipped user_deleted"]


def test_answering_for_a_pause_takes_its_locks_in_the_order_that_deleting_a_runtime_does(engine, admin, api):
    Feed(api).start(ical("FREQ=HOURLY;BYMINUTE=30"))
    api.post("/runtimes/default/pause", {"reason": "Moving the ERP"})
    engine.look("08:31")
    api.post("/runtimes/default/resume")
    hold = Hold.objects.get()
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            deployments.lock_rows(deployments.lock_runtime(hold.runtime).deployments.all())
            answering = pool.submit(together, lambda: holds.answer(hold, holds.Answer(), by=admin))
            wait([answering], timeout=1)
            Hold.objects.update(ended_by="ada")
        answering.result()
    assert Hold.objects.get().runs_made == 1
