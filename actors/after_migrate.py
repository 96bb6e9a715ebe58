"""Brings the rows that describe the code up to date, after every `migrate`."""

from typing import Any

import msgspec
from django.apps import AppConfig, apps
from django.db import connection

from actors.declare.projections import Projection
from actors.declare.registry import hosted
from actors.models import HostedType, Subscription


def publish_types(**kwargs: Any) -> None:
    """Let clients that host no actors know each type's messages and limits."""
    if HostedType._meta.db_table in connection.introspection.table_names():
        types = [HostedType(name, msgspec.to_builtins(actor_type.info)) for name, actor_type in sorted(hosted.items())]
        HostedType.objects.bulk_create(types, update_conflicts=True, update_fields=["info"], unique_fields=["name"])


def publish_interests(**kwargs: Any) -> None:
    """Let the workers of earlier releases know which events each projection folds now."""
    if Subscription._meta.db_table in connection.introspection.table_names():
        rows = [Subscription(name, msgspec.to_builtins(p.interest())) for name, p in Projection.registry.items()]
        Subscription.objects.bulk_create(
            rows, update_conflicts=True, update_fields=["interest"], unique_fields=["projection"]
        )


def create_permissions(app_config: AppConfig, **kwargs: Any) -> None:
    """Give each command a permission of its own. They are not in Meta, so a new command needs no migration."""
    if not apps.is_installed("django.contrib.auth") or "auth_permission" not in connection.introspection.table_names():
        return
    permission, content_type = apps.get_model("auth.Permission"), apps.get_model("contenttypes.ContentType")
    permission.objects.bulk_create(
        [
            permission(
                content_type=content_type.objects.get_for_model(actor_type.model),
                codename=actor_type.permission(name).partition(".")[2],
                name=f"Can send {name.replace('_', ' ')} to {actor_type.model._meta.verbose_name}",
            )
            for actor_type in hosted.values()
            if actor_type.model._meta.app_config is app_config
            for name in actor_type.commands
        ],
        ignore_conflicts=True,
    )
