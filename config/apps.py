from importlib import import_module

from django.apps import AppConfig


class Config(AppConfig):
    name = "config"

    def ready(self) -> None:
        import_module("config.celery")  # Makes it the current Celery app, through which any process sends tasks.
        import_module("actors.upkeep").pruners.append(import_module("config.logins").prune_sessions)
