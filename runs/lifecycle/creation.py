"""The one place that creates runs: a function for each way that a run comes about.

Each returns an unsaved run of the deployment's active version. With the deployment locked, `status.add` saves a batch.
"""

from datetime import date, datetime
from typing import Any

from console.accounts.models import User
from console.db import bulk
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.integrations.programs import program_of
from runs import repeats
from runs.models import Backfill, Cause, Run, Trigger
from runs.policies.due_times import HistoryEntry
from runs.runtimes import clock
from schedules.models import Schedule
from schedules.revisions import business_date_at
from schedules.timetables import business_date_of, deadline_of

Values = dict[str, Any]  # of parameters, for one run only


def scheduled(schedule: Schedule, entry: HistoryEntry, now: datetime) -> Run:
    """For a due time, or for a stretch of due times that is skipped."""
    cause, reason = entry.skip_reason or ("", "")
    return _new(
        schedule.deployment,
        Trigger.SCHEDULE,
        revision_id=schedule.revision_id,
        created_at=now,
        due_at=entry.first,
        last_due_at=entry.last,
        event_time=entry.last,
        business_date=business_date_of(schedule.revision, entry.first),
        deadline_at=deadline_of(schedule.revision, entry.first),
        covers=entry.covers,
        catch_up=entry.catch_up,
        cause=cause,
        reason=reason,
        **_as(schedule.run_as_id, schedule.revision.run_as_name),
    )


def submitted(deployment: Deployment, mode: str, typed: Values, *, reprocess: bool, run_as: User, by: User) -> Run:
    trigger = Trigger.ADHOC if mode == "adhoc" else Trigger.SUBMIT
    request = _requested(deployment, mode, typed, run_as, by)
    return _new(deployment, trigger, reprocess=reprocess, **_present_event(deployment), **request)


def resubmitted(original: Run, deployment: Deployment, mode: str, typed: Values, *, run_as: User, by: User) -> Run:
    return _repeat(
        original,
        deployment,
        Trigger.RESUBMIT,
        due_at=original.last_due_at or original.due_at,
        previous_success_time=original.previous_success_time if mode == "adhoc" else None,
        reprocess=False,
        **_requested(deployment, mode, typed, run_as, by),
    )


def after_pause_all(skipped: Run, deployment: Deployment, run_as: tuple[int | None, str], *, by: User) -> Run:
    """For the latest time of a stretch that Pause all skipped."""
    fields = {"due_at": skipped.last_due_at, "revision_id": skipped.revision_id, "submitted_by": by.username}
    return _repeat(skipped, deployment, Trigger.RESUBMIT, **fields, **_as(*run_as))


def retry(failed: Run, schedule: Schedule, not_before: datetime) -> Run:
    # The schedule may have been handed to someone else while the run was going.
    owner = _as(schedule.run_as_id, schedule.revision.run_as_name) if failed.due_at and not failed.submitted_by else {}
    return _repeat(
        failed,
        schedule.deployment,
        Trigger.RETRY,
        revision_id=schedule.revision_id,
        submitted_by=failed.submitted_by,
        attempt=failed.attempt + 1,
        not_before=not_before,
        conditions=failed.conditions if failed.started_at else None,  # one that gave up waits again
        **owner,
    )


def of_failed_records(deployment: Deployment, typed: Values, *, by: User) -> Run:
    """A Retry. It takes its turn, so that no other run sends the same records, and stands for no event."""
    fields: Values = {"typed": typed, "submitted_by": by.username, "moves_state": False, **_as(by.pk, by.username)}
    return _new(deployment, Trigger.RECORDS, **_present_event(deployment), **fields)


