from typing import Any

from django.db import migrations


def add_clock(apps: Any, schema_editor: Any) -> None:
    """A wrong clock stops every run, so whoever hears of a runtime without workers should hear of it too.

    Verify compares each rule with the audit trail, so the change is recorded there.
    """
    for rule in apps.get_model("alerts.Rule").objects.order_by("id"):
        if "no_workers" in (before := rule.conditions) and "clock" not in before:
            rule.conditions = [*before, "clock"]
            rule.save(update_fields=["conditions"])
            changes = {"conditions": {"before": before, "after": rule.conditions}}
            apps.get_model("audit.Pending").objects.create(
                actor="(Tickwell)", action="alert_rule.edit", target=rule.name, changes=changes
            )


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0003_clock"),
        ("audit", "0001_initial"),
    ]

    operations = [migrations.RunPython(add_clock, migrations.RunPython.noop)]
