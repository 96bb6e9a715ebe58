from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules

_WORK = (
    "admin.background",
    "channels.wiring",
    "providers.wiring",
    "services.accounts",
    "services.allocation",
    "services.mail",
    "services.projections",
    "webhooks.queueing",
)


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        # Each of these declares job runners, projections or other work for the workers as it is imported.
        for module in _WORK:
            import_module(f"orders.{module}")
        autodiscover_modules("order_rules")

        from orders.admin.settings import roles

        post_migrate.connect(roles.install, sender=self)
