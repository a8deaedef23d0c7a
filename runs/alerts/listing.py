"""The list of alerts: its filters, and why an alert has not been sent yet."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from console.common.validation import Code, Document, Id
from runs.alerts.delivery import BURST, HEAD_START, LONGEST_GATHERING, LULL, SUMMARY_EVERY
from runs.alerts.models import Alert, AlertState, Condition


class AlertFilters(Document):
    rule: Id | None = None
    integration: Code | None = None
    condition: Condition | None = None
    state: AlertState | None = None

    def alerts(self) -> QuerySet[Alert]:
        asked: dict[str, object] = {"rule": self.rule, "condition": self.condition, "state": self.state}
        asked["integration_code"] = self.integration
        given = {name: value for name, value in asked.items() if value is not None}
        return Alert.objects.select_related("rule__destination").filter(**given)


class Wait(NamedTuple):
    reason: str
    until: datetime | None


def wait_of(alert: Alert) -> Wait | None:
    """Why it has not been sent yet, if it is still to be. Select the rule's destination with the alert."""
    if not alert.due_at or alert.state == AlertState.SENDING:
        return None
    destination, minutes = alert.rule.destination, SUMMARY_EVERY.seconds // 60
    quiet_until = destination.quiet_until - HEAD_START * (alert.is_change and not destination.failures)
    until = max(alert.due_at, alert.raised_at + LULL, quiet_until)
    if max(until, destination.claimed_until) + 2 * LONGEST_GATHERING < timezone.now():
        return Wait("It is overdue, as no scheduler has sent it.", None)
    if alert.state == AlertState.RETRYING:
        return Wait("The last attempt failed.", until)
    if alert.state == AlertState.HELD:
        return Wait(f"The same was told less than {minutes} minutes before, so it goes in a summary.", until)
    if until != quiet_until:
        return Wait("Alerts that come within seconds of each other go in one message.", until)
    if destination.failures:
        return Wait("The message before it could not be sent.", until)
    return Wait(f"At least {BURST} messages went to the same place within {minutes} minutes.", until)
