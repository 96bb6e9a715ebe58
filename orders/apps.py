from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        for runs_jobs in ("orders.allocation", "orders.mail", "orders.providers.wiring", "orders.webhooks.queueing"):
            import_module(runs_jobs)

        from orders.admin import roles

        post_migrate.connect(roles.install, sender=self)
