"""A worker owns its runs for as long as its heartbeat is fresh, by the database's clock."""

from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from console.integrations import deployments
from runs import retries, status
from runs.models import Run, Status, Worker

INTERRUPTED = "Its worker stopped before the run had finished. Steps that had begun may have written or sent something."


def renew(worker_id: int) -> bool:
    """False if the lease was lost. Otherwise nobody can take it until this transaction ends."""
    return bool(Worker.objects.filter(pk=worker_id).update(heartbeat_at=Now()))


def living() -> QuerySet[Worker]:
    return Worker.objects.filter(heartbeat_at__gte=Now() - timedelta(seconds=settings.LEASE_SECONDS))


def reap() -> None:
    """Ends the runs of every worker whose heartbeat has lapsed."""
    lapsed = Worker.objects.filter(heartbeat_at__lt=Now() - timedelta(seconds=settings.LEASE_SECONDS))
    for worker_id in lapsed.values_list("id", flat=True):
        with transaction.atomic():
            if lapsed.filter(pk=worker_id).select_for_update(skip_locked=True).first():
                give_up(worker_id)


@transaction.atomic
def give_up(worker_id: int) -> None:
    Worker.objects.filter(pk=worker_id).delete()
    interrupt(worker_id)


def running_on(worker_id: int) -> QuerySet[Run]:
    return Run.objects.filter(status=Status.RUNNING, worker=worker_id)


def interrupt(worker_id: int, *, sparing: Collection[int] = ()) -> None:
    abandoned = running_on(worker_id).exclude(pk__in=sparing)
    held = deployments.hold_all(abandoned.values_list("deployment", flat=True))
    runs = list(abandoned)
    for run in runs:
        run.deployment, run.reason = held[run.deployment_id or 0], INTERRUPTED
        run.steps = [step | {"status": "interrupted"} if step["status"] == "running" else step for step in run.steps]
    status.end((run, Status.INTERRUPTED) for run in runs)
    retries.arrange(runs)
