from importlib import import_module

from django.apps import AppConfig


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        for runs_jobs in ("orders.allocation", "orders.mail"):
            import_module(runs_jobs)
