from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("failed_records", "0003_sightings"),
        ("integrations", "0004_runtime_needs_approval"),
        ("runs", "0005_business_day"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="failedrecord",
            index=models.Index(fields=["state", "deployment", "group", "id"], name="failed_records_by_cause"),
        ),
    ]
