"""The schedules that a forecast is about, read as lightly as their number demands."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.urls import reverse

from console.runtimes import runtime_query
from runs.forecast import plans
from runs.forecast.plans import Plan
from schedules.models import Revision, Schedule


@dataclass(eq=False, slots=True)
class Subject:
    """An integration on a runtime, with its schedule."""

    id: int  # of the deployment
    code: str
    name: str
    runtime: str
    last_success: str  # only to tell when there has been another
    next_due_at: datetime | None
    plan: Plan

    @property
    def url(self) -> str:
        return reverse("schedule", args=[self.code], query=runtime_query(self.runtime))


def ever_having(*fields: str) -> QuerySet[Schedule]:
    """The schedules that have, or once had, any of these optional fields. It is a search of the definitions' text."""
    has_one = Q.create([("text__contains", f'"{name}":') for name in fields], Q.OR)
    revisions = Revision.objects.alias(text=Cast("definition", TextField())).filter(has_one)
    return Schedule.objects.filter(pk__in=revisions.values("deployment"))


def read(schedules: QuerySet[Schedule]) -> list[Subject]:
    names = ["deployment__integration__code", "deployment__integration__name", "deployment__runtime__code"]
    last_success = Cast("deployment__previous_success_time", TextField())
    rows = list(schedules.values_list("pk", "revision", *names, last_success, "next_due_at"))
    found = plans.of({row[0]: row[1] for row in rows})
    return [Subject(pk, code, name, on, last, due, found[pk]) for pk, _, code, name, on, last, due in rows]
