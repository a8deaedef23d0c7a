from typing import Any

from django.db import migrations

# Each condition, with those that show that a rule's recipients would expect it
IMPLIED_BY = {"deadline_at_risk": {"failed", "late"}, "deadline_missed": {"failed", "late"}, "approval": {"failed"}}


def add_conditions(apps: Any, schema_editor: Any) -> None:
    """Otherwise the first deadline or approval that someone sets up would be told to nobody.

    Verify compares each rule with the audit trail, so the change is recorded there.
    """
    for rule in apps.get_model("alerts.Rule").objects.order_by("id"):
        before = rule.conditions
        if added := [new for new, signs in IMPLIED_BY.items() if new not in before and signs.intersection(before)]:
            rule.conditions = [*before, *added]
            rule.save(update_fields=["conditions"])
            changes = {"conditions": {"before": before, "after": rule.conditions}}
            apps.get_model("audit.Pending").objects.create(
                actor="(Tickwell)", action="alert_rule.edit", target=rule.name, changes=changes
            )


class Migration(migrations.Migration):
    dependencies = [("alerts", "0007_emergency_access")]

    operations = [migrations.RunPython(add_conditions, migrations.RunPython.noop)]
