"""Submit Now."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from django.db import transaction

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict
from console.common.validation import Document
from console.integrations import access, deployments, parameters, upload_check, uploads
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.uploads import store
from console.uploads.models import Upload
from runs.lifecycle import creation, status
from runs.models import Run
from runs.operations import submit_conditions
from runs.policies import run_as
from runs.runtimes import clock
from runs.waiting.conditions import Condition, as_json


class Submission(Document):
    mode: Literal["schedule", "adhoc"] = "schedule"
    parameters: dict[str, Any] = {}
    run_as: str | None = None
    reprocess: bool = False


def submit(deployment: Deployment, submission: Submission, *, by: User, files: uploads.Files | None = None) -> Run:
    """Call it outside any transaction: files are stored, checked and looked for before anything is locked."""
    declared = parameters.declared(deployment)
    standing = submit_conditions.as_of_now(deployment, by=by)
    if not (files or uploads.wanted(declared)):
        return submit_stored(deployment, submission, {}, by=by, standing=standing)
    version = require_active(deployment)
    access.require(by, deployment)
    values = parameters.current(deployment) | parameters.read(declared, submission.parameters)
    with uploads.received(declared, files or {}, by=by) as received:
        upload_check.check(version, values, received)
        return submit_stored(deployment, submission, received, by=by, standing=standing)


@proposable
@transaction.atomic
def submit_stored(
    deployment: Deployment,
    submission: Submission,
    files: Mapping[str, Upload],
    *,
    by: User,
    standing: Sequence[Condition] = (),
) -> Run:
    """It waits for none of its schedule's conditions, and keeps how they were `standing`."""
    locked = deployments.lock(deployment)
    version = require_active(locked)
    access.require(by, locked)
    user = run_as.chosen(submission.run_as, version.connections, by=by)
    typed = parameters.read(parameters.declared(locked), submission.parameters)
    for name, upload in files.items():
        store.attach(upload, locked.integration.code, name)
        typed[name] = upload.value
    run = creation.submitted(locked, submission.mode, typed, reprocess=submission.reprocess, run_as=user, by=by)
    run.conditions = as_json(standing) if standing else None
    return add(run, submission.mode, "run.submit", by)


def add(run: Run, mode: str, action: str, by: User) -> Run:
    """Puts a run that a person asked for in line, and in the audit trail."""
    if run.event_time > clock.require_trusted() + clock.TOLERANCE:
        raise Conflict("That run was made while the clock was ahead, for a time that has not come yet.")
    status.add([run])
    asked = {"mode": mode, "run_as": run.run_as_name, "parameters": run.typed, "reprocess": run.reprocess}
    asked["of"] = run.parent_id
    trail.record(by, action, run, after={name: value for name, value in asked.items() if value})
    return run
