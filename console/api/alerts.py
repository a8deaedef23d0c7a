from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.connections import VerdictOut
from console.api.etags import IfMatch, tagged
from console.db.paging import Page
from console.pages.shared.responses import Request
from runs.alerts import rules
from runs.alerts.listing import AlertFilters, wait_of
from runs.alerts.models import Alert, AlertState, Condition, Rule
from runs.alerts.rules import RuleDocument

router = Router(tags=["Alerts"], auth=Needs(Ability.VIEW))


class AlertOut(Schema):
    id: int
    rule: int = Field(validation_alias="rule_id")
    condition: Condition
    raised_at: datetime
    integration: str = Field(validation_alias="integration_code")
    runtime: str = Field(validation_alias="runtime_code")
    run: int | None = Field(validation_alias="run_id")
    subject: str
    text: str
    state: AlertState
    attempts: int
    due_at: datetime | None
    sent_at: datetime | None
    outcome: str
    waits_because: str | None
    waits_until: datetime | None

    @staticmethod
    def resolve_waits_because(alert: Alert) -> str | None:
        return wait.reason if (wait := wait_of(alert)) else None

    @staticmethod
    def resolve_waits_until(alert: Alert) -> datetime | None:
        return wait.until if (wait := wait_of(alert)) else None


@router.get("/alerts", response=Listing[AlertOut])
def list_alerts(request: Request, filters: Query[AlertFilters], paging: Query[Paging]) -> Any:
    """Newest first. `outcome` is that of the last attempt to send it."""
    return paging.page(filters.alerts(), "-id")


@router.get("/alert-rules", response=Listing[RuleDocument])
def list_rules(request: Request, paging: Query[Paging]) -> Page[RuleDocument]:
    return paging.page(rules.with_related(), "id").map(_shown)


@router.post("/alert-rules", auth=Needs(Ability.BUILD), response={201: RuleDocument})
def add_rule(request: Request, body: RuleDocument) -> RuleDocument:
    return _shown(rules.save(None, body, by=request.user))


@router.get("/alert-rules/{int:rule_id}", response=RuleDocument)
def get_rule(request: Request, response: HttpResponse, rule_id: int) -> RuleDocument:
    return _tagged(response, rules.numbered(rule_id))


@router.put("/alert-rules/{int:rule_id}", auth=Needs(Ability.BUILD), response=RuleDocument)
def replace_rule(
    request: Request, response: HttpResponse, rule_id: int, body: RuleDocument, seen: IfMatch
) -> RuleDocument:
    return _tagged(response, rules.save(rule_id, body, by=request.user, seen=seen))


@router.delete("/alert-rules/{int:rule_id}", auth=Needs(Ability.BUILD), response={204: None})
def delete_rule(request: Request, rule_id: int, seen: IfMatch) -> None:
    """Its alerts go with it."""
    rules.delete(rule_id, by=request.user, seen=seen)


@router.post("/alert-rules/{int:rule_id}/test", auth=Needs(Ability.BUILD), response=VerdictOut)
def test_rule(request: Request, rule_id: int) -> Any:
    """Sends a test message now. If that fails, the reply is still 200, with `ok` false and the cause."""
    return rules.test(rules.numbered(rule_id), by=request.user)._asdict()


def _tagged(response: HttpResponse, rule: Rule) -> RuleDocument:
    return tagged(response, rules.snapshot(rule), _shown(rule))


def _shown(rule: Rule) -> RuleDocument:
    return RuleDocument(id=rule.pk, **rule.document())
