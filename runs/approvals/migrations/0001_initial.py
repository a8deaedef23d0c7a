import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("unsent", "Not sent"),
                            ("pending", "Waiting for approval"),
                            ("approved", "Approved"),
                            ("emergency", "Applied in an emergency"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("lapsed", "Lapsed"),
                        ],
                        default="unsent",
                        max_length=9,
                    ),
                ),
                ("title", models.TextField()),
                ("runtimes", console.fields.JSONTextField(default=list)),
                ("integrations", console.fields.JSONTextField(default=list)),
                ("reason", models.TextField(blank=True)),
                ("ticket", models.CharField(blank=True, max_length=200)),
                ("notes", console.fields.JSONTextField(default=list)),
                ("proposed_by", models.CharField(max_length=150)),
                ("proposed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("roles", console.fields.JSONTextField(default=list)),
                ("editors", console.fields.JSONTextField(default=list)),
                ("content", models.TextField(blank=True)),
                ("effects", console.fields.JSONTextField(default=list)),
                ("bases", console.fields.JSONTextField(default=list)),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(null=True)),
                ("comment", models.TextField(blank=True)),
                ("reviewed_by", models.CharField(blank=True, max_length=150)),
                ("reviewed_at", models.DateTimeField(null=True)),
                ("review", models.TextField(blank=True)),
                (
                    "proposer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["state", "id"], name="changes_by_state")],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("state__in", ["unsent", "pending"]), ("content", ""), _connector="OR"),
                        name="a_decided_change_holds_no_secret",
                    )
                ],
            },
        ),
    ]
