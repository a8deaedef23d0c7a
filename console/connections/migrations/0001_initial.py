import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("integrations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(max_length=200)),
                ("type", models.CharField(max_length=20)),
                ("settings", console.fields.JSONTextField(default=dict)),
                ("secrets", models.TextField(blank=True)),
                ("granted_roles", console.fields.JSONTextField(default=list)),
                ("granted_users", models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name="RuntimeSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("settings", console.fields.JSONTextField(default=dict)),
                ("secrets", models.TextField(blank=True)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runtime_settings",
                        to="connections.connection",
                    ),
                ),
                (
                    "runtime",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connection_settings",
                        to="integrations.runtime",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("connection", "runtime"), name="one_set_of_settings_per_runtime")
                ],
            },
        ),
    ]
