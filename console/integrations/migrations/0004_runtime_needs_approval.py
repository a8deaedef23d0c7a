from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("integrations", "0003_has_failed_records"),
    ]

    operations = [
        migrations.AddField(
            model_name="runtime",
            name="needs_approval",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
