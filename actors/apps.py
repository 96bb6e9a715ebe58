from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ActorsConfig(AppConfig):
    name = "actors"

    def ready(self) -> None:
        from actors.upkeep import create_permissions, publish_types

        post_migrate.connect(publish_types, sender=self)
        post_migrate.connect(create_permissions)
