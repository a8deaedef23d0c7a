from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.api.integrations import DeploymentOut
from console.db.paging import Page
from console.integrations import deployments
from console.integrations.deployments import runtime_named
from console.pages.shared.responses import Request
from console.runtimes import Runtime
from runs.operations import holds, restoring, rewinding, runtimes
from runs.operations.holds import Answer, PauseAll, ResumeAll
from runs.operations.runtimes import RuntimeDocument
from runs.runtimes import clock, health, liveness
from runs.runtimes.models import Hold

router = Router(tags=["Runtimes"], auth=Needs(Ability.ADMINISTER))
viewer, monitor = Needs(Ability.VIEW), Needs(Ability.MONITOR)


class HoldOut(Schema):
    id: int
    runtime_code: str
    reason: str
    by: str
    since: datetime
    until: datetime | None
    is_on: bool
    ended_by: str
    answered_by: str
    runs_made: int


class SkippedOut(Schema):
    times: int
    to_run: int


class RepeatOut(Schema):
    integration: str = Field(validation_alias="deployment.integration.code")
    runtime: str = Field(validation_alias="deployment.runtime.code")
    due_times: int
    unfinished_runs: int
    failed_records: int
    watermarks: dict[str, Any]
    keeps_memory: bool


class RanEarlyOut(Schema):
    integration: str = Field(validation_alias="integration_code")
    runtime: str = Field(validation_alias="runtime_code")
    runs: int
    first_due_at: datetime


class ClockOut(Schema):
    now: datetime
    error_seconds: float
    scheduler: str | None
    ran_early: list[RanEarlyOut]


class RewoundOut(Schema):
    schedules: int
    watermarks: int
    aborted_runs: int


class SchedulerOut(Schema):
    name: str
    alive: bool
    started_at: datetime
    heartbeat_at: datetime


class WorkerOut(SchedulerOut):
    slots: int
    busy: int


class WorkloadOut(Schema):
    code: str
    workers: list[WorkerOut]
    slots: int
    busy: int
    queued: int
    unserved: bool
    hold: HoldOut | None


class HealthOut(Schema):
    scheduler_is_silent: bool
    schedulers: list[SchedulerOut]
    runtimes: list[WorkloadOut]


@router.get("/runtimes", auth=viewer, response=Listing[RuntimeDocument])
def list_runtimes(request: Request, paging: Query[Paging]) -> Page[dict[str, Any]]:
    return paging.page(Runtime.objects.all(), "code").map(Runtime.document)


@router.put("/runtimes/{code}", response=RuntimeDocument)
def save_runtime(
    request: Request, response: HttpResponse, code: str, seen: IfMatch, body: RuntimeDocument = RuntimeDocument()
) -> dict[str, Any]:
    """A new runtime never falls back on a connection's main settings, unless `own_settings_only` is false."""
    return _tagged(response, runtimes.save(code, body, by=request.user, seen=seen))


@router.get("/runtimes/{code}", auth=viewer, response=RuntimeDocument)
def get_runtime(request: Request, response: HttpResponse, code: str) -> dict[str, Any]:
    """`time_zone` is null until one is chosen or the first worker starts."""
    return _tagged(response, runtime_named(code))


@router.delete("/runtimes/{code}", response={204: None})
def delete_runtime(request: Request, code: str, seen: IfMatch) -> None:
    runtimes.delete(runtime_named(code), by=request.user, seen=seen)


@router.get("/runtimes/{code}/integrations", auth=viewer, response=Listing[DeploymentOut])
def list_deployed_integrations(request: Request, code: str, paging: Query[Paging]) -> Page[DeploymentOut]:
    return DeploymentOut.page(deployments.brief().filter(runtime=runtime_named(code)).exclude(version=None), paging)


@router.post("/runtimes/{code}/pause", response=HoldOut)
def pause_all(request: Request, code: str, body: PauseAll) -> Hold:
    """Due times are skipped. Running runs finish. Queued and submitted ones wait for the end."""
    return holds.pause_all(runtime_named(code), body, by=request.user)


@router.post("/runtimes/{code}/resume", response=HoldOut)
def resume_all(request: Request, code: str, body: ResumeAll = ResumeAll()) -> Hold:
    return holds.resume_all(runtime_named(code), body, by=request.user)


@router.get("/runtimes/{code}/holds", auth=monitor, response=Listing[HoldOut])
def list_holds(request: Request, code: str, paging: Query[Paging]) -> Page[Hold]:
    """Each use of Pause all, newest first."""
    return paging.page(runtime_named(code).holds.all(), "-id")


@router.get("/runtimes/{code}/holds/{int:hold_id}/skipped", auth=monitor, response=SkippedOut)
def get_skipped(request: Request, code: str, hold_id: int) -> dict[str, int]:
    return holds.skipped_by(holds.numbered(runtime_named(code), hold_id))._asdict()


@router.post("/runtimes/{code}/holds/{int:hold_id}/skipped", response=HoldOut)
def run_skipped(request: Request, code: str, hold_id: int, body: Answer = Answer()) -> Hold:
    """Runs the latest time that each schedule skipped or, with `run_latest: false`, leaves them skipped."""
    return holds.answer(holds.numbered(runtime_named(code), hold_id), body, by=request.user)


@router.get("/restore/repeats", response=Listing[RepeatOut])
def list_repeats(request: Request, paging: Query[Paging]) -> Page[restoring.RepeatRisk]:
    """For each active integration, what it may do a second time after the latest restore. Empty without one."""
    return restoring.repeats(cursor=paging.cursor, limit=paging.limit)


@router.get("/clock", auth=monitor, response=ClockOut)
def get_clock(request: Request) -> dict[str, Any]:
    """`error_seconds` is 0 while every clock is trusted, and negative for one that is behind what is recorded.

    That clock is the web server's, or the named `scheduler`'s. `ran_early` is what a rewind would let run again.
    """
    found, own = health.check(), clock.watch.read()
    return {
        "now": own.now,
        "error_seconds": found.clock.error.total_seconds(),
        "scheduler": found.clock_of or None,
        "ran_early": list(rewinding.ran_early(own.now)) if own.is_behind else [],
    }


@router.post("/clock/rewind", response=RewoundOut)
def rewind(request: Request) -> dict[str, int]:
    """Brings schedules and watermarks back to now. The reply is 409 unless the clock is behind what is recorded."""
    return rewinding.rewind(by=request.user)._asdict()


@router.get("/health", auth=monitor, response=HealthOut)
def get_health(request: Request) -> dict[str, Any]:
    """What the Runtimes page shows. `unserved` means that queued runs have no worker that takes them."""
    found, workers = health.check(), liveness.workers()
    unserved = {fault.runtime for fault in found.unserved}
    runtimes = [
        vars(load)
        | {
            "code": load.runtime.code,
            "workers": [worker for worker in workers if worker.runtime == load.runtime.code],
            "unserved": load.runtime in unserved,
        }
        for load in found.workloads
    ]
    return {"scheduler_is_silent": found.scheduler_is_silent, "schedulers": liveness.schedulers(), "runtimes": runtimes}


def _tagged(response: HttpResponse, runtime: Runtime) -> dict[str, Any]:
    return tagged(response, runtimes.snapshot(runtime), runtime.document())
