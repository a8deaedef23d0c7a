"""Starting many schedules at once, which may each have a run-as user of their own."""

from pydantic import Field

from console.accounts.models import User
from console.common.validation import Document
from console.integrations.models import Deployment
from runs.operations import scheduling
from schedules.models import Schedule


class Starts(Document):
    run_as: str | None = None
    keep_run_as: bool | None = Field(
        None, description="A schedule that has had a run-as user keeps that one. It does unless run_as is given."
    )
    afresh: bool = False
    drop_skips: bool = False


def start(deployment: Deployment, request: Starts, *, by: User) -> Schedule:
    keeps = not request.run_as if request.keep_run_as is None else request.keep_run_as
    has_one = keeps and Schedule.objects.filter(pk=deployment.pk).exclude(run_as=None).exists()
    run_as = None if has_one else request.run_as or by.username
    asked = scheduling.Start(run_as=run_as, afresh=request.afresh, drop_skips=request.drop_skips)
    return scheduling.start(deployment, asked, by=by)
