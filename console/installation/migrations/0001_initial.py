from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("payload_days", models.PositiveIntegerField(default=7)),
                ("run_days", models.PositiveIntegerField(default=400)),
                ("key_prints", console.fields.JSONTextField(default=dict)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="there_is_one_installation")
                ],
            },
        ),
    ]