def backfilled(
    backfill: Backfill,
    deployment: Deployment,
    revision_id: int,
    events: list[tuple[datetime, datetime, date]],
    *,
    reprocess: bool,
    by: User,
) -> list[Run]:
    """An event is the due time before, its own due time, and its business date."""
    shared: Values = {"backfill": backfill, "revision_id": revision_id, "reprocess": reprocess}
    shared |= {"in_sequence": False, "moves_state": False, "submitted_by": by.username, **_as(by.pk, by.username)}
    return [
        _new(
            deployment,
            Trigger.BACKFILL,
            due_at=time,
            event_time=time,
            business_date=day,
            previous_event_time=before,
            previous_success_time=before,
            **shared,
        )
        for before, time, day in events
    ]


def chained(parent: Run, code: str, target: Deployment | None, typed: Values) -> Run:
    """For a Run integration step of `parent`. It is skipped if the integration with that code is gone or not active."""
    fields: Values = {"parent": parent, "typed": typed, "submitted_by": parent.submitted_by}
    fields |= {"event_time": _this_second(), "business_date": parent.business_date}
    # Values from an ad hoc run or a backfill are not live ones, so nothing may be built on them.
    fields |= {"moves_state": parent.moves_state or not typed, **_as(parent.run_as_id, parent.run_as_name)}
    if not (target and target.version_id):
        name = target.integration.name if target else code
        fields |= {"cause": Cause.NOT_RUNNABLE, "reason": f"“{name}” is not active, so it could not be run."}
    if target:
        return _new(target, Trigger.CHAIN, **fields)
    names = {"integration_code": code, "integration_name": code, "runtime_code": parent.runtime_code}
    return Run(trigger=Trigger.CHAIN, **names, **fields)


def joins_sequence(deployment: Deployment, mode: str, typed: Values) -> bool:
    """An ad hoc run with nothing typed shares its flow's memory, or a file could be sent twice; so it waits too."""
    return mode == "schedule" or (not typed and program_of(require_active(deployment)).keeps_memory)


def _requested(deployment: Deployment, mode: str, typed: Values, run_as: User, by: User) -> dict[str, Any]:
    """The fields of a run that a person asks for, as part of the schedule or ad hoc."""
    return _as(run_as.pk, run_as.username) | {
        "typed": typed,
        "submitted_by": by.username,
        "moves_state": mode == "schedule",
        "in_sequence": joins_sequence(deployment, mode, typed),
        "revision_id": Schedule.objects.filter(pk=deployment.pk).values_list("revision", flat=True).first(),
    }


def _repeat(run: Run, deployment: Deployment, trigger: Trigger, **fields: Any) -> Run:
    """For the same event as `run`, and with its values unless `fields` has others."""
    same = ["due_at", "event_time", "previous_event_time", "typed", "reprocess", "run_as_id", "run_as_name"]
    fields = {name: getattr(run, name) for name in same} | fields
    fields |= _dates_for(run, fields["due_at"])
    return _new(deployment, trigger, parent=run, original_id=repeats.original_of(run), **fields)


def _dates_for(run: Run, due_at: datetime | None) -> dict[str, Any]:
    """Those that a repeat keeps. A stretch holds only its first time's, and a run of release 0.1.0 has none."""
    if due_at and (due_at != run.due_at or not run.business_date) and (revision := run.revision):
        return {"business_date": business_date_of(revision, due_at), "deadline_at": deadline_of(revision, due_at)}
    return {"business_date": run.business_date, "deadline_at": run.deadline_at}


def _present_event(deployment: Deployment) -> dict[str, Any]:
    now = _this_second()
    return {"event_time": now, "business_date": business_date_at(deployment, now)}


def _new(deployment: Deployment, trigger: Trigger, *, created_at: datetime | None = None, **fields: Any) -> Run:
    return bulk.unsaved(
        Run,
        deployment=deployment,
        integration_code=deployment.integration.code,
        integration_name=deployment.integration.name,
        runtime_code=deployment.runtime.code,
        version_id=deployment.version_id,
        trigger=trigger,
        created_at=created_at or clock.now(),
        **fields,
    )


def _as(user_id: int | None, name: str) -> dict[str, Any]:
    return {"run_as_id": user_id, "run_as_name": name}


def _this_second() -> datetime:
    return clock.now().replace(microsecond=0)
