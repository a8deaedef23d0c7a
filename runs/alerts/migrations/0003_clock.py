from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0002_changes_of_state"),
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
                ],
                max_length=12,
            ),
        ),
    ]
