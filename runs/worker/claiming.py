"""Starting queued runs. The claim is committed before a run's first step, so no run starts twice."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Exists, QuerySet
from django.utils import timezone

from console.accounts.models import User
from console.common.errors import Invalid
from console.connections import grants
from console.connections.models import Connection
from console.db import bulk
from console.db.compiled_query import compiled_query
from console.flows.parameters import Parameter
from console.integrations import deployments, parameters, runtime_overrides, uploads
from console.integrations.models import Deployment
from console.integrations.programs import Source, sources_of
from runs.lifecycle import status
from runs.models import Cause, Run, Status, Trigger
from runs.policies import run_as
from runs.policies.skip_reasons import SkipReason
from runs.runtimes import clock
from runs.runtimes.models import Hold
from runs.runtimes.occupancy import Occupancy, needing
from runs.worker.control import Lease, RunControl
from runs.worker.job import Job
from schedules.models import Schedule
from schedules.recurrence.definition import Definition

DEFAULT_LIMIT_MINUTES: int = Definition.model_fields["time_limit_minutes"].default
UNSTARTABLE = "It could not be started: something went wrong in Tickwell. The worker's log has the cause."

logger = logging.getLogger(__name__)


def claim(runtime_code: str, worker_id: int, lease: Lease, limit: int) -> list[Job]:
    """The oldest queued runs of the runtime, now running. It waits for no lock, and so can't deadlock."""
    if not clock.watch.read().is_trusted:
        return []
    runs, locked = _take(runtime_code, worker_id, limit)
    if not locked:
        return []
    runtime = next(iter(locked.values())).runtime
    versions = [deployment.version for deployment in locked.values() if deployment.version]
    sources = sources_of(versions)
    codes = {code for version in versions for code in version.connections}
    connections = runtime_overrides.load(codes, runtime)
    granted = {**connections, **grants.load_tables(codes)}
    users = {user.pk: user for user in _users({run.run_as_id for run in runs})}
    schedules = {pk: (definition, zone) for pk, definition, zone in _schedules(locked)}

    jobs, skipped = [], []
    for run in runs:
        if not (deployment := locked.get(run.deployment_id or 0)) or not (version := deployment.version):
            continue
        why_not = run_as.skip_reason(users.get(run.run_as_id or 0), run.run_as_name, version.connections, granted)
        if not why_not:
            definition, zone = schedules.get(deployment.pk) or ({}, runtime.zone.key)
            minutes = definition.get("time_limit_minutes", DEFAULT_LIMIT_MINUTES)
            try:
                used = {code: connections[code] for code in version.connections if code in connections}
                jobs.append(_job(run, deployment, sources[version.pk], used, minutes, zone, lease))
                continue
            except Invalid as refusal:
                why_not = SkipReason(Cause.NOT_RUNNABLE, f"It could not be started. {refusal.detail}")
            except Exception:  # left queued, it would hold up every run behind it
                logger.exception("Run %s could not be started.", run.pk)
                why_not = SkipReason(Cause.NOT_RUNNABLE, UNSTARTABLE)
        run.cause, run.reason = why_not
        skipped.append(run)

    status.start([job.run for job in jobs], worker_id)
    bulk.update([job.deployment for job in jobs if job.run.trigger == Trigger.SCHEDULE], ["previous_event_time"])
    status.end((run, Status.SKIPPED) for run in skipped)
    return jobs


def _take(runtime_code: str, worker_id: int, limit: int) -> tuple[list[Run], dict[int, Deployment]]:
    """Queued runs, with their deployments locked.

    It looks past any whose deployment someone else has locked, or that needs a connection with no room.
    """
    runs: list[Run] = []
    taken: dict[int, Deployment] = {}
    occupancy: Occupancy | None = None
    full: set[str] = set()
    after = 0
    while wanted := limit - len(runs):
        if full:
            found = list(_queued(runtime_code, timezone.now(), after).exclude(needing(full))[:wanted])
        else:
            found = _oldest_queued(runtime_code, timezone.now(), after, limit=wanted)
        locked = deployments.lock_all((run.deployment_id or 0 for run in found), skip_locked=True)
        for run in found:
            # Deactivating aborts the runs that have not begun, so a queued run's deployment has a version.
            if not (deployment := locked.get(run.deployment_id or 0)) or not deployment.version:
                continue
            occupancy = occupancy or Occupancy(deployment.runtime, claiming=True)
            if lacking := occupancy.admit(worker_id, deployment.version.connections):
                full |= lacking
            else:
                runs.append(run)
                taken.setdefault(deployment.pk, deployment)
        if len(found) < wanted:
            break
        after = found[-1].pk
    return runs, taken


def _queued(runtime_code: Any, now: Any, after: Any) -> QuerySet[Run]:
    is_held = Exists(Hold.objects.lasting_beyond(now).filter(runtime_code=runtime_code))
    queued = Run.objects.filter(~is_held, status=Status.QUEUED, runtime_code=runtime_code, id__gt=after)
    return queued.order_by("id").select_for_update(no_key=True, skip_locked=True, of=["self"])


@compiled_query
def _oldest_queued(runtime_code: Any, now: Any, after: Any, *, limit: int) -> QuerySet[Run]:
    return _queued(runtime_code, now, after)[:limit]


@compiled_query
def _users(ids: Any) -> QuerySet[User]:
    return User.objects.filter(pk__in=ids)


@compiled_query
def _schedules(deployment_ids: Any) -> QuerySet[Schedule, tuple[int, Any, str]]:
    return Schedule.objects.filter(pk__in=deployment_ids).values_list(
        "pk", "revision__definition", "revision__time_zone"
    )


def _own_values(run: Run, declared: Sequence[Parameter]) -> dict[str, Any]:
    if not (wanted := uploads.wanted(declared)):
        return parameters.read(declared, run.typed)
    # What a step gives a chained run was uploaded by nobody, however much it looks like an upload.
    files = {} if run.trigger == Trigger.CHAIN else uploads.among(declared, run.typed)
    if (lacking := [each for each in wanted if each.name not in files]) and run.trigger != Trigger.RECORDS:
        raise Invalid(uploads.why_submit_only(lacking))
    names = {name for each in wanted for name in each.names}
    return parameters.read(declared, {name: value for name, value in run.typed.items() if name not in names}) | files


def _job(
    run: Run,
    deployment: Deployment,
    source: Source | Invalid,
    connections: Mapping[str, Connection],
    limit_minutes: int,
    time_zone: str,
    lease: Lease,
) -> Job:
    if isinstance(source, Invalid):
        raise Invalid(source.detail)
    declared = source.flow.parameters
    values = parameters.values(declared, deployment.parameters) | _own_values(run, declared)
    run.version_id, run.parameters_before = deployment.version_id, values
    run.previous_event_time = run.previous_event_time or deployment.previous_event_time
    run.previous_success_time = run.previous_success_time or deployment.previous_success_time
    if run.trigger == Trigger.SCHEDULE:
        deployment.previous_event_time = max(deployment.previous_event_time, run.event_time)
    going_back = bool(parameters.set_back(deployment, declared, values))
    return Job(run, deployment, source, values, going_back, connections, limit_minutes, time_zone, RunControl(lease))
