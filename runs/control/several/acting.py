"""Many schedules at once. Each goes through the same function as a single one, in a transaction of its own."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from pydantic import Field

from console.accounts.models import User
from console.audit import attempts
from console.errors import Refusal
from console.integrations.models import Deployment
from console.validation import Document
from runs.control import scheduling
from schedules import revisions
from schedules.models import Schedule

MOST = 1000

T = TypeVar("T")


class Starts(Document):
    run_as: str | None = None
    keep_run_as: bool = Field(False, description="A schedule that has had a run-as user keeps that one.")


class Outcomes(NamedTuple, Generic[T]):
    done: list[T]
    refused: list[tuple[T, str]]


def each(targets: Iterable[T], action: Callable[[T], object]) -> Outcomes[T]:
    """One that is refused doesn't stop the others."""
    outcomes: Outcomes[T] = Outcomes([], [])
    for target in dict.fromkeys(targets):
        try:
            action(target)
            outcomes.done.append(target)
        except Refusal as refusal:
            attempts.refused(refusal)
            outcomes.refused.append((target, refusal.detail))
    return outcomes


def start(deployment: Deployment, request: Starts, *, by: User) -> Schedule:
    schedule = revisions.schedule_of(deployment) if request.keep_run_as else None
    kept = schedule.run_as.username if schedule and schedule.run_as else None
    return scheduling.start(deployment, scheduling.Start(run_as=kept or request.run_as), by=by)
