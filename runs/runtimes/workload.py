"""Each runtime's queued and running runs, workers and slots."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Sum

from console.runtimes import Runtime
from runs.models import Run, Status, Worker
from runs.runtimes.models import Hold
from runs.runtimes.occupancy import Occupancy, needing


@dataclass
class Workload:
    runtime: Runtime
    hold: Hold | None = None
    workers: int = 0  # those whose heartbeat is fresh
    slots: int = 0
    busy: int = 0
    queued: int = 0
    first_queued: int | None = None  # the run that a worker would take next
    oldest_queued_at: datetime | None = None  # when the oldest queued run was made


def of_all() -> dict[str, Workload]:
    """By the runtime's code. Five queries, and a few more for each runtime that has queued runs."""
    found = {runtime.code: Workload(runtime) for runtime in Runtime.objects.order_by("id")}
    holds = {hold.runtime_id: hold for hold in Hold.objects.on().select_related("runtime")}
    workers = Worker.objects.living().values("runtime__code").annotate(count=Count("id"), total=Sum("slots"))
    staffing = {row["runtime__code"]: (row["count"], row["total"]) for row in workers}
    running = Run.objects.filter(status=Status.RUNNING, worker__in=Worker.objects.living())
    busy = dict(running.values_list("runtime_code").annotate(Count("id")))
    queued = Run.objects.filter(status=Status.QUEUED).values_list("runtime_code")
    backlogs = {row[0]: row[1:] for row in queued.annotate(Count("id"), Min("id"), Min("created_at"))}
    for code, load in found.items():
        load.hold, load.busy = holds.get(load.runtime.pk), busy.get(code, 0)
        load.workers, load.slots = staffing.get(code, (0, 0))
        load.queued, load.first_queued, load.oldest_queued_at = backlogs.get(code, (0, None, None))
        if load.queued and (full := Occupancy(load.runtime).waits()):
            able = Run.objects.filter(status=Status.QUEUED, runtime_code=code).exclude(needing(full))
            load.first_queued = able.order_by("id").values_list("id", flat=True).first()
    return found
