"""The alerts that were raised, as the page and the API filter them."""

from django.db.models import QuerySet

from console.common.validation import Code, Document, Id
from runs.alerts.models import Alert, Condition, State


class AlertFilters(Document):
    rule: Id | None = None
    integration: Code | None = None
    condition: Condition | None = None
    state: State | None = None

    def alerts(self) -> QuerySet[Alert]:
        wanted = {
            "rule": self.rule,
            "integration_code": self.integration,
            "condition": self.condition,
            "state": self.state,
        }
        return Alert.objects.select_related("rule__destination").filter(
            **{k: v for k, v in wanted.items() if v is not None}
        )
