"""Ending runs. Parameters and memory change only with success, and in the transaction that records it."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from time import time
from typing import Any

import msgspec
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from console.common.wording import counted, storable
from console.db import bulk
from console.db.compiled_query import compiled_query
from console.db.slices import prefetch
from console.flows.cancellation import Halt
from console.flows.host import StepReport
from console.integrations import deployments, parameters
from console.integrations.models import Deployment, ParameterChange
from runs.lifecycle import creation, retries, status, waits
from runs.models import Run, Status, Trigger
from runs.waiting import overtaken
from runs.waiting.models import Dependency
from runs.worker.job import Job

STATE = ["parameters", "parameters_left", "previous_success_time", "memory_generation", "tracing_since"]
TRACING_LASTS = timedelta(days=1)
LONG_STEP_SECONDS = 1


def finish(jobs: Sequence[Job], worker_id: int) -> None:
    target_ids = _chain_targets(jobs)
    locked = deployments.lock_bare({*(job.deployment.pk for job in jobs), *target_ids.values()})
    targets = {code: locked[pk] for code, pk in target_ids.items() if pk in locked}
    may_get_a_run = [*targets.values(), *(locked[job.deployment.pk] for job in jobs if job.outcome.failure)]
    prefetch(may_get_a_run, "integration", "runtime")
    states = _stored_states([job.run.pk for job in jobs])
    asked = {
        pk: (who, why) for pk, state, owner, who, why, _ in states if (state, owner) == (Status.RUNNING, worker_id)
    }
    jobs = [job for job in jobs if job.run.pk in asked]

    endings: list[tuple[Run, Status]] = []
    chained: list[Run] = []
    changes: list[ParameterChange] = []
    for job in jobs:
        run, deployment = job.run, locked[job.deployment.pk]
        run.deployment, run.steps = deployment, reported(job.outcome.steps)
        run.aborted_by, run.reason = asked[run.pk]
        ending, names = _ending(job), _stored_names(job, deployment)
        if ending == Status.SUCCEEDED:
            changes += _move_state(job, deployment, names)
            chained += [creation.chained(run, code, targets.get(code), typed) for code, typed in job.outcome.chained]
        stored = deployment.parameters
        stored = stored | {name: stored[kept_as] for name, kept_as in names.items() if kept_as in stored}
        run.parameters_after = parameters.values(job.source.flow.parameters, stored)
        _end_tracing(job, deployment)
        endings.append((run, ending))

    status.end(endings)
    bulk.update(list({job.deployment.pk: locked[job.deployment.pk] for job in jobs}.values()), STATE)
    bulk.insert(changes)
    retries.follow_up([job.run for job in jobs])
    status.add(chained)
    awaited = {pk for pk, *_, is_awaited in states if is_awaited}
    waits.after_successes(
        {run.integration_code for run, end in endings if run.pk in awaited and end == Status.SUCCEEDED}
    )


def reported(steps: Sequence[StepReport]) -> list[dict[str, object]]:
    """A step's progress is left out until it has run for a while, so that a short run is not saved for its sake."""
    reports: list[dict[str, Any]] = msgspec.to_builtins(list(steps))
    for report in reports:
        progress = report.pop("progress")
        if progress and report["status"] == "running" and time() - progress["began"] > LONG_STEP_SECONDS:
            report["progress"] = progress
    return reports


@compiled_query
def _stored_states(run_ids: Any) -> QuerySet[Run, tuple[Any, ...]]:
    """It also asks who is waited for, so that the others cost no query for that."""
    is_awaited = Exists(Dependency.objects.filter(integration_code=OuterRef("integration_code")))
    return Run.objects.filter(pk__in=run_ids).values_list("pk", "status", "worker", "aborted_by", "reason", is_awaited)


def _chain_targets(jobs: Sequence[Job]) -> dict[str, int]:
    """The deployments that these runs go on to run, by their integrations' codes."""
    if not (codes := {code for job in jobs for code, _ in job.outcome.chained}):
        return {}
    targets = Deployment.objects.filter(integration__code__in=codes, runtime=jobs[0].deployment.runtime_id)
    return dict(targets.values_list("integration__code", "pk"))


def _ending(job: Job) -> Status:
    run, outcome = job.run, job.outcome
    if job.control.halt == Halt.ABORTED and (outcome.halted or outcome.failure):
        return Status.ABORTED
    if outcome.halted:
        run.reason = f"It was stopped at its time limit of {counted(job.limit_minutes, 'minute')}."
        return Status.FAILED
    if failure := outcome.failure:
        where = "".join(f"Step “{report.label}” failed. " for report in outcome.steps if report.id == failure.step)
        run.reason, run.reason_detail = (
            storable(where + failure.message),
            storable(failure.detail and where + failure.detail),
        )
        run.faulty_connection = failure.connection
        return Status.FAILED
    run.summary, run.reason, run.aborted_by = outcome.summary, "", ""  # an abort may have come too late
    return Status.SUCCEEDED


def _stored_names(job: Job, deployment: Deployment) -> dict[str, str]:
    """A version that was activated while the run was going may call its parameters something else."""
    if deployment.version_id == job.run.version_id:
        return {name: name for name in job.parameters}
    return parameters.stored_names(deployment, job.source.flow.parameters)


def _move_state(job: Job, deployment: Deployment, names: Mapping[str, str]) -> list[ParameterChange]:
    if job.has_staged:
        deployment.memory_generation = job.deployment.memory_generation + 1
    if not job.run.moves_state:
        return []

    def as_stored(values: Mapping[str, Any]) -> dict[str, Any]:
        return {names[name]: value for name, value in values.items() if name in names}

    declared, assigned, edits_then = job.source.flow.parameters, _assigned(job), job.deployment.parameter_edits
    edited = {name for name, edits in deployment.parameter_edits.items() if edits != edits_then.get(name)}
    set_meanwhile = {each.name for each in declared if edited.intersection(each.names)}
    before = as_stored(parameters.values(declared, job.deployment.parameters))
    deployment.parameters_left = before | as_stored(assigned)
    deployment.previous_success_time = max(deployment.previous_success_time, job.run.event_time)
    kept = {name: value for name, value in assigned.items() if name not in set_meanwhile}
    return parameters.assign(deployment, before, as_stored(kept), run_id=job.run.pk)


def _assigned(job: Job) -> dict[str, Any]:
    if job.run.conditions and job.run.event_time < job.deployment.previous_success_time:
        return overtaken.still_assigned(job.source.program, job.parameters, job.outcome.assigned)
    return job.outcome.assigned


def _end_tracing(job: Job, deployment: Deployment) -> None:
    """Payloads are data at rest, so tracing them ends by itself after a day and at least one scheduled run."""
    since = deployment.tracing_since
    if since and timezone.now() - since >= TRACING_LASTS:
        scheduled = deployment.runs.filter(trigger=Trigger.SCHEDULE, due_at__gte=since, started_at__isnull=False)
        if scheduled.exists():
            deployment.tracing_since = None
