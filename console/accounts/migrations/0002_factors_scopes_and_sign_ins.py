import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import console.fields


def name_issuers(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A token's entry in the audit trail was written just after the token."""
    database = schema_editor.connection.alias
    entries = apps.get_model("audit", "Entry").objects.using(database).filter(action="token.issue").order_by("at")
    for token in apps.get_model("accounts", "Token").objects.using(database).select_related("user"):
        if entry := entries.filter(target=token.user.username, at__gte=token.created_at).first():
            token.issued_by = entry.actor
            token.save(update_fields=["issued_by"])
    for link in apps.get_model("accounts", "Link").objects.using(database).select_related("by"):
        link.issued_by = link.by.username if link.by else "(command line)"
        link.save(update_fields=["issued_by"])


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="FactorRole",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.CharField(max_length=64, unique=True)),
            ],
        ),
        migrations.AddField(
            model_name="link",
            name="issued_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.AddField(
            model_name="token",
            name="integrations",
            field=console.fields.JSONTextField(default=dict),
        ),
        migrations.AddField(
            model_name="token",
            name="issued_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.AddField(
            model_name="token",
            name="scope",
            field=models.CharField(
                choices=[("full", "Everything"), ("read", "Read only"), ("submit", "Start chosen integrations")],
                default="full",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="factor_reset_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="factor_reset_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.AddField(
            model_name="user",
            name="password_reset_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="password_reset_by",
            field=models.CharField(default="", max_length=150),
        ),
        migrations.CreateModel(
            name="SecondFactor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("secret", models.TextField()),
                ("last_step", models.BigIntegerField()),
                ("recovery_digests", console.fields.JSONTextField(default=list)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("failed_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="factor", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_key", models.CharField(db_index=True, max_length=40)),
                (
                    "method",
                    models.CharField(
                        choices=[("password", "Password"), ("link", "One-time link"), ("sso", "Single sign-on")],
                        default="password",
                        max_length=8,
                    ),
                ),
                ("with_factor", models.BooleanField(default=False)),
                ("address", models.CharField(max_length=45)),
                ("browser", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_ins",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.RunPython(name_issuers, migrations.RunPython.noop),
    ]
