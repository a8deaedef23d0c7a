from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("integrations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Label",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=40)),
                ("key", models.TextField(unique=True)),
                ("integrations", models.ManyToManyField(related_name="labels", to="integrations.integration")),
            ],
            options={
                "ordering": ["key"],
            },
        ),
    ]
