import datetime as dt

from ninja import Field, Query, Router, Schema
from pydantic import BaseModel

from console.accounts.roles import Ability
from console.api.base import Needs, Paging
from console.pages.shared.responses import Request
from runs.forecast import wording
from runs.forecast.due_runs import DueRun, Standing
from runs.today import verdict
from runs.today.day import DayOfRuns
from schedules.timetables import business_date_of

router = Router(tags=["Running"], auth=Needs(Ability.VIEW))

MAX_PATH = 100


class Asked(Schema):
    date: dt.date | None = Field(None, description="In your time zone. Left out, today.")
    label: str = ""
    q: str = Field("", description="Part of an integration's name or code.")


class DueTimeOut(BaseModel):
    integration: str
    runtime: str
    due_at: dt.datetime


class DueRunOut(DueTimeOut):
    business_date: dt.date
    status: str = Field(description="A run's status, `coming` with no run, or `made_good` for a covered skip.")
    run: int | None = Field(description="The one that did its work, or else its latest attempt.")
    started_at: dt.datetime | None
    finished_at: dt.datetime | None
    expected_finish: dt.datetime | None = Field(description="Null once it has succeeded, or if it can't be forecast.")
    deadline_at: dt.datetime | None
    deadline: Standing | None
    waits_for: list[DueTimeOut] = Field(description="The last due time that it needs of each integration.")
    explanation: str


class DayOut(BaseModel):
    date: dt.date
    standing: Standing | None = Field(description="The worst of the day's deadlines. Null if it has none.")
    sentence: str
    detail: str
    deadlines: dict[Standing, int]
    critical_path: list[DueTimeOut] = Field(description="What leads to the most pressing deadline, first to last.")
    items: list[DueRunOut]
    next: str | None


@router.get("/today", response=DayOut)
def get_day(request: Request, asked: Query[Asked], paging: Query[Paging]) -> DayOut:
    """The day's runs, done and to come. `limit` counts integrations, and the sentence is about every page."""
    day = DayOfRuns(asked.date, request.user.zone, label=asked.label, search=asked.q)
    found, page, clock = verdict.of(day), day.page(**paging.dict()), verdict.DayClock(day)
    path = list(day.deadlines[0].critical_path())[:MAX_PATH] if day.deadlines else []
    return DayOut(
        date=day.date,
        **found._asdict(),
        deadlines={each: day.standings[each] for each in Standing},
        critical_path=[_due_time(run) for run in reversed(path)],
        items=[_run(run, clock) for row in page.items for run in row.runs],
        next=page.next,
    )


def _due_time(run: DueRun) -> DueTimeOut:
    return DueTimeOut(integration=run.subject.code, runtime=run.subject.runtime, due_at=run.due.at)


def _run(run: DueRun, clock: wording.Clock) -> DueRunOut:
    shown = run.success or run.attempt
    return DueRunOut(
        **vars(_due_time(run)),
        business_date=business_date_of(run.due.terms.revision, run.due.at),
        status=run.status,
        run=run.run_id,
        started_at=shown.started_at if shown else None,
        finished_at=shown.finished_at if shown else None,
        expected_finish=run.expected_finish,
        deadline_at=run.due.deadline_at,
        deadline=run.standing,
        waits_for=[_due_time(each) for each in {each.subject: each for each in run.needs}.values()],
        explanation=wording.explanation(run, clock),
    )
