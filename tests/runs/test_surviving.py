"""Faults that depend on an exact moment, which a test on real processes would seldom hit."""

from contextlib import contextmanager
from types import SimpleNamespace
from uuid import uuid4

import psycopg.errors
import pytest
from django.db.utils import DatabaseErrorWrapper, Error, OperationalError

from console.celery import app, queue_of
from console.db import recovery
from console.integrations import deployments
from runs.lifecycle import leases
from runs.models import Worker
from runs.scheduler import loop
from runs.scheduler.waking import Sender, WakeUps
from runs.worker import claiming, slots
from runs.worker.writer import ClaimRequest
from tests.support.feeds import Feed, ical


def locked_elsewhere(monkeypatch, code):
    """As a part that froze inside a transaction leaves it."""
    lock_all, locked = deployments.lock_all, deployments.find(code).pk
    monkeypatch.setattr(deployments, "lock_all", lambda ids, **how: lock_all(set(ids) - {locked}, **how))


def test_a_schedule_that_a_frozen_part_holds_delays_no_other(engine, api, monkeypatch):
    first, second = Feed(api, code="FIRST"), Feed(api, code="SECOND")
    first.start(ical("FREQ=DAILY;BYHOUR=9;BYMINUTE=0"))
    second.start(ical("FREQ=DAILY;BYHOUR=9;BYMINUTE=1"))
    locked_elsewhere(monkeypatch, "FIRST")
    monkeypatch.setattr(loop, "BATCH", 1)
    engine.move_to("09:01")
    scheduler = loop.Scheduler()
    scheduler.tick()
    scheduler.tick()
    assert (first.history(), second.history()) == ([], ["09:01 queued"])


def test_a_queued_run_that_a_frozen_part_holds_delays_no_other(engine, api, monkeypatch):
    Feed(api, code="FIRST").submit()
    second = Feed(api, code="SECOND").submit()
    locked_elsewhere(monkeypatch, "FIRST")
    assert engine.claim().run.pk == second


def test_a_run_that_cannot_be_started_delays_no_other(engine, api, monkeypatch):
    feed = Feed(api)
    feed.submit()
    with monkeypatch.context() as patch:
        patch.setattr(claiming, "_job", lambda *_: 1 / 0)
        engine.work()
    feed.submit()
    engine.work()
    assert feed.history() == ["submit skipped not_runnable", "submit succeeded"]


def test_a_fault_in_the_next_claim_does_not_undo_a_success(engine, api, monkeypatch):
    feed = Feed(api)
    feed.submit()
    job = engine.claim()
    slots.execute(job, engine.writer)
    monkeypatch.setattr(claiming, "claim", lambda *_: 1 / 0)
    engine.writer.ask(ClaimRequest(job, wanted=1))
    assert feed.history() == ["submit succeeded"]


def test_a_claim_that_was_committed_but_reported_an_error_ends_as_interrupted(engine, api, monkeypatch):
    feed, writer = Feed(api), engine.writer
    writer._keep_house()
    feed.submit()
    owning = writer._under_lease

    @contextmanager
    def in_doubt():
        with owning():
            yield
        monkeypatch.undo()
        raise OperationalError

    monkeypatch.setattr(writer, "_under_lease", in_doubt)
    with pytest.raises(OperationalError):
        engine.claim()
    assert feed.history() == ["submit running"]
    writer._must_reconcile = True  # as its loop does after any error
    writer._keep_house()
    assert feed.history() == ["submit interrupted"]


def test_a_run_whose_worker_has_no_lease_at_all_ends_as_interrupted(engine, api):
    feed = Feed(api)
    feed.submit()
    engine.claim()
    Worker.objects.all().delete()
    leases.reap()
    assert feed.history() == ["submit interrupted"]


def test_a_scheduler_that_was_out_of_touch_starts_its_watch_afresh(engine):
    watch = leases.LeaseMonitor()
    watch.seconds_connected()
    watch._since -= 100
    engine.move_to("08:00:10")
    assert watch.seconds_connected() >= 100
    engine.move_to("08:00:30")
    assert watch.seconds_connected() < 100


@pytest.mark.parametrize(
    ("runs", "free", "messages", "slots_each"),
    [
        (64, [64], 1, 64),
        (1, [64, 64], 1, 1),
        (9, [64, 64], 2, 5),
        (1, [0, 64], 2, 1),
        (9, [2, 64, 0], 3, 9),
    ],
)
def test_wake_ups_spread_the_runs_and_reach_a_worker_with_room(runs, free, messages, slots_each):
    assert WakeUps.sharing("default", runs, free)[1:3] == (messages, slots_each)


def test_wake_ups_do_not_pile_up_while_no_worker_listens():
    sender, runtime = Sender(), uuid4().hex
    for _ in range(5):
        sender.send([WakeUps(runtime, messages=3, slots_each=1, max_waiting=4)])
    queue = app.amqp.queues[queue_of(runtime)]
    assert queue.queue_declare(channel=sender.connection.default_channel).message_count == 4


@pytest.mark.parametrize(
    ("cause", "is_outage"),
    [
        (psycopg.errors.DiskFull, True),
        (psycopg.errors.IdleInTransactionSessionTimeout, True),
        (psycopg.errors.ReadOnlySqlTransaction, True),
        (psycopg.errors.ProgramLimitExceeded, False),
        (psycopg.errors.UniqueViolation, False),
    ],
)
def test_only_errors_that_may_pass_count_as_outages(cause, is_outage):
    with pytest.raises(Error) as raised, DatabaseErrorWrapper(SimpleNamespace(Database=psycopg)):
        raise cause
    assert recovery.is_outage(raised.value) == is_outage
