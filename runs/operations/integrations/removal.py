"""Deactivating and deleting integrations, which both must see to their runs."""

from django.db import transaction

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict
from console.common.losses import Accepted
from console.common.wording import counted
from console.db.optimistic_locking import Seen
from console.integrations import activation, deployments, drafts, parameters
from console.integrations.models import Deployment, Integration
from runs.failed_records.models import UNSETTLED
from runs.lifecycle import status
from runs.models import NOT_BEGUN, Status
from runs.operations.schedules import scheduling
from runs.waiting import dependencies
from schedules import revisions


@proposable
@transaction.atomic
def deactivate(deployment: Deployment, *, by: User, accepted: Accepted = False) -> Deployment:
    """Stops the schedule, and aborts the runs that have not begun. It raises Loss for schedules that wait for it."""
    locked = deployments.lock(deployment)
    activation.require_active(locked)
    dependencies.loss(dependencies.waiting_for(locked)).raise_unless(accepted)
    if (schedule := revisions.schedule_of(locked)) and schedule.is_on:
        scheduling.stop(locked, by=by)
    reason = f"{by} deactivated the integration before this run began."
    status.abort(locked.runs.filter(status__in=NOT_BEGUN), reason, by=by.username)
    before = activation.audited(locked)
    parameters.carry_over(locked, parameters.declared_in(locked.integration.draft))
    locked.last_version, locked.version, locked.tracing_since = locked.version, None, None
    locked.save(update_fields=activation.SWAPPED)
    trail.record(by, "integration.deactivate", locked, before=before)
    return locked


@proposable
@transaction.atomic
def delete(integration: Integration, *, by: User, seen: Seen = None, accepted: Accepted = False) -> None:
    integration = drafts.lock(integration)
    drafts.snapshot(integration).require(seen)
    for locked in deployments.lock_all(integration.deployments.values_list("pk", flat=True)).values():
        if locked.version:
            raise Conflict(f"{locked} is active. Deactivate it before you delete it.")
        if run := locked.runs.filter(status=Status.RUNNING).first():
            raise Conflict(f"Run {run.pk} is still running. Wait for it, or abort it, and then delete the integration.")
        if waiting := locked.failed_records.filter(state__in=UNSETTLED).count():
            raise Conflict(f"{locked} has {counted(waiting, 'failed record')} still to settle. Dismiss them first.")
    dependencies.loss(dependencies.waiting_for_integration(integration)).raise_unless(accepted)
    trail.record(by, "integration.delete", integration, before=integration.draft)
    integration.delete()
