"""Alerts about changes: one that waits for approval, and one that was applied in an emergency."""

from console.common.wording import first_few
from console.db import bulk
from runs.alerts import scopes
from runs.alerts.models import Condition
from runs.alerts.wording import AlertDraft, AlertTarget
from runs.approvals.models import Change


def proposed(change: Change) -> None:
    text = f"{change.proposed_by} proposed it, {_about(change)} Reason: {change.reason or 'none was given.'}"
    _raise(Condition.APPROVAL, change, f"Change {change.pk} waits for approval. {change.title}", text)


def applied_alone(change: Change) -> None:
    text = f"{change.decided_by} applied it, {_about(change)} Someone else must review it. Reason: {change.comment}"
    _raise(Condition.EMERGENCY, change, f"Change {change.pk} was applied without approval. {change.title}", text)


def _about(change: Change) -> str:
    return f"for {first_few(change.runtimes, 5)}{f', under the ticket {change.ticket}' if change.ticket else ''}."


def _raise(condition: Condition, change: Change, subject: str, text: str) -> None:
    """One that is about a runtime as a whole goes to every rule. So does an emergency that no rule asks for."""
    enabled = list(scopes.enabled())
    covered = scopes.covered([rule for rule in enabled if condition in rule.conditions], change.integrations)
    rules = [rule for rule, codes in covered if codes or not change.integrations]
    if condition == Condition.EMERGENCY:
        rules = rules or enabled
    draft = AlertDraft(condition, AlertTarget("", "", change.runtimes[0]), subject, text, is_change=True)
    bulk.insert([draft.alert(rule) for rule in rules])
