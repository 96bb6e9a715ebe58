from django.apps import AppConfig


class Config(AppConfig):
    name = "config"

    def ready(self) -> None:
        import config.celery  # noqa: F401  Makes it the current Celery app, through which any process sends tasks.
        from actors import add_pruner
        from config.http.logins import prune_sessions

        add_pruner(prune_sessions)
