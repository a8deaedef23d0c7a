from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("deliveries", "0002_spared")]

    operations = [migrations.AddField("delivery", "resent_by", models.BigIntegerField(default=0))]
