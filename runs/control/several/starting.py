"""Starting many schedules at once, which may each have a run-as user of their own."""

from pydantic import Field

from console.accounts.models import User
from console.integrations.models import Deployment
from console.validation import Document
from runs.control import scheduling
from schedules import revisions
from schedules.models import Schedule


class Starts(Document):
    run_as: str | None = None
    keep_run_as: bool = Field(False, description="A schedule that has had a run-as user keeps that one.")


def start(deployment: Deployment, request: Starts, *, by: User) -> Schedule:
    schedule = revisions.schedule_of(deployment) if request.keep_run_as else None
    kept = schedule.run_as.username if schedule and schedule.run_as else None
    return scheduling.start(deployment, scheduling.Start(run_as=kept or request.run_as), by=by)
