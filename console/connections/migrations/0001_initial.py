from django.conf import settings
from django.db import migrations, models

import console.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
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
    ]
