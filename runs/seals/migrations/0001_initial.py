from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                ("ledger", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("place", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("entry", models.BigIntegerField(primary_key=True, serialize=False)),
                ("ledger", models.CharField(max_length=20)),
                ("ended", models.CharField(db_index=True, max_length=19)),
                ("first", models.BigIntegerField()),
                ("last", models.BigIntegerField()),
                ("content", models.BinaryField()),
            ],
        ),
    ]
