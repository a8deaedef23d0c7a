from typing import Any

from django.db import migrations, models
from django.db.models import Max


def start_record(apps: Any, schema_editor: Any) -> None:
    """From the latest time in the database, so that a clock that is wrong at the first start is found out too."""
    database = schema_editor.connection.alias
    columns = [("runtimes.Heartbeat", "heartbeat_at"), ("audit.Entry", "at"), ("schedules.Schedule", "last_due_at")]
    times = [apps.get_model(model).objects.using(database).aggregate(last=Max(name))["last"] for model, name in columns]
    if latest := max(filter(None, times), default=None):
        record = apps.get_model("runtimes.ClockRecord")(time=latest, written_at=latest, pruning_time=latest)
        record.save(using=database)


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
        ("schedules", "0001_initial"),
        ("runtimes", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="heartbeat",
            name="clock_error",
            field=models.FloatField(default=0),
        ),
        migrations.CreateModel(
            name="ClockRecord",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("time", models.DateTimeField()),
                ("written_at", models.DateTimeField()),
                ("boot", models.CharField(blank=True, max_length=64)),
                ("uptime", models.FloatField(default=0)),
                ("pruning_time", models.DateTimeField()),
                ("rewound_through", models.BigIntegerField(default=0)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="there_is_one_clock_record")
                ],
            },
        ),
        migrations.RunPython(start_record, migrations.RunPython.noop),
    ]
