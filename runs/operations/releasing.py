"""Release: a person lets a run go on without what it waits for."""

from typing import Annotated

from django.db import transaction
from pydantic import StringConstraints

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict
from console.common.validation import Document, Remark
from console.integrations import access
from runs.lifecycle import status
from runs.models import Run
from runs.operations import resubmission
from runs.waiting import conditions, evaluation


class Release(Document):
    reason: Annotated[Remark, StringConstraints(min_length=1)]


@proposable
@transaction.atomic
def release(run: Run, request: Release, *, by: User) -> Run:
    """It then takes its turn, as its own run-as user."""
    locked, run = resubmission.lock(run)
    access.require(by, locked)
    if not run.gives_up_at:
        raise Conflict(f"Run {run.pk} is not waiting for another integration or a file, so it can't be released.")
    [now] = evaluation.current([run])
    run.conditions, run.release = conditions.as_json(now), {"by": by.username, "reason": request.reason}
    status.stop_waiting([run])
    unmet = [each.sentence for each in now if not each.met]
    trail.record(by, "run.release", run, after={"reason": request.reason, "without": unmet or None})
    run.refresh_from_db()
    return run
