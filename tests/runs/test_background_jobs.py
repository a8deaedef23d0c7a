from itertools import count
from threading import Event

from runs.processes.background_jobs import BackgroundJob, all_jobs


def test_a_job_is_called_again_after_a_fault_and_once_more_on_stopping(caplog):
    stopping, calls = Event(), []

    def work():
        calls.append("work")
        if len(calls) == 1:
            raise ZeroDivisionError
        stopping.set()

    BackgroundJob(work, every=0, first=0, on_stop=lambda: calls.append("stop")).run(stopping)
    assert calls == ["work", "work", "stop"]
    assert "ZeroDivisionError" in caplog.text


def test_long_work_stops_between_batches():
    stopping, batches = Event(), []

    def work():
        for batch in count():
            batches.append(batch)
            if batch == 2:
                stopping.set()
            yield

    BackgroundJob(work, every=0, first=0, rest=0).run(stopping)
    assert batches == [0, 1, 2]


def test_every_job_works_on_a_new_installation(transactional_db, caplog):
    for job in all_jobs():
        for work in filter(None, [job.work, job.on_stop]):
            list(work() or ())
    assert not caplog.records
