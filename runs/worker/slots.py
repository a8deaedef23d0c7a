"""A slot is a thread of Celery's pool. Once woken, it runs one queued run after another until none is left."""

import logging

from django.utils import timezone

from console.flows.cancellation import Halt
from console.flows.host import Failure, FlowOutcome
from console.logs import about_run
from runs.worker.host import JobHost
from runs.worker.job import Job
from runs.worker.writer import Writer

logger = logging.getLogger(__name__)


def work(writer: Writer) -> None:
    job = writer.next_job(None)
    while job:
        with about_run(job.run.pk):
            execute(job, writer)
        job = writer.next_job(job)


def execute(job: Job, writer: Writer) -> None:
    try:
        job.outcome = job.program.run(JobHost(job, writer))
    except Exception:
        logger.exception("Run %s met a fault in Tickwell.", job.run.pk)
        job.outcome = FlowOutcome(
            list(job.steps), failure=Failure("", "Something went wrong in Tickwell. The worker's log has the cause.")
        )


def enforce_time_limits(writer: Writer) -> None:
    """Needs no database, so a limit holds during an outage too."""
    now = timezone.now()
    for job in list(writer.jobs.values()):
        if job.run.started_at and (now - job.run.started_at).total_seconds() >= job.limit_minutes * 60:
            job.control.stop(Halt.OUT_OF_TIME)
