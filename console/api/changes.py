"""Changes that wait for approval, and the reply of any call that makes one."""

from contextlib import suppress
from datetime import datetime
from http import HTTPStatus
from typing import Any

import msgspec
from django.http import HttpResponse, JsonResponse
from ninja import Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.audit.gate import ApprovalNeeded
from console.common import exactjson
from console.common.errors import Invalid
from console.common.validation import parse
from console.db.paging import Page
from console.pages.shared import refusals
from console.pages.shared.responses import Request
from runs.approvals import lapsing, reading
from runs.approvals.models import Change, ChangeState
from runs.operations.approvals import deciding, proposing
from runs.operations.approvals.deciding import Comment, Justification

router = Router(tags=["Approvals"], auth=Needs(Ability.VIEW))
approver = Needs(Ability.APPROVE)


class ChangeOut(Schema):
    id: int
    state: ChangeState
    title: str
    runtimes: list[str]
    integrations: list[str]
    reason: str
    ticket: str
    proposed_by: str
    proposed_at: datetime
    decided_by: str
    decided_at: datetime | None
    comment: str
    needs_review: bool
    reviewed_by: str
    reviewed_at: datetime | None
    review: str


class WholeChangeOut(ChangeOut):
    effects: list[dict[str, Any]]


class ChangePaging(Paging):
    state: ChangeState | None = None


@router.get("/changes", response=Listing[ChangeOut])
def list_changes(request: Request, asked: Query[ChangePaging]) -> Page[Change]:
    """Newest first."""
    lapsing.lapse_outdated()
    rows = Change.objects.sent().brief()
    return asked.page(rows.filter(state=asked.state) if asked.state else rows, "-id")


@router.get("/changes/{int:change_id}", response=WholeChangeOut)
def get_change(request: Request, change_id: int) -> dict[str, Any]:
    """Its effects are for its proposer, approvers and auditors."""
    lapsing.lapse_outdated(Change.objects.filter(pk=change_id))
    change = reading.numbered(change_id)
    effects = [_effect(item) for item in reading.items(change, request.user)]
    return {name: getattr(change, name) for name in ChangeOut.model_fields} | {"effects": effects}


@router.post("/changes/{int:change_id}/approve", auth=approver, response=ChangeOut)
def approve_change(request: Request, change_id: int, body: Comment = Comment()) -> Change:
    """Applies it at once."""
    return deciding.approve(reading.numbered(change_id), body, by=request.user)


@router.post("/changes/{int:change_id}/reject", auth=approver, response=ChangeOut)
def reject_change(request: Request, change_id: int, body: Comment = Comment()) -> Change:
    return deciding.reject(reading.numbered(change_id), body, by=request.user)


@router.post("/changes/{int:change_id}/withdraw", auth=Needs(Ability.OPERATE), response=ChangeOut)
def withdraw_change(request: Request, change_id: int, body: Comment = Comment()) -> Change:
    return deciding.withdraw(reading.numbered(change_id), body, by=request.user)


@router.post("/changes/{int:change_id}/emergency", auth=Needs(Ability.ADMINISTER), response=ChangeOut)
def apply_change_in_an_emergency(request: Request, change_id: int, body: Justification) -> Change:
    """Applies it with no approval. That raises an alert, and someone else must review it."""
    return deciding.apply_alone(reading.numbered(change_id), body, by=request.user)


@router.post("/changes/{int:change_id}/review", auth=approver, response=ChangeOut)
def review_emergency(request: Request, change_id: int, body: Comment = Comment()) -> Change:
    return deciding.review(reading.numbered(change_id), body, by=request.user)


def proposed(request: Request, needed: ApprovalNeeded, more: dict[str, Any] | None = None) -> HttpResponse:
    """The reply of a call that needs approval, with any `more` fields that the call has to give."""
    asked = {"reason": request.GET.get("reason") or _own_reason(request), "ticket": request.GET.get("ticket")}
    try:
        change = proposing.propose(needed, parse(proposing.Grounds, asked), by=request.user)
    except Invalid as refusal:
        return refusals.reply(request, refusal)
    reply = {"change": {"id": change.pk, "state": change.state}} | ({"notes": change.notes} if change.notes else {})
    return JsonResponse(
        reply | (more or {}), status=HTTPStatus.ACCEPTED, headers={"Location": f"/api/v1/changes/{change.pk}"}
    )


def _own_reason(request: Request) -> str | None:
    """An activation's notes, or the reason that a release has anyway."""
    if request.method == "POST" and request.content_type == "application/json":
        with suppress(msgspec.DecodeError):
            if isinstance(body := exactjson.decode_input(request.body), dict):
                return body.get("reason") or body.get("notes")
    return None


def _effect(item: reading.Item) -> dict[str, Any]:
    return {
        "what": item.heading,
        "action": item.effect.action,
        "needs_approval": item.effect.needs_approval,
        "values": [line._asdict() for line in item.lines],
        "details": [
            {"sentence": each.sentence, "values": [line._asdict() for line in each.differences]}
            for each in item.details
        ],
        "warning": item.effect.warning,
        "runs": msgspec.to_builtins(item.effect.runs),
        "ran_elsewhere": [record._asdict() for record in item.records],
    }
