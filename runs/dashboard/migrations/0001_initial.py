import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("integrations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Streak",
            fields=[
                (
                    "deployment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="integrations.deployment",
                    ),
                ),
                ("runs", models.PositiveIntegerField(default=0)),
                ("since", models.DateTimeField()),
                ("latest_run", models.BigIntegerField(db_index=True)),
                ("reason", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("quarter", models.DateTimeField(db_index=True)),
                ("kind", models.CharField(max_length=16)),
                ("number", models.BigIntegerField()),
            ],
        ),
    ]
