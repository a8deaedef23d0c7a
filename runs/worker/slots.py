"""A slot is a thread of Celery's pool. Once woken, it has children run one queued run after another."""

import logging

from console import children
from console.flows.cancellation import Halt
from console.flows.host import Failure, FlowOutcome, Halted, Host
from console.integrations.programs import compiled
from console.isolation.hosts import ChildHost, cut_short
from console.isolation.proxies import Copied, copy_properties
from console.isolation.tasks import ChildLost, Parent, Task
from console.logs import about_run
from runs.runtimes import clock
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
        host = JobHost(job, writer)
        connectors = list({connection.type for connection in job.connections.values()})
        arguments = [job.source.definition, copy_properties(host, Host)]
        job.outcome = children.run(Task(_run_flow, arguments, job.control, host, host.progress, connectors))
    except (Halted, ChildLost) as cause:
        job.outcome = cut_short(job.steps, cause)
    except Exception:
        logger.exception("Run %s met a fault in Tickwell.", job.run.pk)
        job.outcome = FlowOutcome(
            list(job.steps), failure=Failure("", "Something went wrong in Tickwell. The worker's log has the cause.")
        )


def enforce_time_limits(writer: Writer) -> None:
    """Needs no database, so a limit holds during an outage too. By the uptime, so a clock that jumps stops no run."""
    for job in list(writer.jobs.values()):
        if clock.uptime() - job.claimed_at >= job.limit_minutes * 60:
            job.control.stop(Halt.OUT_OF_TIME)


def _run_flow(parent: Parent, definition: bytes, copied: Copied) -> FlowOutcome:
    host = ChildHost(parent, copied)
    with about_run(host.run.id):
        return compiled(definition).run(host)
