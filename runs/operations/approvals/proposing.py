"""Storing what needs approval as a change, and sending it to the approvers."""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import ApprovalNeeded
from console.common import exactjson
from console.common.errors import existing
from console.common.validation import Document, Remark
from console.connections.encryption import WrongKey
from console.uploads.models import Upload
from runs.alerts import changes as alerts
from runs.approvals import content, reading
from runs.approvals.gate import Part
from runs.approvals.models import Change, ChangeState

UNSENT_KEPT = timedelta(days=1)


class Grounds(Document):
    reason: Remark = ""
    ticket: Annotated[Remark, Field(max_length=200)] = ""


@transaction.atomic
def propose(needed: ApprovalNeeded, grounds: Grounds, *, by: User) -> Change:
    """A program that asks again for what is still waiting gets the same change, and not a second one."""
    change = keep(needed, by=by)
    waiting = Change.objects.pending().filter(proposer=by, title=change.title)
    if same := next((other for other in waiting if _is_same(change, other)), None):
        change.delete()
        return same
    return send(change.pk, grounds, by=by)


def _is_same(new: Change, waiting: Change) -> bool:
    """A run may be wanted twice, and two that are alike are still two."""
    if any(effect["action"].startswith("run.") for effect in new.effects):
        return False
    with suppress(WrongKey):
        one, other = (exactjson.encode([each.bases, content.of(each)]) for each in (new, waiting))
        return one == other
    return False


def keep(needed: ApprovalNeeded, *, by: User) -> Change:
    """Until it is sent, nobody else sees it. So a page can ask for the reason without posting its form again."""
    parts: list[Part] = needed.parts
    effects, places = [effect for part in parts for effect in part.effects], {p for each in parts for p in each.places}
    is_of_runtime = any(not place.integration for place in places)
    change = Change(
        title=reading.title_of(effects),
        runtimes=sorted({place.runtime for place in places}),
        integrations=[] if is_of_runtime else sorted({place.integration for place in places}),
        notes=needed.notes,
        proposer=by,
        proposed_by=by.username,
        roles=by.roles,
        editors=sorted({name for part in parts for name in part.editors}),
        effects=exactjson.decode(exactjson.encode(effects)),
        bases=list(dict.fromkeys(base for part in parts for base in part.bases)),
    )
    content.put(change, [p.call for p in parts], [each for p in parts for each in p.values])
    change.save()
    return change


def unsent(change_id: int, by: User) -> Change:
    rows = Change.objects.filter(pk=change_id, state=ChangeState.UNSENT, proposer=by)
    return existing(rows.first(), "This has been proposed already, or was left for too long. Look under Approvals.")


@transaction.atomic
def send(change_id: int, grounds: Grounds, *, by: User) -> Change:
    Change.objects.select_for_update().filter(pk=change_id).exists()
    change = unsent(change_id, by)
    change.state, change.reason, change.ticket = ChangeState.PENDING, grounds.reason, grounds.ticket
    change.save(update_fields=["state", "reason", "ticket"])
    said = {"what": change.title, "runtimes": change.runtimes, "reason": change.reason, "ticket": change.ticket}
    trail.record(by, "change.propose", change, after={name: value for name, value in said.items() if value})
    alerts.proposed(change)
    return change


def discard_unsent() -> None:
    Change.objects.filter(state=ChangeState.UNSENT, proposed_at__lt=timezone.now() - UNSENT_KEPT).delete()


def may_need(upload: Upload) -> bool:
    """Whether it may be the file of a run that waits for approval."""
    since = upload.created_at
    waiting = Change.objects.pending().filter(proposer=upload.by_id, proposed_at__range=(since, since + UNSENT_KEPT))
    return not upload.integration_code and waiting.exists()
