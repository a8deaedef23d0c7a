from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0005_deadlines"),
    ]

    operations = [
        migrations.AlterField(
            model_name="alert",
            name="condition",
            field=models.CharField(
                choices=[
                    ("failed", "Failed"),
                    ("recovered", "Recovered"),
                    ("interrupted", "Interrupted"),
                    ("skipped", "Skipped"),
                    ("set_aside", "Records set aside"),
                    ("too_long", "Running too long"),
                    ("late", "Did not start on time"),
                    ("user_locked", "Schedule blocked"),
                    ("ending", "Schedule about to end"),
                    ("no_workers", "Runtime without workers"),
                    ("clock", "Clock is wrong"),
                    ("deadline_at_risk", "Deadline at risk"),
                    ("deadline_missed", "Deadline missed"),
                    ("approval", "Change waits for approval"),
                    ("emergency", "Change applied in an emergency"),
                ],
                max_length=16,
            ),
        ),
    ]
