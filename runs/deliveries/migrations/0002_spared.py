from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("deliveries", "0001_initial")]

    operations = [
        migrations.AddField("delivery", "spared_by", models.BigIntegerField(default=0)),
        migrations.AddField("delivery", "spared", models.BinaryField(default=b"")),
    ]
