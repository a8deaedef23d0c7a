import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("integrations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("heartbeat_at", models.DateTimeField()),
                ("stalled", console.fields.JSONTextField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("runtime_code", models.CharField(max_length=64)),
                ("reason", models.TextField()),
                ("by", models.CharField(max_length=150)),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField(null=True)),
                ("ended_by", models.CharField(blank=True, max_length=150)),
                ("after_run", models.BigIntegerField()),
                ("answered_by", models.CharField(blank=True, max_length=150)),
                ("runs_made", models.PositiveIntegerField(default=0)),
                (
                    "runtime",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="holds",
                        to="integrations.runtime",
                    ),
                ),
            ],
        ),
    ]
