from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("schedules", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="revision",
            name="aligned",
            field=models.BooleanField(default=False),
        ),
    ]
