"""Saving, testing and deleting rules. Each needs the use of the rule's connection."""

from typing import Annotated

from django.db import transaction
from django.db.models import QuerySet
from pydantic import BeforeValidator, Field

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Invalid, existing, not_found_at
from console.common.validation import Code, Document, Name, Remark
from console.connections import grants
from console.connections.models import Verdict
from console.db.optimistic_locking import Seen, Snapshot
from console.integrations import deployments, drafts
from console.integrations.labels.models import Label, key_of
from console.integrations.models import Integration
from runs.alerts import delivery, destinations, messages, sending, streaks
from runs.alerts.conditions import MAX_ENDING_DAYS
from runs.alerts.models import NUMBERS, USUAL, AlertState, Condition, Destination, Rule

WEEK_MINUTES = 7 * 24 * 60

Recipients = Annotated[list[Remark], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class RuleDocument(Document):
    """With neither `integration` nor `label`, a rule is about every integration."""

    id: int | None = Field(None, description="Ignored, so that what GET gives can be sent back.")
    name: Name
    enabled: bool = True
    integration: Code | None = None
    label: Name | None = None
    conditions: list[Condition] = Field(USUAL, min_length=1, max_length=100)
    failures_in_a_row: int = Field(1, ge=1, le=1000)
    running_minutes: int = Field(60, ge=1, le=WEEK_MINUTES)
    late_minutes: int = Field(10, ge=1, le=WEEK_MINUTES)
    ending_days: int = Field(7, ge=1, le=MAX_ENDING_DAYS)
    connection: Code
    to: Recipients = Field([], max_length=100)


def with_related() -> QuerySet[Rule]:
    return Rule.objects.select_related("integration", "label", "destination__connection").defer("integration__draft")


def numbered(rule_id: int) -> Rule:
    return existing(with_related().filter(pk=rule_id).first(), f"There is no alert rule with the id {rule_id}.")


def snapshot(rule: Rule) -> Snapshot:
    return Snapshot(rule.document(), str(rule), ["alert_rule.add", "alert_rule.edit"])


def editable(rule_id: int, by: User) -> Rule:
    rule = numbered(rule_id)
    grants.require_use(by, [rule.destination.connection.code])
    return rule


@transaction.atomic
def save(rule_id: int | None, document: RuleDocument, *, by: User, seen: Seen = None) -> Rule:
    """Adds a rule, or replaces the one with this id. Its unsent alerts follow it to a new destination."""
    integration, label = _scope(document)
    rule = Rule() if rule_id is None else _locked(rule_id, by, seen)
    before = rule.document() if rule.pk else {}
    rule.integration, rule.label = integration, label
    rule.destination = destinations.chosen(document.connection, document.to, by=by)
    rule.conditions = [condition.value for condition in Condition if condition in document.conditions]
    for name in ["name", "enabled", *NUMBERS.values()]:
        setattr(rule, name, getattr(document, name))
    rule.save()
    delivery.retry_now(rule.destination)
    if (after := rule.document()) != before:
        _forget_unwatched(rule)
        trail.record(by, "alert_rule.edit" if before else "alert_rule.add", rule, before=before, after=after)
    return rule


@transaction.atomic
def delete(rule_id: int, *, by: User, seen: Seen = None) -> None:
    rule = _locked(rule_id, by, seen)
    trail.record(by, "alert_rule.delete", rule, before=rule.document())
    rule.delete()


def test(rule: Rule, *, by: User) -> Verdict:
    """Sends a message now, and stores no alert."""
    grants.require_use(by, [rule.destination.connection.code])
    trail.record(by, "alert_rule.test", rule)
    attempt = sending.attempt_for_page(rule.destination, messages.test_of(rule, by.username))
    if passed := attempt.ok and not attempt.missed_some:
        delivery.retry_now(rule.destination)
        Destination.objects.filter(pk=rule.destination_id).update(problem="")
    return Verdict(passed, attempt.detail or attempt.outcome)


def _locked(rule_id: int, by: User, seen: Seen) -> Rule:
    Rule.objects.select_for_update(no_key=True).filter(pk=rule_id).exists()
    rule = editable(rule_id, by)
    snapshot(rule).require(seen)
    return rule


def _scope(document: RuleDocument) -> tuple[Integration | None, Label | None]:
    if document.integration and document.label:
        raise Invalid.at("label", "Give an integration or a label, not both.")
    if document.label:
        if not (label := Label.objects.filter(key=key_of(document.label)).first()):
            raise Invalid.at("label", f"There is no label “{document.label}”. First give it to an integration.")
        return None, label
    with not_found_at("integration"):
        return drafts.lock(deployments.integration(document.integration)) if document.integration else None, None


def _forget_unwatched(rule: Rule) -> None:
    """What a rule no longer watches may clear unseen, so it starts afresh if it is watched again."""
    watched = list(rule.conditions) if rule.enabled else []
    if streaks.CONDITIONS.intersection(watched):
        watched += streaks.KINDS
    rule.episodes.exclude(kind__in=watched).delete()
    if not rule.enabled:
        unsent = rule.alerts.filter(due_at__isnull=False).exclude(state=AlertState.SENDING)
        unsent.update(state=AlertState.NOT_SENT, due_at=None, outcome="The rule was turned off.")
