"""Which integrations each rule is about."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from console.integrations.labels.models import Label
from runs.alerts.models import Rule


def enabled() -> QuerySet[Rule]:
    return Rule.objects.filter(enabled=True).select_related("integration").defer("integration__draft").order_by("id")


def covered(rules: Sequence[Rule], codes: Collection[str]) -> list[tuple[Rule, Collection[str]]]:
    """Each rule, with those of the integration codes that it is about."""
    labelled = defaultdict(list)
    if codes and (labels := {rule.label_id for rule in rules if rule.label_id}):
        rows = Label.integrations.through.objects.filter(label__in=labels, integration__code__in=codes)
        for label, code in rows.values_list("label", "integration__code"):
            labelled[label].append(code)

    def of(rule: Rule) -> Collection[str]:
        if rule.integration:
            return [rule.integration.code] if rule.integration.code in codes else []
        return labelled[rule.label_id] if rule.label_id else codes

    return [(rule, of(rule)) for rule in rules]
