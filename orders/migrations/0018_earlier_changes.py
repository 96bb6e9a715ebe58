"""Carries Django's log of changes to the settings over into the record, which has taken its place."""

import json
from typing import Any

from django.db import migrations

_ACTIONS = {1: "added", 2: "changed", 3: "deleted"}
#: Each model's name in the record, and the way from a shop to its rows.
_MODELS = {
    "auth.user": ("Staff", "staff"),
    "auth.group": ("Role", None),
    "orders.shop": ("Shop", "slug"),
    "orders.paymentmethod": ("Payment method", "payment_methods"),
    "orders.mailsetting": ("E-mail", "mail_settings"),
    "orders.apikey": ("API key", "api_keys"),
    "orders.provideraccount": ("Provider account", "provider_accounts"),
    "orders.webhookendpoint": ("Webhook endpoint", "webhook_endpoints"),
}


def _differences(message: str) -> list[list[str]]:
    """That log has the names of the changed fields, and not their values."""
    if not message.startswith("["):
        return [["Note", "", message]] if message else []
    fields = [name for part in json.loads(message) for name in part.get("changed", {}).get("fields", [])]
    return [[name, "", "(changed)"] for name in fields]


def carry_over(apps: Any, schema_editor: Any) -> None:
    shops, changes = apps.get_model("orders.Shop").objects, apps.get_model("orders.SettingChange").objects
    for entry in apps.get_model("admin.LogEntry").objects.select_related("user", "content_type").order_by("id"):
        model = entry.content_type and f"{entry.content_type.app_label}.{entry.content_type.model}"
        if model not in _MODELS:
            continue
        kind, way = _MODELS[model]
        # An endpoint's address may hold a token.
        title = entry.object_id if model == "orders.webhookendpoint" else entry.object_repr
        for shop in (way and list(shops.filter(**{way: entry.object_id}))) or [None]:
            changes.create(
                shop=shop,
                at=entry.action_time,
                by=entry.user.username,
                action=_ACTIONS[entry.action_flag],
                row=f"{model}:{entry.object_id}",
                subject=f"{kind}: {title}",
                differences=_differences(entry.change_message),
            )


class Migration(migrations.Migration):
    dependencies = [("admin", "0003_logentry_add_action_flag_choices"), ("orders", "0017_no_way_to_pay")]

    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
