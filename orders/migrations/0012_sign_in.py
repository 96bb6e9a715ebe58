import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import orders.secrets


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0011_search_text"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="shop",
            name="require_two_factor",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Its staff, and superusers, must set up an authenticator app before they can go on.",
                verbose_name="require two-factor sign-in",
            ),
        ),
        migrations.AddField(
            model_name="shop",
            name="show_checklist",
            field=models.BooleanField(
                db_default=True, default=True, verbose_name="list what is left to set up on the home page"
            ),
        ),
        migrations.CreateModel(
            name="Authenticator",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="The human-readable name of this device.", max_length=64)),
                ("confirmed", models.BooleanField(default=True, help_text="Is this device ready for use?")),
                (
                    "throttling_failure_timestamp",
                    models.DateTimeField(
                        blank=True,
                        default=None,
                        help_text="A timestamp of the last failed verification attempt. Null if last attempt succeeded.",
                        null=True,
                    ),
                ),
                (
                    "throttling_failure_count",
                    models.PositiveIntegerField(default=0, help_text="Number of successive failed attempts."),
                ),
                ("key", orders.secrets.SecretField()),
                ("last_step", models.BigIntegerField(default=-1)),
                ("recovery_digests", models.JSONField(default=list)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="authenticator",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SettingChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name="when")),
                ("by", models.TextField(verbose_name="who")),
                (
                    "action",
                    models.TextField(choices=[("added", "Added"), ("changed", "Changed"), ("deleted", "Deleted")]),
                ),
                ("row", models.TextField()),
                ("subject", models.TextField(verbose_name="what")),
                ("differences", models.JSONField(default=list)),
                (
                    "shop",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="setting_changes",
                        to="orders.shop",
                    ),
                ),
            ],
            options={
                "verbose_name": "change",
                "default_permissions": ("view",),
            },
        ),
    ]
