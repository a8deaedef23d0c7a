"""Submit Now."""

from typing import Any, Literal

from django.db import transaction
from django.utils import timezone

from console.accounts.models import User
from console.audit import trail
from console.common.validation import Document
from console.integrations import access, deployments, parameters
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.integrations.programs import program_of
from runs.lifecycle import status
from runs.models import Run, Trigger
from runs.policies import run_as
from schedules.models import Schedule


class Submission(Document):
    mode: Literal["schedule", "adhoc"] = "schedule"
    parameters: dict[str, Any] = {}
    run_as: str | None = None
    reprocess: bool = False


@transaction.atomic
def submit(deployment: Deployment, submission: Submission, *, by: User) -> Run:
    locked = deployments.lock(deployment)
    version = require_active(locked)
    access.require(by, locked)
    user = run_as.chosen(submission.run_as, version.connections, by=by)
    run = Run.of(
        locked,
        Trigger.ADHOC if submission.mode == "adhoc" else Trigger.SUBMIT,
        run_as=user,
        run_as_name=user.username,
        typed=parameters.read(parameters.declared(locked), submission.parameters),
        reprocess=submission.reprocess,
        event_time=timezone.now().replace(microsecond=0),
    )
    return add(run, locked, submission.mode, "run.submit", by)


def takes_its_turn(deployment: Deployment, mode: str, typed: dict[str, Any]) -> bool:
    """An ad hoc run with nothing typed shares its flow's memory, or a file could be sent twice; so it waits too."""
    return mode == "schedule" or (not typed and program_of(require_active(deployment)).keeps_memory)


def add(run: Run, locked: Deployment, mode: str, action: str, by: User) -> Run:
    """Puts a run that a person asked for in line, and in the audit trail."""
    run.submitted_by, run.moves_state = by.username, mode == "schedule"
    run.in_sequence = takes_its_turn(locked, mode, run.typed)
    run.revision_id = Schedule.objects.filter(pk=locked.pk).values_list("revision", flat=True).first()
    status.add([run])
    asked = {
        "mode": mode,
        "run_as": run.run_as_name,
        "parameters": run.typed,
        "reprocess": run.reprocess,
        "of": run.parent_id,
    }
    trail.record(by, action, run, after={name: value for name, value in asked.items() if value})
    return run
