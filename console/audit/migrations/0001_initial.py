import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Head",
            fields=[
                ("id", models.PositiveSmallIntegerField(primary_key=True, serialize=False)),
                ("number", models.BigIntegerField()),
                ("hash", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Pending",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=150)),
                ("address", models.CharField(blank=True, max_length=45)),
                ("action", models.CharField(max_length=40)),
                ("target", models.CharField(max_length=300)),
                ("changes", console.fields.JSONTextField(default=dict)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=150)),
                ("address", models.CharField(blank=True, max_length=45)),
                ("action", models.CharField(max_length=40)),
                ("target", models.CharField(max_length=300)),
                ("changes", console.fields.JSONTextField(default=dict)),
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("hash", models.CharField(max_length=64)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["action", "at"], name="entries_by_action"),
                    models.Index(fields=["action", "id"], name="entries_of_action"),
                    models.Index(
                        django.db.models.functions.text.Lower("actor"), models.F("id"), name="entries_by_actor"
                    ),
                    models.Index(
                        condition=models.Q(("action", "history.seal"), _negated=True),
                        fields=["id"],
                        name="entries_but_for_seals",
                    ),
                ],
            },
        ),
    ]
