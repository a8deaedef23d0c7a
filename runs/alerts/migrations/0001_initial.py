import datetime

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("connections", "0001_initial"),
        ("integrations", "0001_initial"),
        ("labels", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("to", console.fields.JSONTextField(default=list)),
                (
                    "claimed_until",
                    models.DateTimeField(default=datetime.datetime(1970, 1, 1, 0, 0, tzinfo=datetime.UTC)),
                ),
                (
                    "quiet_until",
                    models.DateTimeField(default=datetime.datetime(1970, 1, 1, 0, 0, tzinfo=datetime.UTC)),
                ),
                ("failures", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alert_destinations",
                        to="connections.connection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("enabled", models.BooleanField(default=True)),
                ("conditions", console.fields.JSONTextField(default=list)),
                ("failures_in_a_row", models.PositiveSmallIntegerField()),
                ("running_minutes", models.PositiveSmallIntegerField()),
                ("late_minutes", models.PositiveSmallIntegerField()),
                ("ending_days", models.PositiveSmallIntegerField()),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="rules", to="alerts.destination"
                    ),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alert_rules",
                        to="integrations.integration",
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alert_rules",
                        to="labels.label",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Episode",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=12)),
                ("key", models.BigIntegerField()),
                ("failures", models.PositiveIntegerField(db_default=0)),
                ("is_alarming", models.BooleanField(db_default=False)),
                (
                    "rule",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="episodes",
                        to="alerts.rule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "condition",
                    models.CharField(
                        choices=[
                            ("failed", "Failed"),
                            ("recovered", "Recovered"),
                            ("interrupted", "Interrupted"),
                            ("skipped", "Skipped"),
                            ("set_aside", "Records set aside"),
                            ("too_long", "Running too long"),
                            ("late", "Did not start on time"),
                            ("user_locked", "Run-as user locked"),
                            ("ending", "Schedule about to end"),
                            ("no_workers", "Runtime without workers"),
                        ],
                        max_length=12,
                    ),
                ),
                ("raised_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("integration_code", models.CharField(blank=True, max_length=64)),
                ("runtime_code", models.CharField(max_length=64)),
                ("run_id", models.BigIntegerField(null=True)),
                ("subject", models.TextField()),
                ("text", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("held", "Held for a summary"),
                            ("sending", "Sending"),
                            ("retrying", "Trying again"),
                            ("sent", "Sent"),
                            ("not_sent", "Not sent"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("outcome", models.TextField(blank=True)),
                (
                    "rule",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="alerts.rule",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.CheckConstraint(
                condition=models.Q(("integration", None), ("label", None), _connector="OR"),
                name="an_alert_rule_has_one_scope",
            ),
        ),
        migrations.AddConstraint(
            model_name="episode",
            constraint=models.UniqueConstraint(fields=("kind", "key", "rule"), name="one_episode_at_a_time"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="alerts_to_send"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["rule", "sent_at"], name="alerts_of_rule"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["rule", "id"], name="alerts_by_rule"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["state", "id"], name="alerts_by_state"),
        ),
    ]
