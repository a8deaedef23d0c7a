import django.db.models.deletion
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    dependencies = [
        ("designer", "0001_initial"),
        ("integrations", "0003_has_failed_records"),
    ]

    operations = [
        migrations.CreateModel(
            name="EarlierDraft",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("edition", models.PositiveIntegerField()),
                ("changed_by", models.CharField(max_length=150)),
                ("draft", console.fields.JSONTextField()),
                ("is_undone", models.BooleanField()),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="integrations.integration",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("integration", "edition"), name="one_earlier_draft_per_edition")
                ],
            },
        ),
    ]
