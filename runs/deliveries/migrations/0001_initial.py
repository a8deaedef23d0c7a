import django.db.models.deletion
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("integrations", "0003_has_failed_records"),
    ]

    operations = [
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("effect", models.CharField(max_length=36)),
                ("part", models.PositiveIntegerField()),
                ("step", models.CharField(max_length=64)),
                ("target", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[("intended", "Intended"), ("delivered", "Delivered"), ("unknown", "Unknown")],
                        max_length=9,
                    ),
                ),
                ("identities", models.BinaryField()),
                ("is_resumable", models.BooleanField()),
                ("about", models.CharField(blank=True, max_length=16)),
                ("answers", console.fields.JSONTextField(default=dict)),
                ("rejections", models.BinaryField()),
                ("reply", models.TextField(blank=True)),
                ("is_reply_erased", models.BooleanField(default=False)),
                ("run_id", models.BigIntegerField()),
                ("original_id", models.BigIntegerField()),
                ("request", models.CharField(blank=True, max_length=32)),
                ("of_sequence", models.BooleanField()),
                ("is_sent_again", models.BooleanField()),
                ("event_time", models.DateTimeField()),
                ("sent_at", models.DateTimeField()),
                (
                    "deployment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="integrations.deployment",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["deployment", "target", "id"], name="deliveries_by_target")],
                "constraints": [
                    models.UniqueConstraint(fields=("effect", "part"), name="one_row_per_part_of_an_effect")
                ],
            },
        ),
    ]
