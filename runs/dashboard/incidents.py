"""Records failed ad hoc runs and lost due times, for the Dashboard, in the transaction that ends them."""

from collections.abc import Sequence

from runs import repeats
from runs.dashboard.models import Incident
from runs.models import Cause, Run, Status, Trigger

LOST = {Cause.OUTAGE, Cause.NOT_RUNNABLE}


def clear_made_good(runs: Sequence[Run]) -> None:
    if originals := [run.original_id for run in runs if run.original_id and run.status == Status.SUCCEEDED]:
        for incident in Incident.objects.filter(original_id__in=originals).select_related("run"):
            incident.times = incident.run.covers - 1  # of a stretch, only the last time was run
            if incident.times:
                incident.save()
            else:
                incident.delete()


def record(runs: Sequence[Run]) -> None:
    incidents = {
        run.pk: Incident(
            run=run,
            deployment_id=run.deployment_id,
            original_id=repeats.original_of(run),
            kind=kind,
            at=(run.cause and run.due_at) or run.finished_at or run.created_at,
            times=run.covers,
        )
        for run in runs
        if (kind := _kind_of(run)) and run.deployment_id
    }
    Incident.objects.bulk_create(
        incidents.values(), update_conflicts=True, unique_fields=["pk"], update_fields=["times"]
    )


def _kind_of(run: Run) -> Incident.Kind | None:
    if run.status in (Status.FAILED, Status.INTERRUPTED) and not run.moves_state and run.trigger != Trigger.RECORDS:
        return Incident.Kind.FAILED_AD_HOC
    return Incident.Kind.MISSED if run.cause in LOST else None
