import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("integrations", "0001_initial"),
        ("schedules", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Backfill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("integration_code", models.CharField(max_length=64)),
                ("integration_name", models.CharField(max_length=200)),
                ("runtime_code", models.CharField(max_length=64)),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("schedule", "Schedule"),
                            ("submit", "Submit Now"),
                            ("adhoc", "Ad hoc request"),
                            ("retry", "Retry"),
                            ("resubmit", "Resubmit"),
                            ("backfill", "Backfill"),
                            ("chain", "Another run"),
                        ],
                        max_length=8,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("run_as_name", models.CharField(max_length=150)),
                ("submitted_by", models.CharField(blank=True, max_length=150)),
                ("typed", console.fields.JSONTextField(default=dict)),
                ("reprocess", models.BooleanField(default=False)),
                ("in_sequence", models.BooleanField(default=True)),
                ("moves_state", models.BooleanField(default=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("last_due_at", models.DateTimeField(null=True)),
                ("covers", models.PositiveIntegerField(default=1)),
                ("catch_up", models.BooleanField(default=False)),
                ("event_time", models.DateTimeField()),
                ("previous_event_time", models.DateTimeField(null=True)),
                ("previous_success_time", models.DateTimeField(null=True)),
                ("original_id", models.BigIntegerField(null=True)),
                ("attempt", models.PositiveSmallIntegerField(default=1)),
                ("not_before", models.DateTimeField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("aborted", "Aborted"),
                            ("interrupted", "Interrupted"),
                            ("skipped", "Skipped"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("overlap", "Overlap"),
                            ("outage", "Outage"),
                            ("pause", "Pause"),
                            ("hold", "Pause all"),
                            ("request", "Skipped on request"),
                            ("user_locked", "Run-as user locked"),
                            ("user_deleted", "Run-as user deleted"),
                            ("lost_access", "Lost Access"),
                            ("not_needed", "Retry not needed"),
                            ("not_runnable", "Could not be started"),
                        ],
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("reason_detail", models.TextField(blank=True)),
                ("faulty_connection", models.CharField(blank=True, max_length=64)),
                ("summary", models.TextField(blank=True)),
                ("aborted_by", models.CharField(blank=True, max_length=150)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("parameters_before", console.fields.JSONTextField(null=True)),
                ("parameters_after", console.fields.JSONTextField(null=True)),
                ("steps", console.fields.JSONTextField(default=list)),
                (
                    "backfill",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="runs",
                        to="runs.backfill",
                    ),
                ),
                (
                    "deployment",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="runs",
                        to="integrations.deployment",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="children",
                        to="runs.run",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="schedules.revision",
                    ),
                ),
                (
                    "run_as",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="integrations.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Payload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.CharField(max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("received", "What it received"),
                            ("sent", "What it sent"),
                            ("set_aside", "Records set aside"),
                        ],
                        max_length=9,
                    ),
                ),
                ("records", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="payloads", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("slots", models.PositiveIntegerField()),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("heartbeat_at", models.DateTimeField()),
                (
                    "runtime",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="workers", to="integrations.runtime"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="worker",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="runs",
                to="runs.worker",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "id"], name="runs_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["deployment", "status", "in_sequence", "id"], name="runs_of_deployment"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("backfill__isnull", False)), fields=["backfill"], name="runs_of_backfill"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["integration_code", "id"], name="runs_by_integration"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("parent__isnull", False)), fields=["parent"], name="runs_by_parent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("deployment", None)), fields=["integration_name"], name="runs_of_deleted_by_name"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["run_as_name", "id"], name="runs_by_user"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("trigger", "schedule"), _negated=True),
                fields=["trigger", "id"],
                name="runs_by_trigger",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("runtime_code", "default"), _negated=True),
                fields=["runtime_code", "id"],
                name="runs_by_runtime",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("reason", ""), _negated=True), fields=["id"], name="runs_with_a_reason"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("trigger", "schedule")),
                fields=("deployment", "due_at"),
                name="one_run_per_due_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("in_sequence", True), ("status__in", ["queued", "running"])),
                fields=("deployment",),
                name="one_run_at_a_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["queued", "running"]), ("trigger", "backfill")),
                fields=("deployment",),
                name="one_backfill_run_at_a_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("finished_at", None), ("status__in", ["waiting", "queued", "running"])),
                    models.Q(
                        models.Q(("status__in", ["waiting", "queued", "running"]), _negated=True),
                        ("finished_at__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="a_run_is_live_until_it_has_finished",
            ),
        ),
    ]
